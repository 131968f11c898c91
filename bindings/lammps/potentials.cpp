#include "potentials.hpp"

#include <algorithm>
#include <map>

#include "forms/forms.hpp"

namespace nbtwin::lammps {
namespace {

/// Each cut-off takes an engine of its own.
constexpr std::size_t most_ranges = 16;

using Types = std::array<int, 2>;
using PotentialOf = std::function<forms::Potential(Types)>;

/// In nm, to 12 digits. The force shows it where a shifted energy is lost in rounding.
double end_of(const std::function<Term(double)>& term_at, double longest, const Units& units) {
  const auto size = [&](double r) {
    const Term term = term_at(std::pow(r / units.length, 2));
    return std::abs(term.energy) + std::abs(term.force);
  };
  return std::round(1e12 * forms::range_of(size, longest * units.length)) / 1e12;
}

bool are_alike(double a, double b) { return std::abs(a - b) < 1e-10; }

/// Returns false, and leaves the table empty, unless `fit` has a result for each pair.
template <class Entry, class Fit>
bool fill(std::vector<Entry>& table, const std::vector<Types>& pairs, std::size_t types,
          const Fit& fit) {
  std::vector<Entry> found(types * types);
  for (const auto [s, t] : pairs) {
    const std::optional<Entry> entry = fit(Types{s, t});
    if (!entry) return false;
    found[(s - 1) * types + t - 1] = found[(t - 1) * types + s - 1] = *entry;
  }
  table = std::move(found);
  return true;
}

/// `c6_of` is empty unless the style is Buckingham's.
Range fit_range(double cutoff, const std::vector<Types>& pairs, int types,
                const PotentialOf& potential_of, const std::function<double(Types)>& c6_of) {
  Range range{forms::find_modifier(potential_of(pairs.front()), cutoff), {.type_count = types}};
  System& system = range.system;
  const forms::LjFit fit(range.lj, true);
  if (fill(system.lj_table, pairs, types, [&](Types pair) { return fit(potential_of(pair)); }))
    return range;

  range.lj = {cutoff, LjModifier::none};
  system.lj_table.resize(static_cast<std::size_t>(types) * types);
  const auto buckingham = [&](Types pair) {
    const auto uncut = [&, inside = potential_of(pair)](double r) {
      return r < cutoff ? inside(r) : -c6_of(pair) / std::pow(r, 6);
    };
    return forms::fit_buckingham(uncut, fit.distances());
  };
  if (c6_of && fill(system.buckingham_table, pairs, types, buckingham)) return range;
  for (const auto [s, t] : pairs)
    system.pair_tables.push_back(forms::table_of({s - 1, t - 1}, potential_of({s, t}), cutoff));
  return range;
}

}  // namespace

Range empty_range(const Lammps& lmp, double cutoff) {
  const int types = lmp.atom->ntypes;
  return {{cutoff, LjModifier::none},
          {.type_count = types,
           .lj_table = std::vector<LjPair>(static_cast<std::size_t>(types) * types)}};
}

const std::vector<Range>& RangeReader::read(Lammps& lmp, LAMMPS_NS::Pair& style,
                                            const Units& units) {
  const Probe probe(lmp, style);
  const int types = lmp.atom->ntypes;
  std::vector<double> samples{units.length, units.energy};
  std::map<double, std::vector<Types>, std::greater<>> by_cutoff;
  for (int s = 1; s <= types; ++s) {
    for (int t = s; t <= types; ++t) {
      const double longest = std::sqrt(style.cutsq[s][t]);
      const double end = end_of([&](double r2) { return probe.vdw(s, t, r2); }, longest, units);
      samples.push_back(end);
      if (end == 0) continue;
      for (const double share : {0.2, 0.3, 0.5, 0.8, 0.95, 0.999})
        samples.push_back(probe.vdw(s, t, std::pow(share * end / units.length, 2)).energy);
      const auto known = std::ranges::find_if(
          by_cutoff, [&](const auto& one) { return are_alike(one.first, end); });
      (known != by_cutoff.end() ? known->second : by_cutoff[end]).push_back({s, t});
    }
  }
  if (samples == samples_) return ranges_;
  if (by_cutoff.size() > most_ranges)
    lacks("a pair style with more than " + std::to_string(most_ranges) + " different cut-offs");

  const PotentialOf potential_of = [&](Types pair) {
    return [&, pair](double r) {
      return units.energy * probe.vdw(pair[0], pair[1], std::pow(r / units.length, 2)).energy;
    };
  };
  std::function<double(Types)> c6_of;
  int dimensions = 0;
  if (const auto* c6 = static_cast<double**>(style.extract("c", dimensions))) {
    c6_of = [&, c6](Types pair) {
      return c6[pair[0]][pair[1]] * units.energy * std::pow(units.length, 6);
    };
  }
  std::vector<Range> ranges;
  ranges.reserve(by_cutoff.size());
  for (const auto& [cutoff, pairs] : by_cutoff)
    ranges.push_back(fit_range(cutoff, pairs, types, potential_of, c6_of));
  ranges_ = std::move(ranges);
  samples_ = std::move(samples);
  return ranges_;
}

double read_coulomb_cutoff(Lammps& lmp, LAMMPS_NS::Pair& style, const Units& units) {
  const Probe probe(lmp, style);
  double cutoff = 0;
  for (int s = 1; s <= lmp.atom->ntypes; ++s) {
    for (int t = s; t <= lmp.atom->ntypes; ++t) {
      const double longest = std::sqrt(style.cutsq[s][t]);
      const double end = end_of([&](double r2) { return probe.coulomb(s, t, r2); }, longest, units);
      if (t > 1 && !are_alike(end, cutoff)) lacks("a Coulomb cut-off that differs between types");
      cutoff = end;
    }
  }
  return cutoff / units.length;
}

}  // namespace nbtwin::lammps
