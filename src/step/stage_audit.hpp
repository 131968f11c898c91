#pragma once

#include <optional>
#include <string>

#include "backend/executor.hpp"

// The checks of `DebugSettings::checks`. They work on host copies, so they are the same for every
// backend, and a bad index is found before a kernel follows it.
namespace nbtwin {

/// Fills what the stage must overwrite with values that `audit_output` refuses.
void poison_output(Executor& executor, Stage stage, int channels);

/// The first value that the stage left unwritten, or index that is out of range.
[[nodiscard]] std::optional<std::string> audit_output(Executor& executor, Stage stage,
                                                      int channels = 0);

}  // namespace nbtwin
