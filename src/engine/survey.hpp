#pragma once

#include <optional>

#include "backend/cuda_module.hpp"
#include "backend/evidence.hpp"

// Gathers evidence. Nothing here needs root or changes the machine.
namespace nbtwin::doctor {

/// Loads the module, and fills in `build`. Null if it does not load.
[[nodiscard]] CudaModule* load_module(Build& build);
/// Fills in `driver` and `cards`, with no context made.
void start_driver(CudaModule& module, Evidence& evidence);

/// The node, its processors and the variables that bear on CUDA, unless they are empty.
[[nodiscard]] Machine read_machine();
/// Fills in the kernel module, the device files, the PCI cards and the kernel log. Call it after
/// `start_driver`, which may make the files.
void read_kernel(Evidence& evidence);
/// One record of /dev/kmsg, read `uptime` seconds after boot.
[[nodiscard]] std::optional<Xid> parse_xid(const std::string& record, double uptime);

/// Adds what NVML knows to the cards, and the cards that CUDA does not see.
void read_nvml(Evidence& evidence);

}  // namespace nbtwin::doctor
