#include "reference/tail.hpp"

#include <cmath>
#include <map>
#include <numbers>

namespace nbtwin::reference {
namespace {

struct MeanPair {
  LjPair lj;                                        ///< With LJ-PME, c6 is what the mesh lacks.
  std::map<std::pair<int, int>, double> further{};  ///< The share of the pairs that have each.
};

MeanPair mean_pair(const Model& model, const std::vector<std::int32_t>& types) {
  const bool mesh = model.settings.lj.method == LjMethod::pme;
  LjPair sum;
  double count = 0;
  std::map<std::pair<int, int>, double> further;
  std::vector<std::int32_t> population(model.system.type_count);
  for (const std::int32_t type : types) ++population[type];
  for (std::int32_t i = 0; i < model.atoms(); ++i) {
    const std::int32_t own = types[i];
    std::vector<std::int32_t> partners = population;
    --partners[own];
    for (const std::int32_t j : model.excluded[i]) --partners[types[j]];
    for (std::int32_t type = 0; type < model.system.type_count; ++type) {
      if (partners[type] == 0) continue;
      const LjPair& pair = model.lj(own, type);
      const double on_mesh = mesh ? std::sqrt(model.lj(own, own).c6 * model.lj(type, type).c6) : 0;
      sum.c6 += partners[type] * (pair.c6 - on_mesh);
      sum.c12 += partners[type] * pair.c12;
      count += partners[type];
      if (model.further.contains(std::minmax(own, type)))
        further[std::minmax(own, type)] += partners[type];
    }
  }
  if (count == 0) return {};
  for (auto& [pair, share] : further) share /= count;
  return {{sum.c6 / count, sum.c12 / count}, further};
}

/// Three-point Gauss-Legendre on many panels. It never evaluates an end, where `f` may jump.
template <class Function>
double integrate(Function f, double from, double to) {
  constexpr int panels = 2000;
  if (from == to) return 0;
  const double width = (to - from) / panels;
  const double node = std::sqrt(0.15) * width;
  double sum = 0;
  for (int panel = 0; panel < panels; ++panel) {
    const double middle = from + (panel + 0.5) * width;
    sum += 5 * f(middle - node) + 8 * f(middle) + 5 * f(middle + node);
  }
  return sum * width / 18;
}

/// The integral of f(r) over space, in the pieces on which it is smooth.
template <class Function>
double integrate_space(Function f, const LjSettings& lj) {
  const bool switched = lj.modifier > LjModifier::potential_shift;
  const double knot = switched ? lj.switch_from : 0;
  const auto shell = [&](double r) { return 4 * std::numbers::pi * r * r * f(r); };
  const auto inverted = [&](double u) { return shell(1 / u) / (u * u); };
  return integrate(shell, 0, knot) + integrate(shell, knot, lj.cutoff) +
         integrate(inverted, 0, 1 / lj.cutoff);
}

}  // namespace

Tail::Tail(const Model& model)
    : atoms_(model.atoms()), lambda_(model.settings.free_energy.lambdas.lj) {
  const LjSettings& lj = model.settings.lj;
  if (lj.dispersion_correction == DispersionCorrection::none) return;
  const auto& [a, b] = model.states;
  states_.fill(integrals_of(model, a.types));
  if (b.types != a.types) states_[1] = integrals_of(model, b.types);
}

Tail::Integrals Tail::integrals_of(const Model& model, const std::vector<std::int32_t>& types) {
  const LjSettings& lj = model.settings.lj;
  const MeanPair mean = mean_pair(model, types);
  using enum DispersionCorrection;
  const DispersionCorrection kind = lj.dispersion_correction;
  const bool with_repulsion = kind == all_energy || kind == all_energy_and_pressure;
  const auto removed = [&](double r) {
    Radial sum = (with_repulsion ? mean.lj.c12 : 0) * removed_part(12, r, lj) -
                 mean.lj.c6 * removed_part(6, r, lj);
    for (const auto& [pair, share] : mean.further)
      sum = sum + share * model.further.at(pair).removed(r, lj, with_repulsion);
    return sum;
  };
  Integrals integrals{.energy = integrate_space([&](double r) { return removed(r).value; }, lj),
                      .energy_at_contact = removed(0).value};
  if (kind == energy_and_pressure || kind == all_energy_and_pressure) {
    integrals.virial = integrate_space([&](double r) { return r * removed(r).slope / 2; }, lj);
  }
  return integrals;
}

void Tail::add(double volume, Sums& sums) const {
  if (volume == 0 || atoms_ == 0) return;
  const double density = atoms_ / volume;
  // The uniform density counts each atom among its own neighbours.
  const auto energy_of = [&](const Integrals& state) {
    return atoms_ / 2 * (density * state.energy - state.energy_at_contact);
  };
  const auto& [a, b] = states_;
  const double rise = energy_of(b) - energy_of(a);
  const double energy = energy_of(a) + lambda_ * rise;
  const double virial = a.virial + lambda_ * (b.virial - a.virial);
  sums.energies.dispersion_correction = energy;
  sums.virial += atoms_ / 2 * density * virial / 3 * Matrix::Identity();
  sums.add_linear(&Lambdas::lj, rise);
  for (double& share : sums.atom_energies) share += energy / atoms_;
  for (Matrix& share : sums.atom_virials) share += density * virial / 6 * Matrix::Identity();
}

}  // namespace nbtwin::reference
