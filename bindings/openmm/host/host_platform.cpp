// OpenMM's CPU and Reference platforms, which keep their data alike, in host memory.
#include "platform.hpp"

#include <openmm/reference/ReferencePlatform.h>

#include <bit>

#include "host/solute_kernel.hpp"

namespace nbtwin::openmm {
namespace {

static_assert(sizeof(OpenMM::Vec3) == sizeof(Vec3));

class HostPlatform final : public Platform {
 public:
  explicit HostPlatform(OpenMM::ContextImpl& context)
      : data_(*static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData())),
        scratch_(data_.numParticles) {}

  [[nodiscard]] Settings base_settings() const override {
    return {.backend = BackendKind::cpu, .threads = data_.threads.getNumThreads()};
  }

  void start(const Takeover& forces) override {
    for (const auto& force : forces.standard) standard_.push_back(&force.own);
    for (const auto& force : forces.custom) solutes_.emplace_back(force.own, data_.threads);
  }

  double evaluate(const Request& request, const Box& box, Engines& engines,
                  std::size_t engine_count) override {
    const std::vector<OpenMM::Vec3>& positions = *data_.positions;
    // Without forces, the kernels' sums go where nobody reads them.
    std::vector<OpenMM::Vec3>& forces = request.forces ? *data_.forces : scratch_;
    const EngineBuffers buffers{
        {reinterpret_cast<const double*>(positions.data()), positions.size()},
        {reinterpret_cast<double*>(scratch_.data()), scratch_.size()},
        {}};
    double energy = 0;
    for (std::size_t index = 0; index < engine_count; ++index) {
      energy += engines.run(index, buffers);
      for (std::size_t atom = 0; request.forces && atom < forces.size(); ++atom)
        forces[atom] += scratch_[atom];
    }
    const auto cell = std::bit_cast<Cell<double>>(box);
    for (const StandardForce* force : standard_) {
      if ((force->coulomb().direct_groups & request.groups) != 0)
        energy += add_exceptions(force->exceptions(), cell, forces);
    }
    for (HostSoluteKernel& kernel : solutes_) {
      const Values sums = kernel.run(request, cell, positions, forces);
      energy += sums[0];
      for (std::size_t k = 1; k < sums.size(); ++k)
        add_derivative(kernel.force().derivatives()[k - 1], sums[k]);
    }
    return energy;
  }

  void add_derivative(const std::string& global, double value) override {
    (*data_.energyParameterDerivatives)[global] += value;
  }

 private:
  double add_exceptions(const Exceptions& exceptions, const Cell<double>& cell,
                        std::vector<OpenMM::Vec3>& forces) const {
    const std::vector<OpenMM::Vec3>& positions = *data_.positions;
    double energy = 0;
    for (std::size_t n = 0; n < exceptions.pairs.size(); ++n) {
      const auto [i, j] = exceptions.atoms[n];
      const auto term = exception_term(exceptions.rules, exceptions.pairs[n], cell,
                                       triple(positions[j] - positions[i]));
      if (!term.acts) continue;
      energy += term.energy;
      forces[i] -= vec3(term.force);
      forces[j] += vec3(term.force);
    }
    return energy;
  }

  OpenMM::ReferencePlatform::PlatformData& data_;
  std::vector<OpenMM::Vec3> scratch_;
  std::vector<const StandardForce*> standard_;
  std::list<HostSoluteKernel> solutes_;
};

}  // namespace

std::unique_ptr<Platform> make_host_platform(OpenMM::ContextImpl& context) {
  return std::make_unique<HostPlatform>(context);
}

}  // namespace nbtwin::openmm
