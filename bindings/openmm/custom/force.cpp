#include "custom/force.hpp"

#include <algorithm>

#include "custom/long_range.hpp"
#include "nbtwin/fields.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::CustomNonbondedForce;

/// Enough for the states of a replica exchange.
constexpr std::size_t remembered_corrections = 256;

/// On a GPU, new tables cost far more than one evaluation of the expression for all pairs. So they
/// are made only for global parameters that have lasted, unless there are very many pairs.
constexpr int evaluations_before_tables = 10;
constexpr std::size_t max_atoms_without_tables = 200'000;

Exclusions read_exclusions(const CustomNonbondedForce& force) {
  Exclusions exclusions;
  for (int n = 0; n < force.getNumExclusions(); ++n) {
    int i = 0;
    int j = 0;
    force.getExclusionParticles(n, i, j);
    const auto [low, high] = exclusions.emplace_back(std::minmax(i, j));
    if (low < 0 || high >= force.getNumParticles() || low == high)
      throw Unfit("exclusion " + std::to_string(n) + " does not name two of its particles");
  }
  std::ranges::sort(exclusions);
  if (std::ranges::adjacent_find(exclusions) != exclusions.end())
    throw Unfit("it has an exclusion twice");
  return exclusions;
}

Solute make_solute(const Kinds& kinds, const std::vector<bool>& is_solute,
                   const Exclusions& exclusions) {
  const auto count = static_cast<std::int32_t>(kinds.population_of(is_solute));
  Solute solute{.rank = std::vector(kinds.of_atom.size(), count)};
  for (std::int32_t atom = 0; atom < std::ssize(kinds.of_atom); ++atom) {
    if (!is_solute[kinds.of_atom[atom]]) continue;
    solute.rank[atom] = static_cast<std::int32_t>(solute.atoms.size());
    solute.atoms.push_back(atom);
  }
  // The exclusions are in order, and so each list comes out in order.
  std::vector<std::vector<std::int32_t>> partners(count);
  for (const auto& [i, j] : exclusions) {
    if (solute.rank[i] < count) partners[solute.rank[i]].push_back(j);
    if (solute.rank[j] < count) partners[solute.rank[j]].push_back(i);
  }
  solute.partner_start.push_back(0);
  for (const std::vector<std::int32_t>& own : partners) {
    solute.partner.insert(solute.partner.end(), own.begin(), own.end());
    solute.partner_start.push_back(static_cast<std::int32_t>(solute.partner.size()));
  }
  return solute;
}

std::string counted(std::size_t count, const std::string& what) {
  return std::to_string(count) + " " + what + (count == 1 ? "" : "s");
}

}  // namespace

CustomForce::CustomForce(const OpenMM::System& system, const CustomNonbondedForce& force,
                         const Options& options, bool allows_solute)
    : formula_(std::make_unique<Formula>(force)),
      kinds_(force, *formula_, InteractionGroups(force)),
      globals_(formula_->globals()),
      cutoff_(force.getCutoffDistance()),
      switch_from_(force.getUseSwitchingFunction() ? force.getSwitchingDistance() : cutoff_),
      corrects_long_range_(force.getUseLongRangeCorrection() &&
                           force.usesPeriodicBoundaryConditions()),
      exclusions_(read_exclusions(force)),
      part_{.direct_groups = 1U << force.getForceGroup(),
            .periodic = force.usesPeriodicBoundaryConditions(),
            .options = options,
            .exclusions = &exclusions_} {
  if (force.getNumParticles() != system.getNumParticles())
    throw Unfit("it does not have as many particles as the System");
  if (force.getNonbondedMethod() == CustomNonbondedForce::NoCutoff) {
    cutoff_ = switch_from_ = endless_cutoff;
  } else if (!(cutoff_ >= 0.01 && cutoff_ <= endless_cutoff)) {
    throw Unfit("its cut-off is not between 0.01 and 1000 nm");
  } else if (force.getUseSwitchingFunction() &&
             !(switch_from_ >= 0 && switch_from_ < cutoff_ - 1e-6)) {
    throw Unfit("its switching distance is not between 0 and its cut-off");
  }
  std::array<OpenMM::Vec3, 3> box;
  system.getDefaultPeriodicBoxVectors(box[0], box[1], box[2]);
  if (part_.periodic && 2 * cutoff_ > std::min({box[0][0], box[1][1], box[2][2]}))
    throw Unfit("its cut-off is more than half of the box");
  for (int n = 0; n < force.getNumEnergyParameterDerivatives(); ++n) {
    const std::string& name = force.getEnergyParameterDerivativeName(n);
    derivatives_.push_back(name);
    rules_.needs_derivatives = rules_.needs_derivatives || globals_.contains(name);
  }
  if (!derivatives_.empty() && formula_->has_computed_values())
    throw Unfit("it has both computed values and derivatives by global parameters");
  rules_.allows_solute = allows_solute;

  compile();
  compute_values();
  check_symmetry(potential(bare_[0]));
  adopt(divide(potential(bare_[0]), rules_));
  long_range_[globals_] = compute_long_range();
}

PairPotential CustomForce::potential(PairFunction& energy) const {
  return {*formula_, kinds_, values_, globals_, energy, cutoff_, switch_from_};
}

Lepton::ParsedExpression CustomForce::expression(std::size_t index) const {
  const Lepton::ParsedExpression energy = formula_->switched_energy(cutoff_, switch_from_);
  return index == 0 ? energy : energy.differentiate(derivatives_[index - 1]).optimize();
}

void CustomForce::compile() {
  bare_.clear();
  switched_.clear();
  bare_.emplace_back(*formula_, formula_->energy());
  if (!corrects_long_range_) return;
  for (const std::string& name : derivatives_)
    bare_.emplace_back(*formula_, formula_->energy().differentiate(name).optimize());
  for (std::size_t index = 0; index < bare_.size(); ++index)
    switched_.emplace_back(*formula_, expression(index));
}

void CustomForce::compute_values() {
  values_.clear();
  for (const Kinds::Kind& kind : kinds_.all)
    values_.push_back(formula_->values_of(kind.parameters, globals_));
  ++versions_.values;
}

void CustomForce::set_solute(const std::vector<bool>& is_solute) {
  solute_ = make_solute(kinds_, is_solute, exclusions_);
  ++versions_.particles;
}

void CustomForce::set_resting(bool rests) {
  if (rests == part_.is_resting()) return;
  ++part_.rest_changes;
  set_solute(rests ? std::vector(kinds_.all.size(), true) : is_solute_);
}

void CustomForce::adopt(Division division) {
  divided_at_ = globals_;
  is_solute_ = std::move(division.is_solute);
  part_.is_resting() ? set_resting(false) : set_solute(is_solute_);
  part_follows_globals_ = division.follows_globals;
  part_.ends_at_zero = division.ends_at_zero;
  part_.set_potential(division.lj, std::move(division.potential));
  if (switch_from_ == cutoff_) rules_.likely = division.lj;
}

// A Context cannot hand a force back to OpenMM, but the expression itself is always right.
void CustomForce::divide_again() {
  try {
    adopt(divide(potential(bare_[0]), rules_));
  } catch (const Unfit& unfit) {
    if (std::ranges::count(is_solute_, false) > 0) trouble_ = unfit.what();
    adopt({.is_solute = std::vector(kinds_.all.size(), true)});
  }
}

void CustomForce::update(const CustomNonbondedForce& force) try {
  if (force.getNumParticles() != std::ssize(kinds_.of_atom))
    throw Unfit("its number of particles has changed");
  Kinds kinds(force, *formula_, kinds_.groups);
  if (!formula_->has_functions_of(force)) {
    formula_ = std::make_unique<Formula>(*formula_, force);
    ++versions_.formula;
    compile();
  }
  kinds_ = std::move(kinds);
  long_range_.clear();
  compute_values();
  divide_again();
} catch (const Unfit& unfit) {
  refuse(force.getName() + " cannot be updated, since " + unfit.what());
}

void CustomForce::follow(const Globals& present, bool on_gpu) {
  if (!follow_globals(globals_, present)) {
    if (part_.is_resting() && ++unchanged_for_ == evaluations_before_tables) divide_again();
    return;
  }
  ++versions_.globals;
  unchanged_for_ = 0;
  if (formula_->has_computed_values()) compute_values();
  if (!part_follows_globals_) return;
  if (!on_gpu || part_.system.pair_tables.empty() ||
      kinds_.of_atom.size() > max_atoms_without_tables) {
    divide_again();
  } else {
    set_resting(globals_ != divided_at_);
  }
}

Values CustomForce::compute_long_range() {
  Values coefficients;
  for (std::size_t index = 0; index < switched_.size(); ++index)
    coefficients.push_back(long_range_coefficient(potential(bare_[index]), switched_[index]));
  return coefficients;
}

const Values& CustomForce::long_range() try {
  if (const auto known = long_range_.find(globals_); known != long_range_.end())
    return known->second;
  if (long_range_.size() >= remembered_corrections) long_range_.clear();
  return long_range_.emplace(globals_, compute_long_range()).first->second;
} catch (const Unfit& unfit) {
  refuse(std::string("a CustomNonbondedForce has changed so that ") + unfit.what());
}

std::string CustomForce::description() const {
  const System& system = part_.system;
  std::vector<std::string> ways;
  if (std::ranges::any_of(system.lj_table, [](const LjPair& lj) { return lj != LjPair{}; }))
    ways.emplace_back("LJ");
  if (!system.buckingham_table.empty()) ways.emplace_back("Buckingham");
  if (!system.pair_tables.empty()) ways.push_back(counted(system.pair_tables.size(), "table"));
  if (!ways.empty() && part_.lj.modifier != LjModifier::none)
    ways.back() +=
        " with " +
        std::string(choice_names<LjModifier>.at(static_cast<std::size_t>(part_.lj.modifier)));
  if (!solute_.atoms.empty())
    ways.push_back("its own expression for the pairs of " +
                   counted(solute_.atoms.size(), "particle"));
  std::string text = ways.empty() ? "0 for every pair" : ways[0];
  for (std::size_t k = 1; k < ways.size(); ++k) text += " and " + ways[k];
  return "as " + text;
}

}  // namespace nbtwin::openmm
