#include "physics/potentials/mesh_dispersion.hpp"

#include "base/refusal.hpp"
#include "physics/fitting.hpp"

namespace nbtwin {

double MeshDispersion::beta_for(const LjSettings& lj) {
  const double reach2 = elementary::bisect(0, 64, [&](double z) {
    return elementary::exp_of_minus(z) * (1 + z + z * z / 2) < lj.pme_tolerance;
  });
  return std::sqrt(reach2) / lj.cutoff;
}

void MeshDispersion::check(const System& system, const Settings& settings) {
  const LjSettings& lj = settings.lj;
  if (lj.method != LjMethod::pme) return;
  check_range("lj.pme_tolerance", lj.pme_tolerance, 1e-7, 0.5);
  if (lj.modifier > LjModifier::potential_shift) {
    refuse("LJ-PME takes the potential shift or no modifier, but lj.modifier is a switch");
  }
  const auto check_atom = [&](std::size_t atom, std::size_t type) {
    const double c6 = system.lj_table[type * system.type_count + type].c6;
    if (c6 >= 0) return;
    refuse("atom {} has c6 = {} with itself, and LJ-PME needs its square root", atom, c6);
  };
  for (std::size_t atom = 0; atom < system.types.size(); ++atom)
    check_atom(atom, system.types[atom]);
  for (const PerturbedAtom& b : system.perturbed_atoms) check_atom(b.atom, b.type);
}

MeshDispersion::Parameters MeshDispersion::Pairs::parameters() const {
  const LjSettings& lj = truncation_.settings();
  if (lj.method != LjMethod::pme) return {};
  const double beta = beta_for(lj);
  const auto smooth = [b2 = beta * beta](double r2) {
    const elementary::Screening s = elementary::dispersion_screening(b2 * r2);
    return elementary::Screening{b2 * b2 * b2 * s.potential, b2 * b2 * b2 * b2 * s.force};
  };
  const bool shifted = lj.modifier == LjModifier::potential_shift;
  // The many far pairs are where the function is smallest.
  return {fit_screening(smooth, lj.cutoff, max_screening_degree, [](double x) { return x + 1.1; }),
          shifted ? static_cast<float>(smooth(lj.cutoff * lj.cutoff).potential) : 0, beta};
}

}  // namespace nbtwin
