// Reads environment variables.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace nbtwin {

/// The one place where the library reads the environment. An empty value counts as unset.
[[nodiscard]] inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace nbtwin
