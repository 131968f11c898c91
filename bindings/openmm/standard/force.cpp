#include "standard/force.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

namespace nbtwin::openmm {
namespace {

constexpr double coulomb_constant = 138.935457644382;

/// Gives particles with equal sigma and epsilon one type. Without any LJ there are no types.
System lj_types(const Model& model, const Globals& globals) {
  System system;
  std::vector<std::array<double, 2>> kinds;
  std::map<std::array<double, 2>, std::int32_t> type_of;
  for (const Parameters& particle : model.particles) {
    const auto [charge, sigma, epsilon] = particle.at(globals);
    if (!(epsilon >= 0) || !std::isfinite(sigma)) {
      refuse("particle " + std::to_string(system.types.size()) + " has sigma " +
             std::to_string(sigma) + " and epsilon " + std::to_string(epsilon));
    }
    const std::array kind{epsilon > 0 ? sigma : 0, epsilon};
    const auto [entry, is_new] = type_of.try_emplace(kind, static_cast<std::int32_t>(kinds.size()));
    if (is_new) kinds.push_back(kind);
    system.types.push_back(entry->second);
  }
  if (kinds.size() > max_types) {
    refuse("the particles have " + std::to_string(kinds.size()) +
           " different pairs of sigma and epsilon; the limit is " + std::to_string(max_types));
  }
  if (kinds.size() == 1 && kinds[0][1] == 0) return {};
  system.type_count = static_cast<std::int32_t>(kinds.size());
  for (const auto& [sigma1, epsilon1] : kinds) {
    for (const auto& [sigma2, epsilon2] : kinds) {
      system.lj_table.push_back(lj_pair((sigma1 + sigma2) / 2, std::sqrt(epsilon1 * epsilon2)));
    }
  }
  return system;
}

ExceptionRules<double> exception_rules(const Method& method) {
  const CoulombSettings& coulomb = method.coulomb;
  const double cutoff = coulomb.cutoff;
  ExceptionRules<double> rules{.periodic = method.periodic ? 1.0 : 0.0,
                               .periodic_exceptions = method.periodic_exceptions ? 1.0 : 0.0,
                               .alpha = method.alpha,
                               .lj_alpha = method.lj_alpha,
                               .cutoff2 = cutoff * cutoff};
  if (coulomb.method == CoulombMethod::reaction_field) {
    rules.field_k = (coulomb.epsilon_rf - 1) / (2 * coulomb.epsilon_rf + 1) / std::pow(cutoff, 3);
    rules.field_c = 1 / cutoff + rules.field_k * rules.cutoff2;
  }
  return rules;
}

bool same_atoms(const Exclusion& a, const Exclusion& b) { return a.i == b.i && a.j == b.j; }

}  // namespace

LjPair lj_pair(double sigma, double epsilon) {
  const double sigma3 = sigma * sigma * sigma;
  const double c6 = 4 * epsilon * sigma3 * sigma3;
  return {c6, c6 * sigma3 * sigma3};
}

StandardForce::StandardForce(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                             const Options& options)
    : method_(read_method(system, force, options)),
      model_(read_model(system, force, method_)),
      globals_(default_globals(force)) {
  for (const auto [i, j] : model_.exception_atoms) exclusions_.emplace_back(std::minmax(i, j));
  std::ranges::sort(exclusions_);

  const int group = force.getForceGroup();
  const int mesh_group = force.getReciprocalSpaceForceGroup();
  const unsigned mesh_groups = 1U << (mesh_group < 0 ? group : mesh_group);
  coulomb_ = {.is_coulomb = true,
              .direct_groups = force.getIncludeDirectSpace() ? 1U << group : 0,
              .mesh_groups = method_.alpha > 0 ? mesh_groups : 0,
              .periodic = method_.periodic,
              .options = options,
              .exclusions = &exclusions_,
              .coulomb = method_.coulomb,
              .lj = {.cutoff = method_.lj.cutoff, .modifier = LjModifier::none}};
  lj_ = coulomb_;
  lj_.is_coulomb = false;
  lj_.mesh_groups = method_.lj_alpha > 0 ? mesh_groups : 0;
  lj_.coulomb = {.pme = {.order = method_.coulomb.pme.order, .grid = method_.lj_grid}};
  exceptions_.rules = exception_rules(method_);
  take_model();
}

void StandardForce::update(const OpenMM::System& system, const OpenMM::NonbondedForce& force) {
  Model model = read_model(system, force, method_);
  if (model.particles.size() != model_.particles.size() ||
      !std::ranges::equal(model.exception_atoms, model_.exception_atoms, same_atoms) ||
      !std::ranges::equal(std::views::keys(default_globals(force)), std::views::keys(globals_))) {
    refuse(
        "the particles, the exceptions' atoms or the global parameters have changed; "
        "reinitialize the Context");
  }
  std::ignore = lj_types(model, globals_);  // A refusal leaves the old parameters.
  model_ = std::move(model);
  take_model();
}

void StandardForce::take_model() {
  std::vector<std::int32_t> atoms(model_.particles.size());
  std::iota(atoms.begin(), atoms.end(), 0);
  varying_charges_.clear();
  lj_globals_.clear();
  for (const std::int32_t atom : atoms) {
    for (const auto& [global, scale] : model_.particles[atom].offsets) {
      if (scale[0] != 0) varying_charges_.push_back(atom);
      if (scale[1] != 0 || scale[2] != 0) lj_globals_[global] = globals_.at(global);
    }
  }
  set_charges(atoms);
  set_lj(globals_);

  exception_order_.resize(model_.exceptions.size());
  std::iota(exception_order_.begin(), exception_order_.end(), 0);
  const auto fixed = std::ranges::stable_partition(exception_order_, [&](std::size_t n) {
    const auto [i, j] = model_.exception_atoms[n];
    return !model_.exceptions[n].offsets.empty() || !model_.particles[i].offsets.empty() ||
           !model_.particles[j].offsets.empty();
  });
  exceptions_.varying = exception_order_.size() - fixed.size();
  exceptions_.atoms.clear();
  for (const std::size_t n : exception_order_)
    exceptions_.atoms.push_back(model_.exception_atoms[n]);
  exceptions_.pairs.resize(exception_order_.size());
  set_exception_pairs(exception_order_.size());
  ++exceptions_.version;
  set_self_energy();
}

void StandardForce::follow(const Globals& present) {
  Globals globals = globals_;
  if (!follow_globals(globals, present)) return;
  if (Globals of_lj = lj_globals_; follow_globals(of_lj, present)) {
    set_lj(globals);
    lj_globals_ = of_lj;
  }
  globals_ = globals;
  set_charges(varying_charges_);
  set_exception_pairs(exceptions_.varying);
  ++exceptions_.varying_version;
  set_self_energy();
}

void StandardForce::set_charges(const std::vector<std::int32_t>& atoms) {
  std::vector<double>& charges = coulomb_.system.charges;
  const bool is_first = charges.empty();
  charges.resize(model_.particles.size());
  bool has_changed = false;
  double largest = 0;
  for (const std::int32_t atom : atoms) {
    const double charge = model_.particles[atom].at(globals_)[0];
    has_changed = std::exchange(charges[atom], charge) != charge || has_changed;
    largest = std::max(largest, std::abs(charge));
  }
  if (is_first ? varying_charges_.empty() : !has_changed) return;
  ++coulomb_.version;
  // An engine takes new charges quickly up to a limit, which therefore leaves some room.
  double& limit = coulomb_.system.charge_limit;
  if (limit == 0) {
    for (const double charge : charges) largest = std::max(largest, std::abs(charge));
  }
  if (largest >= limit) limit = std::max(1.25 * largest, 1.0);
}

void StandardForce::set_lj(const Globals& globals) {
  lj_.set_potential(method_.lj, has_lj_ ? lj_types(model_, globals) : System{});
}

void StandardForce::give_up_lj() {
  has_lj_ = false;
  set_lj(globals_);
}

double StandardForce::own_c6(std::int32_t atom) const {
  const System& lj = lj_.system;
  if (method_.lj_alpha == 0 || lj.type_count == 0) return 0;
  return lj.lj_table[lj.types[atom] * (lj.type_count + std::size_t{1})].c6;
}

void StandardForce::set_exception_pairs(std::size_t count) {
  const std::vector<double>& charges = coulomb_.system.charges;
  for (std::size_t k = 0; k < count; ++k) {
    const auto [i, j] = exceptions_.atoms[k];
    const auto [charge_product, sigma, epsilon] =
        model_.exceptions[exception_order_[k]].at(globals_);
    const LjPair lj = lj_pair(sigma, epsilon);
    exceptions_.pairs[k] = {coulomb_constant * charge_product, lj.c6, lj.c12,
                            coulomb_constant * charges[i] * charges[j],
                            std::sqrt(std::abs(own_c6(i) * own_c6(j)))};
  }
}

/// What an engine counts for each atom with itself, among the short-range terms.
void StandardForce::set_self_energy() {
  const ExceptionRules<double>& rules = exceptions_.rules;
  const std::vector<double>& charges = coulomb_.system.charges;
  self_energy_ = -coulomb_constant * (rules.alpha * std::numbers::inv_sqrtpi + rules.field_c / 2) *
                 std::transform_reduce(charges.begin(), charges.end(), charges.begin(), 0.0);
  const double per_c6 = std::pow(rules.lj_alpha, 6) / 12;
  for (std::int32_t atom = 0; per_c6 > 0 && atom < std::ssize(charges); ++atom)
    self_energy_ += per_c6 * own_c6(atom);
}

// OpenMM counts the self energy with the mesh, and has none in a reaction field.
double StandardForce::constant_energy(unsigned groups, const Box& box) const {
  double energy = (groups & coulomb_.mesh_groups) != 0 ? self_energy_ : 0;
  if ((groups & coulomb_.direct_groups) == 0) return energy;
  energy -= self_energy_;
  return method_.corrects_dispersion ? energy + model_.dispersion / box.volume() : energy;
}

}  // namespace nbtwin::openmm
