#include "custom/long_range.hpp"

#include <cmath>
#include <numbers>

namespace nbtwin::openmm {
namespace {

/// Five-point Gauss-Legendre, which never evaluates an end.
double panel(const Potential& f, double from, double to) {
  const double middle = (from + to) / 2;
  const double half = (to - from) / 2;
  const auto both = [&](double node) { return f(middle - node * half) + f(middle + node * half); };
  return half * (0.5688888888888889 * f(middle) + 0.47862867049936647 * both(0.5384693101056831) +
                 0.23692688505618908 * both(0.906179845938664));
}

/// Halves each panel until that no longer changes the sum.
double integral(const Potential& f, double from, double to) {
  struct Panel {
    double from, to, value;
  };
  std::vector<Panel> open{{from, to, panel(f, from, to)}};
  double size = std::abs(open[0].value);
  double sum = 0;
  for (int budget = 400; !open.empty(); --budget) {
    const Panel whole = open.back();
    open.pop_back();
    const double middle = (whole.from + whole.to) / 2;
    const Panel left{whole.from, middle, panel(f, whole.from, middle)};
    const Panel right{middle, whole.to, panel(f, middle, whole.to)};
    if (budget == 0 || !std::isfinite(left.value + right.value))
      throw Unfit("its long-range correction does not converge");
    if (size == 0) size = std::abs(left.value) + std::abs(right.value);
    if (std::abs(left.value + right.value - whole.value) <= 1e-6 * size) {
      sum += left.value + right.value;
    } else {
      open.insert(open.end(), {left, right});
    }
  }
  return sum;
}

/// Without interaction groups, OpenMM counts each particle with itself as a pair.
double pair_count(const Kinds& kinds, int s, int t) {
  const auto one = static_cast<double>(kinds.all[s].population);
  const auto other = static_cast<double>(kinds.all[t].population);
  return kinds.weight(s, t) * one *
         (s != t ? other : (one + (kinds.groups.are_given ? -1 : 1)) / 2);
}

}  // namespace

double long_range_coefficient(const PairPotential& force, PairFunction& switched) {
  PairFunction& bare = force.energy;
  bare.set_globals(force.globals);
  switched.set_globals(force.globals);
  const Potential beyond = [&](double inverse) {
    const double r = 1 / inverse;
    return bare(r) * r * r * r * r;
  };
  const Potential faded = [&](double r) { return (bare(r) - switched(r)) * r * r; };
  double sum = 0;
  for (int s = 0; s < force.kinds.count(); ++s) {
    for (int t = 0; t <= s; ++t) {
      const double pairs = pair_count(force.kinds, s, t);
      if (pairs == 0) continue;
      bare.set_pair(force.values[s], force.values[t]);
      sum += pairs * integral(beyond, 0, 1 / force.cutoff);
      if (force.switch_from == force.cutoff) continue;
      switched.set_pair(force.values[s], force.values[t]);
      sum += pairs * integral(faded, force.switch_from, force.cutoff);
    }
  }
  const auto atoms = static_cast<double>(force.kinds.of_atom.size());
  return 4 * std::numbers::pi * atoms / (atoms + 1) * sum;
}

}  // namespace nbtwin::openmm
