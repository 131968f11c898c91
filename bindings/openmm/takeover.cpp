#include "takeover.hpp"

#include <algorithm>
#include <set>
#include <typeinfo>

#include "standard/varying_lj.hpp"

namespace nbtwin::openmm {
namespace {

/// Whether its interaction groups have few particles on one side.
bool has_small_groups(const OpenMM::CustomNonbondedForce& force) {
  std::size_t particles = 0;
  for (int group = 0; group < force.getNumInteractionGroups(); ++group) {
    std::set<int> one;
    std::set<int> other;
    force.getInteractionGroupParameters(group, one, other);
    particles += std::min(one.size(), other.size());
  }
  return force.getNumInteractionGroups() > 0 && particles <= 256;
}

std::string description(const StandardForce& force) {
  const Method& method = force.method();
  std::string text = method.alpha > 0 ? "as PME" : "as plain Coulomb";
  if (method.coulomb.method == CoulombMethod::reaction_field) text = "as a reaction field";
  if (force.lj().is_present()) text += method.lj_alpha > 0 ? " and LJPME" : " and LJ";
  return text;
}

}  // namespace

Takeover::Takeover(const OpenMM::System& system, const std::vector<Candidate>& candidates) {
  for (const auto& [force, options] : candidates) {
    if (const auto* given = dynamic_cast<const OpenMM::NonbondedForce*>(force)) {
      add(system, *given, options);
      continue;
    }
    try {
      const auto& given = dynamic_cast<const OpenMM::CustomNonbondedForce&>(*force);
      verdicts[force] = {true,
                         custom.emplace_back(given, system, given, options).own.description()};
    } catch (const Unfit& unfit) {
      verdicts[force] = left(*force, unfit.what());
    }
  }

  Parts present;
  std::ranges::copy_if(parts(), std::back_inserter(present), &Part::is_present);
  const std::vector<Parts> sets = share_engines(present);
  for (const auto& [force, own] : custom) {
    const auto starts_with_it = [&own](const Parts& set) { return set.front() == &own.part(); };
    if (!sets.empty() && std::any_of(sets.begin() + 1, sets.end(), starts_with_it))
      verdicts[force].detail += ", with a pair list of its own";
  }
}

void Takeover::add(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                   const Options& options) {
  StandardForce& own = standard.emplace_back(force, system, force, options).own;
  verdicts[&force] = {true, description(own)};
  if (!has_few_varying_lj(own)) return;
  try {
    custom.emplace_front(force, system, *lj_as_custom(own), options);
    own.give_up_lj();
  } catch (const Unfit&) {
    return;  // The force itself takes more kinds of particle.
  }
}

void Takeover::update(const OpenMM::System& system, const OpenMM::Force& force) {
  const auto as_standard = std::ranges::find(standard, &force, &Taken<StandardForce>::given);
  const auto as_custom = std::ranges::find(custom, &force, &Taken<CustomForce>::given);
  if (as_standard != standard.end()) {
    as_standard->own.update(system, dynamic_cast<const OpenMM::NonbondedForce&>(force));
    if (as_custom != custom.end()) as_custom->own.update(*lj_as_custom(as_standard->own));
  } else {
    as_custom->own.update(dynamic_cast<const OpenMM::CustomNonbondedForce&>(force));
    verdicts[&force].detail = as_custom->own.description();
  }
}

Parts Takeover::parts() const {
  Parts all;
  for (const auto& force : standard) all.insert(all.end(), {&force.own.coulomb(), &force.own.lj()});
  for (const auto& force : custom) all.push_back(&force.own.part());
  return all;
}

Verdict left(const OpenMM::Force& force, const std::string& reason) {
  const auto* custom = dynamic_cast<const OpenMM::CustomNonbondedForce*>(&force);
  return {false, reason, custom == nullptr || !has_small_groups(*custom)};
}

// By the name of the class, since some are in libraries that need not be loaded.
std::optional<Verdict> verdict_on_other(const OpenMM::Force& force) {
  const std::string_view type = typeid(force).name();
  for (const std::string_view name :
       {"AmoebaGeneralizedKirkwoodForce", "AmoebaMultipoleForce", "AmoebaVdwForce",
        "AmoebaWcaDispersionForce", "ConstantPotentialForce", "CustomGBForce", "CustomHbondForce",
        "CustomManyParticleForce", "GayBerneForce", "GBSAOBCForce", "HippoNonbondedForce",
        "LCPOForce"}) {
    if (type.find(name) != std::string_view::npos)
      return left(force, "nbtwin has no counterpart of a " + std::string(name));
  }
  return std::nullopt;
}

}  // namespace nbtwin::openmm
