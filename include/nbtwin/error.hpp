// The library's one exception.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "nbtwin/export.hpp"

namespace nbtwin {

enum class ErrorKind {
  input,     ///< A file, system, setting, position or box is wrong or unsupported.
  device,    ///< The GPU is missing, unusable, out of memory or has faulted.
  mismatch,  ///< A step differs from the CPU twin's, or fails a check of `DebugSettings`.
};

/// What the library throws. After an input error an engine stays usable.
class NBTWIN_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, int cuda_code = 0)
      : std::runtime_error(message), kind_(kind), cuda_code_(cuda_code) {}
  Error(ErrorKind kind, const std::string& message, std::vector<std::size_t> systems)
      : Error(kind, message) {
    systems_ = std::make_shared<const std::vector<std::size_t>>(std::move(systems));
  }
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// The `cudaError_t` behind a device error; 0 if there is none.
  [[nodiscard]] int cuda_code() const noexcept { return cuda_code_; }

  /// Those of a batch that are at fault, ascending. If there are any, the others' results stand.
  [[nodiscard]] std::span<const std::size_t> systems() const noexcept {
    return systems_ ? *systems_ : std::span<const std::size_t>();
  }

 private:
  ErrorKind kind_;
  int cuda_code_;
  std::shared_ptr<const std::vector<std::size_t>>
      systems_;  ///< Shared, so that copies never throw.
};

}  // namespace nbtwin
