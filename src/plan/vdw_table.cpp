#include "plan/vdw_table.hpp"

#include <algorithm>
#include <map>

namespace nbtwin {
namespace {

/// Each type's share of the atoms, in either state.
std::vector<double> shares_of_types(const System& system) {
  std::vector<double> share(system.type_count);
  const double one = 1 / static_cast<double>(std::max<std::size_t>(system.types.size(), 1));
  for (const std::int32_t type : system.types) share[type] += one;
  for (const PerturbedAtom& b : system.perturbed_atoms) share[b.type] += one;
  return share;
}

}  // namespace

VdwTable::VdwTable(const System& system, TypePairs& pairs) : number(system.type_count) {
  const std::vector<double> share = shares_of_types(system);
  std::vector<int> used;
  for (int type = 0; type < system.type_count; ++type) {
    if (share[type] > 0) used.push_back(type);
  }
  PotentialSet set = 0;
  for (const int s : used) {
    for (const int t : used) set |= pairs.acting(s, t);
  }
  if (set == 0) set = set_of<LennardJones>;
  const auto planes = static_cast<std::size_t>(planes_of(set));
  const auto row_of = [&](int s) {
    std::vector<Coefficients<float>> row(used.size() * planes);
    for (std::size_t k = 0; k < used.size(); ++k) pairs.write(set, s, used[k], &row[k * planes]);
    return row;
  };

  using Bits = std::vector<std::uint64_t>;
  std::map<Bits, std::int32_t> number_of_row{{Bits(used.size() * planes), 0}};
  for (const int s : used) {
    Bits bits;
    for (const Coefficients<float>& c : row_of(s)) bits.push_back(same_bits<std::uint64_t>(c));
    const auto next = static_cast<std::int32_t>(number_of_row.size());
    number[s] = number_of_row.try_emplace(std::move(bits), next).first->second;
  }

  const std::size_t count = number_of_row.size();
  type_count = static_cast<std::int32_t>(count);
  coefficients.resize(planes * count * count);
  table_partners.resize(count);
  strength.resize(count);
  root.resize(count);
  for (const int s : used) {
    const std::size_t a = number[s];
    const std::vector<Coefficients<float>> row = row_of(s);
    root[a] = static_cast<float>(pairs.of<MeshDispersion>().root(s));
    for (std::size_t k = 0; k < used.size(); ++k) {
      const int t = used[k];
      for (std::size_t plane = 0; plane < planes; ++plane) {
        coefficients[(plane * count + a) * count + number[t]] = row[k * planes + plane];
      }
      if (pairs.of<Tabulated>().acts(s, t)) table_partners[a] |= 1U << (number[t] % 32U);
      const Radial cross = pairs.strength(s, t);
      strength[a] = larger(strength[a], 2 * cross + -1 * pairs.strength(t, t));
      mean_at_cutoff += share[s] * share[t] * cross.value;
    }
  }

  const Truncation& truncation = pairs.truncation();
  const auto f = [](double value) { return static_cast<float>(value); };
  const auto [from, inverse_width, from2, inverse_width2] = truncation.range();
  parameters = {pairs.parameters(),
                f(truncation.cutoff() * truncation.cutoff()),
                {f(from), f(inverse_width), f(from2), f(inverse_width2)},
                truncation.modifier(),
                set};
  pieces = pairs.of<Tabulated>().pieces();
}

}  // namespace nbtwin
