#include "gromacs/tpr_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace nbtwin::gromacs::tpr {
namespace {

struct Header {
  std::int32_t thermostat_groups = 0;
  bool has_velocities = false;
  bool has_forces = false;
};

Header read_header(BinaryReader& in, Contents& contents) {
  constexpr std::string_view mark = "VERSION ";
  constexpr std::size_t mark_at = 8;
  if (in.start().size() < mark_at + mark.size() || !in.start().substr(mark_at).starts_with(mark)) {
    in.where().fail("this is not a .tpr file; `gmx grompp` makes one");
  }
  const std::string program = in.string();
  const std::string_view release =
      std::string_view(program).substr(std::min(mark.size(), program.size()));
  const std::int32_t real_bytes = in.int32();
  if (real_bytes != 4 && real_bytes != 8) {
    in.damaged(fmt::format("a real number has {} bytes", real_bytes));
  }
  in.set_real_bytes(real_bytes);

  contents.format = in.int32();
  const auto refuse = [&](std::string_view detail) {
    in.where().fail(
        fmt::format("GROMACS {} wrote this file, in format {}{}; nbtwin reads those of the "
                    "releases 2019 to 2026. Give the text files with -f, -c and -p",
                    quote(release), contents.format, detail));
  };
  if (std::count(release_formats.begin(), release_formats.end(), contents.format) == 0) refuse("");
  // These have the number of the release, but not its layout.
  if (contents.format == since::packed_body && release.starts_with("2020-beta")) refuse("");
  in.skip_ints(1);
  if (const std::string tag = in.string(); tag != "release") refuse(" of the branch " + quote(tag));

  const std::int32_t atoms = in.int32();
  if (atoms < 0 || atoms > max_atoms) {
    in.where().fail(fmt::format("the atom count {} is outside 0 to {}", atoms, max_atoms));
  }
  contents.topology.atom_count = atoms;
  Header header{.thermostat_groups = in.count()};
  in.skip_ints(1);  // The lambda state, which the run parameters repeat.
  in.skip_reals(1);
  const auto require = [&](std::string_view part) {
    if (!in.flag()) in.where().fail(fmt::format("the file has no {}", part));
  };
  require("run parameters");
  require("topology");
  require("coordinates");
  header.has_velocities = in.flag();
  header.has_forces = in.flag();
  require("box");

  if (contents.format >= since::packed_body) {
    const std::int64_t body = in.int64();
    if (in.size() && body > *in.size() - in.offset()) {
      in.where().fail(fmt::format("the file ends after {} of the {} bytes that follow its header",
                                  *in.size() - in.offset(), body));
    }
    in.stop_padding();
  }
  return header;
}

Vec3 read_vector(BinaryReader& in) { return {in.decimal(), in.decimal(), in.decimal()}; }

std::vector<Vec3> read_vectors(BinaryReader& in, std::int64_t count) {
  std::vector<Vec3> vectors;
  vectors.reserve(std::min(count, in.size().value_or(0) / (3 * std::int64_t{in.real_bytes()})));
  while (std::ssize(vectors) < count) vectors.push_back(read_vector(in));
  return vectors;
}

}  // namespace

Contents read(const std::filesystem::path& path) {
  BinaryReader in(path);
  Contents contents;
  const Header header = read_header(in, contents);

  Frame& frame = contents.frame;
  in.enter("the box");
  for (Vec3& vector : frame.box.vectors) vector = read_vector(in);
  in.skip_reals(std::int64_t{18} + header.thermostat_groups);  // Of barostat and thermostat.

  in.enter("the topology");
  read_topology(in, contents);

  in.enter("the coordinates");
  frame.positions = read_vectors(in, contents.topology.atom_count);
  if (header.has_velocities) frame.velocities = read_vectors(in, contents.topology.atom_count);
  // grompp writes zeros for coordinates that came without velocities.
  if (std::all_of(frame.velocities.begin(), frame.velocities.end(),
                  [](const Vec3& velocity) { return velocity == Vec3{}; })) {
    frame.velocities = {};
  }
  if (header.has_forces) in.skip_reals(3 * contents.topology.atom_count);

  in.enter("the run parameters");
  read_parameters(in, contents);
  // A layout that was misread would hardly end where the file does.
  in.skip(-in.offset() & 3);
  if (!in.at_end()) in.damaged("more follows the last parameter");
  return contents;
}

}  // namespace nbtwin::gromacs::tpr
