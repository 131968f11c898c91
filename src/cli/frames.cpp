#include "cli/frames.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "engine/pme_grid.hpp"

namespace nbtwin::cli {

void refuse_to_overwrite_input(const CommonOptions& common, const RerunOptions& options,
                               const std::string& output) {
  refuse_to_overwrite_input(common, output);
  std::error_code absent;
  if (options.trajectory && std::filesystem::equivalent(*options.trajectory, output, absent)) {
    throw Error(ErrorKind::input, fmt::format("{}: this output would replace an input", output));
  }
}

Frames::Frames(const RerunOptions& options, gromacs::Input& input)
    : is_periodic_(input.frame.box != Box{}),
      reader_(options.trajectory.value_or(""), input.masses.size(), is_periodic_, options.frames),
      images_(input),
      progress_(reader_.frame_count()) {
  // As in a .tpr, the grid is chosen for the box of the coordinates, and not for a frame's.
  Settings& settings = input.settings;
  if (settings.coulomb.method == CoulombMethod::pme || settings.lj.method == LjMethod::pme) {
    settings.coulomb.pme.grid = choose_pme_grid(settings.coulomb.pme, input.frame.box);
  }
}

const trajectory::Frame& Frames::next() {
  trajectory::Frame& frame = reader_.next();
  ++number_;
  time_ = frame.time;
  progress_.show(time_);
  if (!is_periodic_) frame.box = {};
  images_.choose(frame.box, frame.positions);
  return frame;
}

Error Frames::in_frame(const Error& error) const {
  return {error.kind(), fmt::format("frame {}, at {} ps: {}", number_, time_, error.what()),
          error.cuda_code()};
}

}  // namespace nbtwin::cli
