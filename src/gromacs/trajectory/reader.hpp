// Reads .xtc and .trr files.
#pragma once

#include <cstdint>
#include <filesystem>

#include "gromacs/binary_reader.hpp"
#include "gromacs/trajectory/saved_step.hpp"

namespace nbtwin::trajectory {

/// The frames of an .xtc or .trr file that have positions.
class Reader {
 public:
  /// Looks at the headers of the first `most` frames, so that a file that is cut short, or is of
  /// another system, is refused before any work is done.
  Reader(const std::filesystem::path& path, std::size_t atoms, bool needs_box, std::int64_t most);

  /// At least 1.
  [[nodiscard]] std::int64_t frame_count() const { return frame_count_; }
  /// Valid until the next call. There must be one.
  [[nodiscard]] SavedStep& next();

 private:
  void count_frames(const std::filesystem::path& path, bool needs_box, std::int64_t most);
  void read_frame();

  gromacs::BinaryReader in_;
  bool is_xtc_ = false;
  std::int64_t frame_count_ = 0;
  std::int64_t frames_read_ = 0;
  SavedStep frame_;
};

}  // namespace nbtwin::trajectory
