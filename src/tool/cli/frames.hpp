// The frames of `--rerun`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gromacs/dipole_images.hpp"
#include "gromacs/trajectory/reader.hpp"
#include "tool/cli/options.hpp"
#include "tool/cli/progress.hpp"

namespace nbtwin::cli {

/// The frames of `--rerun`, as an engine is to get them. It shows the progress.
class Frames {
 public:
  Frames(const RerunOptions& options, const gromacs::Input& input);

  [[nodiscard]] std::int64_t count() const { return reader_.frame_count(); }
  /// Valid until the next call. There must be one.
  [[nodiscard]] const trajectory::SavedStep& next();
  /// Those of the current frame's step.
  [[nodiscard]] const Lambdas& lambdas() const { return lambdas_; }
  /// On the frames so far; of each kind, the first.
  [[nodiscard]] std::vector<std::string> notes() const;

  /// Calls `work`, and adds the current frame to any error that it throws.
  template <class Work>
  void blame(const Work& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw in_frame(error);
    }
  }

 private:
  void note_once(std::string& note, const std::string& text) const;
  [[nodiscard]] std::string place() const;
  [[nodiscard]] Error in_frame(const Error& error) const;

  Settings settings_;
  Box input_box_;
  gromacs::LambdaSchedule schedule_;
  trajectory::Reader reader_;
  gromacs::DipoleImages images_;
  Progress progress_;
  std::int64_t number_ = 0;  ///< From 1.
  double time_ = 0;
  Lambdas lambdas_;
  std::string slab_note_;
  std::string grid_note_;
  std::string lambda_note_;
};

}  // namespace nbtwin::cli
