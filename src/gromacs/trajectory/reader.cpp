#include "gromacs/trajectory/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "gromacs/trajectory/trr.hpp"
#include "gromacs/trajectory/xtc_decoder.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin::trajectory {
namespace {

using gromacs::BinaryReader;

constexpr std::int32_t xtc_magic = 1995;

/// What follows a frame's box.
struct Body {
  bool has_positions = true;
  std::int64_t bytes = 0;
  std::optional<XtcPacking> packing{};  ///< Without one, the positions are plain numbers.
};

void check_atoms(BinaryReader& in, const SavedStep& frame) {
  const std::int32_t atoms = in.int32();
  if (std::cmp_equal(atoms, frame.positions.size())) return;
  const bool is_part = atoms > 0 && std::cmp_less(atoms, frame.positions.size());
  in.where().fail(fmt::format(
      "the trajectory has {} atoms, but the system has {}{}", atoms, frame.positions.size(),
      is_part ? "; for a part of a system, `gmx convert-tpr -n` makes a .tpr to match" : ""));
}

void read_box(BinaryReader& in, SavedStep& frame) {
  for (Vec3& vector : frame.box.vectors) vector = {in.real(), in.real(), in.real()};
}

Body read_xtc_header(BinaryReader& in, SavedStep& frame) {
  if (in.int32() != xtc_magic) in.damaged("no frame starts here");
  check_atoms(in, frame);
  frame.step = in.int32();
  frame.time = in.decimal();
  frame.lambda.reset();
  read_box(in, frame);
  check_atoms(in, frame);
  const std::int64_t atoms = std::ssize(frame.positions);
  if (atoms <= most_unpacked_xtc_atoms) return {.bytes = 12 * atoms};
  const XtcPacking packing = read_xtc_packing(in);
  return {.bytes = packing.padded_bytes(), .packing = packing};
}

Body read_trr_header(BinaryReader& in, SavedStep& frame) {
  if (in.int32() != trr_magic || in.string() != trr_mark) in.damaged("no frame starts here");
  std::array<std::int64_t, 10> sizes{};
  for (std::int64_t& size : sizes) size = in.int32();
  const auto [parameters, energies, box, virial, pressure, topology, names, x, v, f] = sizes;
  check_atoms(in, frame);
  frame.step = in.int32();
  in.skip_ints(1);

  // Only the sizes tell the precision.
  const std::int64_t numbers = 3 * std::ssize(frame.positions);
  const std::int64_t real = box == 72 || std::max({x, v, f}) > 4 * numbers ? 8 : 4;
  const auto holds = [&](std::int64_t size, std::int64_t n) {
    return size == 0 || size == n * real;
  };
  if ((parameters | energies | topology | names) != 0 || !holds(box, 9) || !holds(virial, 9) ||
      !holds(pressure, 9) || !holds(x, numbers) || !holds(v, numbers) || !holds(f, numbers)) {
    in.damaged("the sizes of the arrays do not fit the number of atoms");
  }
  in.set_real_bytes(static_cast<int>(real));
  frame.time = in.decimal();
  frame.lambda = in.decimal();
  frame.box = {};
  if (box != 0) read_box(in, frame);
  in.skip(virial + pressure);
  return {x != 0, x + v + f};
}

Error with_whole_frames(const Error& error, std::int64_t frames) {
  if (frames == 0) return error;
  return {ErrorKind::input,
          fmt::format("{}; --frames {} takes the frames before", error.what(), frames)};
}

}  // namespace

Reader::Reader(const std::filesystem::path& path, std::size_t atoms, bool needs_box,
               std::int64_t most)
    : in_(path) {
  if (!in_.size()) in_.where().fail("a trajectory must be a file, not a pipe");
  is_xtc_ = in_.start().starts_with({"\0\0\x07\xCB", 4});
  if (!is_xtc_ && !in_.start().starts_with({"\0\0\x07\xC9", 4})) {
    in_.where().fail("this is no .xtc or .trr file; `gmx trjconv` converts others");
  }
  frame_.positions.resize(atoms);
  count_frames(path, needs_box, most);
  if (frame_count_ == 0) in_.where().fail("no frame has positions");
}

void Reader::count_frames(const std::filesystem::path& path, bool needs_box, std::int64_t most) {
  BinaryReader in(path);
  while (frame_count_ < most && !in.at_end()) {
    in.enter(fmt::format("frame {}", frame_count_ + 1));
    try {
      const Body body = is_xtc_ ? read_xtc_header(in, frame_) : read_trr_header(in, frame_);
      in.skip(body.bytes);
      if (!body.has_positions) continue;
    } catch (const Error& error) {
      throw with_whole_frames(error, frame_count_);
    }
    ++frame_count_;
    if (needs_box && frame_.box == Box{})
      in.where().fail(fmt::format("frame {} has no box", frame_count_));
  }
}

SavedStep& Reader::next() {
  in_.enter(fmt::format("frame {}", frames_read_ + 1));
  try {
    read_frame();
  } catch (const Error& error) {
    throw with_whole_frames(error, frames_read_);
  }
  ++frames_read_;
  return frame_;
}

void Reader::read_frame() {
  Body body = is_xtc_ ? read_xtc_header(in_, frame_) : read_trr_header(in_, frame_);
  while (!body.has_positions) {
    in_.skip(body.bytes);
    body = read_trr_header(in_, frame_);
  }
  if (body.packing) return unpack_xtc(in_, *body.packing, frame_.positions);
  const std::int64_t end = in_.offset() + body.bytes;
  for (Vec3& position : frame_.positions) position = {in_.real(), in_.real(), in_.real()};
  in_.skip(end - in_.offset());
}

}  // namespace nbtwin::trajectory
