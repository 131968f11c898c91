// Takes a caller's device buffers to the host, where the ranks' messages start and end.
#pragma once

#include <optional>

#include "base/refusal.hpp"
#include "engine/selection.hpp"
#include "step/staging.hpp"

namespace nbtwin::mpi {

/// Makes the bridge when it is first needed.
inline Staging& bridge_to_host(std::optional<Staging>& bridge, const Settings& settings) try {
  if (!bridge) bridge.emplace(Memory::host, open_cuda(settings)->device_memory(), TotalsShape{});
  return *bridge;
} catch (const Error& error) {
  refuse("a buffer is marked as device memory, but {}", error.what());
}

}  // namespace nbtwin::mpi
