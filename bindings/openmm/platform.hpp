// What differs between OpenMM's platforms: where positions and forces are, and the kernels for the
// exceptions and for solute particles.
#pragma once

#include <openmm/internal/ContextImpl.h>

#include "engines.hpp"
#include "takeover.hpp"

namespace nbtwin::openmm {

class Platform {
 public:
  Platform() = default;
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  virtual ~Platform() = default;

  /// Makes the platform's device the current one, for as long as the result lives. The other
  /// members need that.
  [[nodiscard]] virtual std::shared_ptr<void> select() const { return nullptr; }
  /// Whether the user has asked for double precision.
  [[nodiscard]] virtual bool wants_double() const { return false; }
  /// Whether forces are needed even where OpenMM asks for the energy alone.
  [[nodiscard]] virtual bool always_needs_forces() const { return false; }
  /// They choose the engines' backend.
  [[nodiscard]] virtual Settings base_settings() const = 0;

  /// Once, while the Context is being made. The forces outlive their use here.
  virtual void start(const Takeover& forces) = 0;
  /// Tells that particles which were alike may no longer be.
  virtual void note_new_parameters() {}
  /// Runs so many of the `engines`, the exceptions and the solutes. Returns the energy, unless it
  /// has handed that to OpenMM in another way.
  virtual double evaluate(const Request& request, const Box& box, Engines& engines,
                          std::size_t engine_count) = 0;
  virtual void add_derivative(const std::string& global, double value) = 0;
};

[[nodiscard]] std::unique_ptr<Platform> make_host_platform(OpenMM::ContextImpl& context);

}  // namespace nbtwin::openmm

/// In a module of its own, which loads only where OpenMM has loaded its CUDA platform.
extern "C" NBTWIN_API nbtwin::openmm::Platform* nbtwin_openmm_cuda_platform(
    OpenMM::ContextImpl& context);
