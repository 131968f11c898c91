// The pairs of a custom force's solute particles, on the CPU. Each solute particle is entered in
// the cells that it reaches, and then every particle looks up its own cell.
#pragma once

#include <openmm/Vec3.h>
#include <openmm/internal/ThreadPool.h>

#include "custom/force.hpp"
#include "geometry.hpp"

namespace nbtwin::openmm {

inline Triple<double> triple(const OpenMM::Vec3& v) { return {v[0], v[1], v[2]}; }
inline OpenMM::Vec3 vec3(const Triple<double>& v) { return {v.x, v.y, v.z}; }

class HostSoluteKernel {
 public:
  HostSoluteKernel(const CustomForce& force, OpenMM::ThreadPool& threads)
      : force_(force), threads_(threads) {}

  /// Adds to the forces. Returns the energy, if requested, and then its derivatives.
  Values run(const Request& request, const Cell<double>& cell,
             const std::vector<OpenMM::Vec3>& positions, std::vector<OpenMM::Vec3>& forces);

  [[nodiscard]] const CustomForce& force() const { return force_; }

 private:
  struct Worker {
    std::vector<PairFunction> functions;  ///< The energy and its derivatives; last, its slope.
    Values sums;
    std::vector<OpenMM::Vec3> on_solute;
  };

  void make_workers();
  /// Returns the force on the second.
  OpenMM::Vec3 add_pair(Worker& worker, std::int32_t rank, std::int32_t other,
                        const Triple<double>& d, bool with_energy) const;

  const CustomForce& force_;
  OpenMM::ThreadPool& threads_;
  std::vector<Worker> workers_;
  std::uint64_t formula_version_ = 0;
};

}  // namespace nbtwin::openmm
