#include "tool/cli/frames.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gromacs/fixed_grid.hpp"

namespace nbtwin::cli {

Frames::Frames(const RerunOptions& options, const gromacs::Input& input)
    : settings_(input.settings),
      input_box_(input.frame.box),
      schedule_(input.lambda_schedule),
      reader_(options.trajectory.value_or(""), input.masses.size(), input_box_ != Box{},
              options.frames),
      images_(input),
      progress_(reader_.frame_count()) {}

const trajectory::SavedStep& Frames::next() {
  trajectory::SavedStep& frame = reader_.next();
  ++number_;
  time_ = frame.time;
  progress_.show(time_);
  if (input_box_ == Box{}) frame.box = {};
  const auto& [a, b, c] = frame.box.vectors;
  if (input_box_ != Box{} && (a == Vec3{} || b == Vec3{} || c == Vec3{}))
    throw in_frame({ErrorKind::input, "a vector of the box is zero"});
  if (images_.choose(frame.box, frame.positions)) {
    note_once(slab_note_, std::string(gromacs::joined_slab_note));
  }
  note_once(grid_note_, gromacs::stretched_grid_note(settings_, input_box_, frame.box));

  const gromacs::LambdaState state = schedule_.at(frame.step);
  if (state.fep > 1) {
    throw in_frame({ErrorKind::input,
                    fmt::format("at step {}, delta-lambda has taken lambda to {:.7g}, past 1",
                                frame.step, state.fep)});
  }
  // Converted trajectories, and those of runs without free energy, carry a 0.
  const double carried = frame.lambda.value_or(0);
  if (carried != 0 && std::abs(carried - state.fep) > 1e-5) {
    note_once(lambda_note_,
              fmt::format("the trajectory has lambda {:.7g}, but the input's {:.7g} is used",
                          carried, state.fep));
  }
  lambdas_ = state.nonbonded;
  frame.lambda = state.fep;
  return frame;
}

std::vector<std::string> Frames::notes() const {
  std::vector<std::string> notes{slab_note_, grid_note_, lambda_note_};
  std::erase(notes, "");
  return notes;
}

void Frames::note_once(std::string& note, const std::string& text) const {
  if (note.empty() && !text.empty()) note = place() + text;
}

std::string Frames::place() const { return fmt::format("frame {}, at {} ps: ", number_, time_); }

Error Frames::in_frame(const Error& error) const {
  return {error.kind(), place() + error.what(), error.cuda_code()};
}

}  // namespace nbtwin::cli
