#include "physics/potentials/potential.hpp"

#include <algorithm>

#include "base/refusal.hpp"
#include "physics/vdw.hpp"

namespace nbtwin {
namespace {

/// Calls `add(r, weight)` for five-point Gauss-Legendre on 2^halvings panels, which grow in
/// proportion to r. From 0, where only polynomials are integrated, there is one.
template <class Add>
void integrate(double from, double to, int halvings, const Add& add) {
  constexpr double nodes[]{0, 0.5384693101056831, -0.5384693101056831, 0.906179845938664,
                           -0.906179845938664};
  constexpr double weights[]{0.5688888888888889, 0.47862867049936647, 0.47862867049936647,
                             0.23692688505618908, 0.23692688505618908};
  if (!(from < to)) return;
  const int panels = from > 0 ? 1 << halvings : 1;
  double growth = from > 0 ? to / from : 1;
  for (int k = 0; k < halvings; ++k) growth = std::sqrt(growth);
  for (int panel = 1; panel <= panels; ++panel) {
    const double end = panel == panels ? to : from * growth;
    const double half = (end - from) / 2;
    for (int k = 0; k < 5; ++k) add(from + half * (1 + nodes[k]), half * weights[k]);
    from = end;
  }
}

}  // namespace

Radial inverse_power(int power, double r) {
  double value = 1;
  for (int k = 0; k < power; ++k) value /= r;
  return {value, -power * value / r, power * (power + 1) * value / (r * r)};
}

Truncation::Truncation(const LjSettings& lj) : lj_(lj) {
  const double from = modifier() > 0 ? lj.switch_from : 0;
  range_ = {from, 1 / (lj.cutoff - from), from * from, 1 / (lj.cutoff * lj.cutoff - from * from)};
  if (lj.dispersion_correction == DispersionCorrection::none) return;
  dispersion_tail_ = tail([](double r) { return inverse_power(6, r); });
}

int Truncation::modifier() const { return std::max(static_cast<int>(lj_.modifier) - 1, 0); }

Offsets<double> Truncation::offsets(const Radial& at_cutoff) const {
  if (lj_.modifier == LjModifier::none) return {};
  return Modifiers::pick(modifier(),
                         [&]<class Modifier>() { return Modifier::offsets(at_cutoff, range_); });
}

VdwTerm<double> Truncation::modified(const Radial& bare, const Offsets<double>& offsets,
                                     double r) const {
  return Modifiers::pick(modifier(), [&]<class Modifier>() {
    return Modifier::template apply<DoubleMath, double>(range_, {-r * bare.slope, bare.value},
                                                        offsets, {r * r, 1 / r, 1 / (r * r)});
  });
}

Radial Truncation::residue(const Radial& sizes) const {
  if (lj_.modifier == LjModifier::none) return sizes;
  return Modifiers::pick(modifier(),
                         [&]<class Modifier>() { return Modifier::residue(sizes, range_); });
}

bool Truncation::counts_repulsion() const {
  return lj_.dispersion_correction == DispersionCorrection::all_energy ||
         lj_.dispersion_correction == DispersionCorrection::all_energy_and_pressure;
}

Tail Truncation::tail(const std::function<Radial(double)>& potential, double first) const {
  const Offsets<double> own = offsets(potential(cutoff()));
  // A modifier is linear in the potential and in its offsets. Taking them apart keeps a small
  // offset from being lost beside a large potential.
  const auto inside = [&](double r) {
    if (r <= range_.from) return Radial{own.shift};
    const Radial bare = potential(r);
    const VdwTerm<double> faded = modified(bare, {}, r);
    const VdwTerm<double> added = modified({}, own, r);
    return Radial{bare.value - faded.energy - added.energy,
                  (r * bare.slope + faded.virial + added.virial) / r};
  };
  const double knot = std::max(first, range_.from);
  const Radial at_knot = inside(knot);
  Tail sum{at_knot.value - knot * at_knot.slope};
  const auto adder = [&sum](const auto& removed) {
    return [&sum, removed](double r, double weight) {
      const Radial d = removed(r);
      sum.energy += weight * r * r * d.value;
      sum.virial += weight * r * r * r * d.slope;
    };
  };
  integrate(0, knot, 0, adder([&](double r) {
              return Radial{at_knot.value + (r - knot) * at_knot.slope, at_knot.slope};
            }));
  integrate(knot, cutoff(), 6, adder(inside));
  integrate(cutoff(), 0x1p16 * cutoff(), 8, adder(potential));
  return sum;
}

void check_type_table(const System& system, const char* table, std::size_t entries,
                      const std::function<std::array<NamedNumber, 3>(std::size_t)>& numbers) {
  const auto types = static_cast<std::size_t>(system.type_count);
  if (entries != types * types) {
    refuse("{} has {} entries, but {} types need {}", table, entries, types, types * types);
  }
  for (std::size_t s = 0; s < types; ++s) {
    for (std::size_t t = s; t < types; ++t) {
      const auto own = numbers(s * types + t);
      const auto mirror = numbers(t * types + s);
      for (std::size_t k = 0; k < own.size() && own[k].name != nullptr; ++k) {
        for (const auto [name, value, least] : {own[k], mirror[k]}) {
          if (within(value, least, max_coefficient)) continue;
          refuse(
              "in {}, types {} and {} have {} = {}; it must be finite, and lie between {} and {}",
              table, s, t, name, value, least, max_coefficient);
        }
        if (own[k].value != mirror[k].value) {
          refuse("{} is not symmetric: its two entries for types {} and {} differ", table, s, t);
        }
      }
    }
  }
}

}  // namespace nbtwin
