#include "distributed/dipole.hpp"

#include "layout/step_setup.hpp"

namespace nbtwin::mpi {

void add_dipole_terms(const Group& group, const Plan& whole, const Topology& own,
                      const Positions& positions, const Box& box, std::span<Float3> forces,
                      Totals& totals) {
  const StepConstants constants = step_constants(whole);
  const MomentFactors factors = moment_factors(constants, {.box = matrix_of(box)});
  std::array<double, Moments::count> sums{};
  for (std::int32_t atom = 0; atom < own.atom_count(); ++atom) {
    const double q = own.charge[atom];
    const Double3 x = read_position(positions, atom);
    const std::array terms{q,       q * q,   q * x.x,
                           q * x.y, q * x.z, q * x[factors.normal] * x[factors.normal]};
    std::ranges::transform(sums, terms, sums.begin(), std::plus());
  }
  group.sum(sums);
  const auto moments = std::bit_cast<Moments>(sums);

  if (group.rank() == 0)
    totals.sum[tally_coulomb_reciprocal] +=
        factors.surface_energy(moments) + factors.slab_energy(moments);
  for (std::int32_t atom = 0; atom < own.atom_count(); ++atom) {
    const double q = own.charge[atom];
    const Double3 x = read_position(positions, atom);
    forces[atom] = forces[atom] + (q * factors.field(moments, x)).as<float>();
    if (!constants.gromacs_background_virial)
      for_each_tally(factors.dipole_r_times_f(moments, q, x), totals.adder());
  }
}

}  // namespace nbtwin::mpi
