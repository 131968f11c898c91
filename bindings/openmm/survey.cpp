#include "survey.hpp"

#include <openmm/ATMForce.h>
#include <openmm/CustomCVForce.h>
#include <openmm/internal/ATMForceImpl.h>
#include <openmm/internal/CustomCVForceImpl.h>

#include <algorithm>
#include <cmath>

#include "impls.hpp"
#include "private_member.hpp"
#include "replacement.hpp"

namespace nbtwin::openmm {

template struct Opener<&OpenMM::ATMForceImpl::innerContext0>;

namespace {

using OpenMM::Force;

bool is_pair_force(const Force& force) {
  return dynamic_cast<const OpenMM::NonbondedForce*>(&force) != nullptr ||
         dynamic_cast<const OpenMM::CustomNonbondedForce*>(&force) != nullptr;
}

std::vector<Force*> forces_inside(Force& force) {
  std::vector<Force*> inside;
  if (auto* transfer = dynamic_cast<OpenMM::ATMForce*>(&force)) {
    for (int n = 0; n < transfer->getNumForces(); ++n) inside.push_back(&transfer->getForce(n));
  } else if (auto* variables = dynamic_cast<OpenMM::CustomCVForce*>(&force)) {
    for (int n = 0; n < variables->getNumCollectiveVariables(); ++n)
      inside.push_back(&variables->getCollectiveVariable(n));
  }
  return inside;
}

/// An ATMForce has two, which are alike.
OpenMM::Context* context_inside(OpenMM::ForceImpl& impl) {
  if (auto* transfer = dynamic_cast<OpenMM::ATMForceImpl*>(&impl))
    return private_member<OpenMM::Context*>(*transfer);
  auto* variables = dynamic_cast<OpenMM::CustomCVForceImpl*>(&impl);
  return variables != nullptr ? &variables->getInnerContext() : nullptr;
}

struct SystemSurvey {
  const OpenMM::System& system;
  Options options;
  std::vector<ForceReport> reports{};
  std::map<Force*, bool> is_taken{};

  void add(const std::vector<Force*>& forces, std::vector<int> place) {
    std::vector<Candidate> candidates;
    for (const Force* force : forces) {
      if (is_replaceable(*force)) candidates.push_back({force, options});
    }
    const Takeover takeover(system, candidates);
    place.push_back(0);
    for (Force* force : forces) {
      std::optional<Verdict> verdict = verdict_on_other(*force);
      if (is_replaceable(*force)) {
        verdict = takeover.verdicts.at(force);
        is_taken[force] = verdict->is_taken;
      } else if (is_pair_force(*force)) {
        verdict = left(*force, "another plug-in has replaced it");
      }
      if (verdict) reports.push_back({place, force->getName(), *verdict});
      if (const std::vector<Force*> inside = forces_inside(*force); !inside.empty())
        add(inside, place);
      ++place.back();
    }
  }
};

struct ContextSurvey {
  ContextReport report;
  bool has_replacements = false;

  void add(OpenMM::Context& context, std::vector<int> place) {
    const Evaluator* described = nullptr;
    place.push_back(0);
    for (OpenMM::ForceImpl* impl : inside_of(context).getForceImpls()) {
      const Force& force = impl->getOwner();
      std::optional<Verdict> verdict = verdict_on_other(force);
      if (const Evaluator* evaluator = evaluator_of(*impl)) {
        verdict = evaluator->verdict(force);
        has_replacements = true;
        if (std::exchange(described, evaluator) == nullptr)
          std::ranges::copy(evaluator->describe(), std::back_inserter(report.engines));
      } else if (is_pair_force(force)) {
        verdict = left(force, "replace_nonbonded did not take it");
      }
      if (verdict) report.forces.push_back({place, force.getName(), *verdict});
      if (OpenMM::Context* inner = context_inside(*impl)) add(*inner, place);
      ++place.back();
    }
  }
};

}  // namespace

std::vector<ForceReport> replace_forces(OpenMM::System& system, const Options& options) {
  if (!(options.drift_tolerance >= 0) || !std::isfinite(options.drift_tolerance)) {
    refuse("drift_tolerance must be finite and at least 0");
  }
  std::vector<Force*> forces;
  forces.reserve(system.getNumForces());
  for (int n = 0; n < system.getNumForces(); ++n) forces.push_back(&system.getForce(n));
  SystemSurvey survey{system, options};
  survey.add(forces, {});
  if (survey.reports.empty()) refuse("the System has no NonbondedForce or CustomNonbondedForce");
  for (const auto& [force, is_taken] : survey.is_taken)
    is_taken ? replace(*force, options) : restore(*force);
  return survey.reports;
}

ContextReport describe(OpenMM::Context& context) {
  ContextSurvey survey;
  survey.add(context, {});
  if (!survey.has_replacements)
    refuse("this Context was not made from a System that replace_nonbonded has changed");
  return survey.report;
}

}  // namespace nbtwin::openmm
