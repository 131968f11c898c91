#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "nbtwin/system.hpp"

namespace nbtwin::trajectory {

/// Unpacks the positions of an .xtc file with the chemfiles library, which it loads.
class XtcDecoder {
 public:
  explicit XtcDecoder(const std::filesystem::path& path);

  /// Whether the library is there.
  [[nodiscard]] static bool is_available();

  /// Those of the next frame, which must have as many as `positions`.
  void read(std::vector<Vec3>& positions);

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::shared_ptr<void> file_;
  std::shared_ptr<void> frame_;
  std::int64_t frames_read_ = 0;
};

}  // namespace nbtwin::trajectory
