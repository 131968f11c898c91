// Chooses the card, or the CPU, that an engine runs on.
#pragma once

#include <memory>

#include "backend/executor.hpp"

namespace nbtwin {

struct Selection {
  EngineInfo info;
  std::unique_ptr<Processor> processor;  ///< Null for the reference backend.
};

/// Opens the processor that the settings and the environment ask for.
[[nodiscard]] Selection select_backend(const Settings& settings);

/// The CUDA numbers of the cards that an engine may take by default, the best first; none where
/// CUDA does not start.
[[nodiscard]] std::vector<int> default_cards();

/// Throws a device error without a working GPU.
[[nodiscard]] std::unique_ptr<Processor> open_cuda(const Settings& settings);

/// A device error of the card in `info`, with what is known of its cause and cure.
[[nodiscard]] Error diagnosed(const Error& error, const EngineInfo& info);

/// The CPU in place of a GPU, for the given reason.
[[nodiscard]] Selection fall_back(const Settings& settings, const std::string& reason);

}  // namespace nbtwin
