#include "custom/division.hpp"

#include <algorithm>
#include <cmath>

namespace nbtwin::openmm {
namespace {

constexpr int max_kinds = 1024;
constexpr std::size_t max_tables = 2500;
/// A solute particle's pairs cost about ten times those in an engine. That is worth it for more
/// particles where they follow a global parameter.
constexpr std::int64_t max_fixed_solute = 256;
constexpr std::int64_t max_varying_solute = 2048;

std::int64_t solute_limit(const Kinds& kinds, bool varies) {
  if (varies && kinds.groups.are_given) return max_varying_solute;
  return std::clamp<std::int64_t>(std::ssize(kinds.of_atom) / 16, varies ? 64 : 0,
                                  varies ? max_varying_solute : max_fixed_solute);
}

/// What is known of the pairs of kinds.
class Survey {
 public:
  explicit Survey(const PairPotential& force)
      : force_(force), kinds_(force.kinds), cutoff_(force.cutoff) {
    std::vector<std::vector<Known>> known;
    known.reserve(kinds_.all.size());
    for (const Kinds::Kind& kind : kinds_.all)
      known.push_back(force.formula.known_values(kind.parameters));
    for (int s = 0; s < kinds_.count(); ++s) {
      for (int t = 0; t <= s; ++t) {
        const bool varies = kinds_.meet(s, t) && force.formula.follows_globals(known[s], known[t]);
        pairs_.push_back({s, t, varies});
      }
    }
  }

  Division divide(const DivisionRules& rules) {
    const bool has_switch = force_.switch_from < force_.cutoff;
    const LjSettings plain{.cutoff = cutoff_, .modifier = LjModifier::none};
    // OpenMM's switch is the engine's, which applies it to the bare expression.
    const LjSettings bare =
        has_switch ? LjSettings{cutoff_, LjModifier::potential_switch, force_.switch_from} : plain;
    const LjSettings found = has_switch ? plain : modifier_of_commonest_pair(rules.likely);
    fit_lj(found);
    const std::vector<bool> is_solute = choose_solute(rules);
    Division division{is_solute, found == plain ? bare : found};
    if (std::ranges::all_of(pairs_,
                            [&](const Pair& p) { return p.lj || has_solute(p, is_solute); })) {
      return fill_in(division, false);
    }
    // The expression has its modifier in it, and so have its tables.
    if (found != plain) fit_lj(plain);
    division.lj = bare;
    return fill_in(division, fit_buckinghams(is_solute));
  }

 private:
  struct Pair {
    int s, t;
    bool varies;
    std::optional<LjPair> lj{};
    BuckinghamPair buckingham{};
  };

  static bool has_solute(const Pair& pair, const std::vector<bool>& is_solute) {
    return is_solute[pair.s] || is_solute[pair.t];
  }
  [[nodiscard]] const Pair& pair_of(int s, int t) const {
    const auto [low, high] = std::minmax(s, t);
    return pairs_[high * std::size_t(high + 1) / 2 + low];
  }
  /// It is good until the next call.
  [[nodiscard]] Potential potential(const Pair& pair) const {
    if (!kinds_.meet(pair.s, pair.t)) return [](double /*r*/) { return 0.0; };
    force_.energy.set_pair(force_.values[pair.s], force_.values[pair.t]);
    return [&energy = force_.energy, weight = kinds_.weight(pair.s, pair.t)](double r) {
      return weight * energy(r);
    };
  }

  [[nodiscard]] LjSettings modifier_of_commonest_pair(const LjSettings& likely) const {
    const Pair* commonest = &pairs_.front();
    std::int64_t most = 0;
    for (const Pair& pair : pairs_) {
      const std::int64_t count = kinds_.all[pair.s].population * kinds_.all[pair.t].population;
      if (count <= most || potential(pair)(0.61 * cutoff_) == 0) continue;
      commonest = &pair;
      most = count;
    }
    if (most > 0 && likely.cutoff == cutoff_ && forms::LjFit(likely, false)(potential(*commonest)))
      return likely;
    return forms::find_modifier(potential(*commonest), cutoff_);
  }

  void fit_lj(const LjSettings& lj) {
    const forms::LjFit fit(lj, kinds_.count() > 128);
    distances_ = fit.distances();
    for (Pair& pair : pairs_) pair.lj = fit(potential(pair));
  }

  bool fit_buckinghams(const std::vector<bool>& is_solute) {
    return std::ranges::all_of(pairs_, [&](Pair& pair) {
      if (has_solute(pair, is_solute)) return true;
      const std::optional<BuckinghamPair> found =
          forms::fit_buckingham(potential(pair), distances_);
      pair.buckingham = found.value_or(BuckinghamPair{});
      return found.has_value();
    });
  }

  /// It tries to leave the engine only LJ that never changes; then only LJ; then only what never
  /// changes.
  [[nodiscard]] std::vector<bool> choose_solute(const DivisionRules& rules) const {
    for (const auto& [takes_varying, takes_others] :
         {std::pair{true, true}, {false, true}, {true, false}}) {
      if (!rules.allows_solute || (rules.needs_derivatives && !takes_varying)) continue;
      const auto is_marked = [&](const Pair& p) {
        return (takes_varying && p.varies) || (takes_others && !p.lj);
      };
      const bool varies =
          std::ranges::any_of(pairs_, [&](const Pair& p) { return p.varies && is_marked(p); });
      std::vector<bool> cover =
          kinds_.cover([&](int s, int t) { return is_marked(pair_of(s, t)); });
      if (kinds_.population_of(cover) <= solute_limit(kinds_, varies)) return cover;
    }
    if (rules.needs_derivatives) {
      throw Unfit("it has derivatives by global parameters, for the pairs of too many particles");
    }
    return std::vector<bool>(kinds_.all.size());
  }

  [[nodiscard]] Division fill_in(Division division, bool as_buckingham) const {
    System& system = division.potential;
    const std::size_t count = kinds_.all.size();
    system.lj_table.resize(count * count);
    if (as_buckingham) system.buckingham_table.resize(count * count);
    std::vector<const Pair*> tabulated;
    for (const Pair& pair : pairs_) {
      if (has_solute(pair, division.is_solute)) continue;
      division.follows_globals = division.follows_globals || pair.varies;
      if (!as_buckingham && !pair.lj) tabulated.push_back(&pair);
      for (const std::size_t entry : {pair.s * count + pair.t, pair.t * count + pair.s}) {
        if (as_buckingham) {
          system.buckingham_table[entry] = pair.buckingham;
        } else {
          system.lj_table[entry] = pair.lj.value_or(LjPair{});
        }
      }
    }
    add_tables(tabulated, system);

    const bool has_formulas =
        as_buckingham ||
        std::ranges::any_of(system.lj_table, [](const LjPair& lj) { return lj != LjPair{}; });
    division.ends_at_zero = !has_formulas && division.lj.modifier == LjModifier::none &&
                            std::ranges::all_of(system.pair_tables, [](const PairTable& table) {
                              return std::abs(table.energies.back()) < 1e-7;
                            });
    system.types = kinds_.of_atom;
    system.type_count = kinds_.count();
    if (!has_formulas && tabulated.empty()) system = {};
    return division;
  }

  void add_tables(const std::vector<const Pair*>& tabulated, System& system) const {
    if (tabulated.size() > max_tables) {
      throw Unfit("it would need " + std::to_string(tabulated.size()) +
                  " tables, one for each pair of kinds of particle; the limit is " +
                  std::to_string(max_tables));
    }
    if (kinds_.groups.are_given && std::ranges::any_of(tabulated, &Pair::varies)) {
      throw Unfit("both sides of its interaction groups have over " +
                  std::to_string(max_varying_solute) +
                  " particles, and tables would follow its global parameters too slowly");
    }
    for (const Pair* pair : tabulated) try {
        system.pair_tables.push_back(
            forms::table_of({pair->s, pair->t}, potential(*pair), cutoff_));
      } catch (const Error& error) {
        throw Unfit(std::string("no table can hold it: ") + error.what());
      }
  }

  const PairPotential& force_;
  const Kinds& kinds_;
  double cutoff_;
  std::vector<Pair> pairs_;
  Values distances_;
};

/// An expression may end by a step of its own, short of the force's cut-off.
double own_cutoff(const PairPotential& force) {
  double range = 0;
  for (int s = 0; s < force.kinds.count(); ++s) {
    for (int t = 0; t <= s && range < force.cutoff; ++t) {
      force.energy.set_pair(force.values[s], force.values[t]);
      if (force.kinds.meet(s, t))
        range = std::max(range, forms::range_of(std::cref(force.energy), force.cutoff));
    }
  }
  return std::round(range * 1e12) / 1e12;
}

}  // namespace

Division divide(const PairPotential& force, const DivisionRules& rules) {
  const Kinds& kinds = force.kinds;
  force.energy.set_globals(force.globals);
  if (kinds.groups.are_given && rules.allows_solute) {
    const std::vector<bool> cover = kinds.cover_of_groups();
    if (kinds.population_of(cover) <=
        (force.globals.empty() ? max_fixed_solute : max_varying_solute))
      return {cover};
  }
  if (kinds.count() > max_kinds) {
    throw Unfit("its parameters make " + std::to_string(kinds.count()) +
                " kinds of particle; the limit is " + std::to_string(max_kinds));
  }
  try {
    return Survey(force).divide(rules);
  } catch (const Unfit&) {
    const double range = own_cutoff(force);
    if (range < 0.01 || range > 0.999 * force.cutoff || force.switch_from < range) throw;
    PairPotential shorter = force;
    shorter.cutoff = shorter.switch_from = range;
    return Survey(shorter).divide(rules);
  }
}

// At other global parameters too, since a lambda of 0 hides everything.
void check_symmetry(const PairPotential& force) {
  const Kinds& kinds = force.kinds;
  const int stride = 1 + kinds.count() / 512;
  for (const bool moves_globals : {false, true}) {
    Globals globals = force.globals;
    for (auto& [name, value] : globals) value = moves_globals ? 0.83 * value + 0.11 : value;
    force.energy.set_globals(globals);
    std::vector<Values> values;
    values.reserve(kinds.all.size());
    for (const Kinds::Kind& kind : kinds.all)
      values.push_back(force.formula.values_of(kind.parameters, globals));
    for (int s = 0; s < kinds.count(); ++s) {
      for (int t = s % stride; t < s; t += stride) {
        for (const double share : {0.13, 0.37, 0.83}) {
          if (!kinds.meet(s, t)) break;
          const double r = share * std::min(force.cutoff, 4.0);
          force.energy.set_pair(values[s], values[t]);
          const double one = force.energy(r);
          force.energy.set_pair(values[t], values[s]);
          const double other = force.energy(r);
          if (std::abs(one - other) > 1e-6 * (std::abs(one) + std::abs(other)) + 1e-12)
            throw Unfit("its energy changes when the two particles change places");
        }
      }
    }
  }
}

}  // namespace nbtwin::openmm
