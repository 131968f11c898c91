// The kernel for OpenMM's platforms whose positions are in host memory.
#include <openmm/reference/ReferencePlatform.h>

#include <bit>

#include "kernel.hpp"

namespace nbtwin::openmm {
namespace {

static_assert(sizeof(OpenMM::Vec3) == sizeof(Vec3));

Triple<double> triple(const OpenMM::Vec3& v) { return {v[0], v[1], v[2]}; }

/// For the CPU and Reference platforms, which keep their data alike.
class HostKernel final : public Kernel {
 public:
  explicit HostKernel(const Setup& setup)
      : Kernel(setup),
        data_(*static_cast<OpenMM::ReferencePlatform::PlatformData*>(context().getPlatformData())),
        forces_(data_.numParticles) {}

 private:
  void choose_backend(Settings& settings) const override {
    settings.backend = BackendKind::cpu;
    settings.threads = data_.threads.getNumThreads();
  }

  void set_exceptions(const ExceptionRules<double>& rules,
                      std::vector<ExceptionPair<double>> pairs) override {
    rules_ = rules;
    pairs_ = std::move(pairs);
  }

  double evaluate(const Request& request) override {
    const Positions positions(reinterpret_cast<const double*>(data_.positions->data()),
                              forces_.size());
    double energy = run(request, positions, forces_, {});
    if (request.direct) energy += add_exceptions();
    if (request.forces) {
      for (std::size_t atom = 0; atom < forces_.size(); ++atom) {
        const auto [x, y, z] = forces_[atom];
        (*data_.forces)[atom] += OpenMM::Vec3(x, y, z);
      }
    }
    return request.energy ? energy : 0;
  }

  double add_exceptions() {
    const auto cell = std::bit_cast<Cell<double>>(box());
    const std::vector<OpenMM::Vec3>& positions = *data_.positions;
    double energy = 0;
    for (std::size_t n = 0; n < pairs_.size(); ++n) {
      const auto [i, j] = model().exception_atoms[n];
      const auto term =
          exception_term(rules_, pairs_[n], cell, triple(positions[j] - positions[i]));
      if (!term.acts) continue;
      energy += term.energy;
      const Vec3 force{term.force.x, term.force.y, term.force.z};
      for (std::size_t axis = 0; axis < 3; ++axis) {
        forces_[i][axis] -= force[axis];
        forces_[j][axis] += force[axis];
      }
    }
    return energy;
  }

  OpenMM::ReferencePlatform::PlatformData& data_;
  std::vector<Vec3> forces_;
  ExceptionRules<double> rules_{};
  std::vector<ExceptionPair<double>> pairs_;
};

}  // namespace

Kernel* make_host_kernel(const Kernel::Setup& setup) { return new HostKernel(setup); }

}  // namespace nbtwin::openmm
