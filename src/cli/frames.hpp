#pragma once

#include <cstdint>
#include <string>

#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "io/dipole_images.hpp"
#include "trajectory/reader.hpp"

namespace nbtwin::cli {

/// Throws if writing `output` would replace an input, the trajectory included.
void refuse_to_overwrite_input(const CommonOptions& common, const RerunOptions& options,
                               const std::string& output);

/// The frames of `--rerun`, as an engine is to get them. It shows the progress.
class Frames {
 public:
  /// Fixes the PME grid of `input`.
  Frames(const RerunOptions& options, gromacs::Input& input);

  [[nodiscard]] std::int64_t count() const { return reader_.frame_count(); }
  /// Valid until the next call. There must be one.
  [[nodiscard]] const trajectory::Frame& next();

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
  [[nodiscard]] Error in_frame(const Error& error) const;

  bool is_periodic_;
  trajectory::Reader reader_;
  gromacs::DipoleImages images_;
  Progress progress_;
  std::int64_t number_ = 0;  ///< From 1.
  double time_ = 0;
};

}  // namespace nbtwin::cli
