// Reads and writes captures: files with one step, for `nbtwin replay`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "layout/list_policy.hpp"
#include "nbtwin/buffers.hpp"
#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::verify {

/// One step's input, and what it did about the lists.
struct StepInput {
  std::vector<Vec3> positions;
  Box box;
  Renewal renewal = Renewal::search;
};

/// The few steps that lead to a given one: the last search, the last prune, and that step.
class History {
 public:
  /// The first must be a search. A step may be added again once its renewal is known.
  void add(StepInput input);
  [[nodiscard]] const std::vector<StepInput>& inputs() const { return inputs_; }

 private:
  std::vector<StepInput> inputs_;
};

/// A failing step. It holds inputs alone, so any backend of any later release can run it.
struct Capture {
  std::string finding;  ///< What went wrong, for people.
  System system;
  Settings settings;  ///< Those that decide the results; none that choose where to compute.
  std::vector<StepInput> inputs;
  bool atom_values = false;  ///< Whether the step asked for potentials, fields or atoms' energies.
  Terms terms = Terms::all;
};

/// Writes the file whole or not at all. Without a path it takes a new name in the working folder.
/// Returns the path.
std::string write_capture(const Capture& capture, const std::string& path);

/// Throws an input error that names the file and the cause.
[[nodiscard]] Capture read_capture(const std::filesystem::path& path);

}  // namespace nbtwin::verify
