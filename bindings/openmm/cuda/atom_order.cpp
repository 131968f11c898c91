#include "cuda/atom_order.hpp"

#include <openmm/internal/ContextImpl.h>

#include <algorithm>

namespace nbtwin::openmm {
namespace {

/// nbtwin needs no sorting, but a float loses its digits on a molecule that wanders off for a whole
/// run.
constexpr int wrap_interval = 10'000;
/// Of an interaction without code, whose presence makes OpenMM wrap at all.
constexpr double token_cutoff = 0.1;

class StandardLikeness final : public OpenMM::ComputeForceInfo {
 public:
  explicit StandardLikeness(const Model& model) : model_(model) {}

  bool areParticlesIdentical(int i, int j) override {
    return model_.particles[i] == model_.particles[j];
  }
  int getNumParticleGroups() override { return static_cast<int>(model_.exceptions.size()); }
  void getParticlesInGroup(int n, std::vector<int>& atoms) override {
    atoms = {model_.exception_atoms[n].i, model_.exception_atoms[n].j};
  }
  bool areGroupsIdentical(int m, int n) override {
    return model_.exceptions[m] == model_.exceptions[n];
  }

 private:
  const Model& model_;
};

class CustomLikeness final : public OpenMM::ComputeForceInfo {
 public:
  explicit CustomLikeness(const CustomForce& force)
      : kinds_(force.kinds()), exclusions_(*force.part().exclusions) {}

  bool areParticlesIdentical(int i, int j) override {
    return kinds_.of_atom[i] == kinds_.of_atom[j];
  }
  int getNumParticleGroups() override { return static_cast<int>(exclusions_.size()); }
  void getParticlesInGroup(int n, std::vector<int>& atoms) override {
    atoms = {exclusions_[n].first, exclusions_[n].second};
  }

 private:
  const Kinds& kinds_;
  const Exclusions& exclusions_;
};

}  // namespace

AtomOrder::AtomOrder(OpenMM::CudaContext& card, const Takeover& forces) : card_(card) {
  for (const auto& force : forces.standard)
    likenesses_.push_back(new StandardLikeness(force.own.model()));
  for (const auto& force : forces.custom) likenesses_.push_back(new CustomLikeness(force.own));
  for (OpenMM::ComputeForceInfo* likeness : likenesses_) card.addForce(likeness);
  if (std::ranges::all_of(forces.parts(), &Part::periodic)) ask_for_wrapping(forces);
}

/// The forces of one group must agree on their cut-off, so the token takes an empty group.
void AtomOrder::ask_for_wrapping(const Takeover& forces) {
  const OpenMM::System& system = card_.getContextImpl()->getSystem();
  std::array<bool, 32> is_used{};
  for (int n = 0; n < system.getNumForces(); ++n) {
    const auto verdict = forces.verdicts.find(&system.getForce(n));
    if (verdict == forces.verdicts.end() || !verdict->second.is_taken)
      is_used.at(system.getForce(n).getForceGroup()) = true;
  }
  int group = 31;
  while (group >= 0 && is_used.at(group)) --group;
  wraps_ = group >= 0;
  if (wraps_)
    card_.getNonbondedUtilities().addInteraction(true, true, false, token_cutoff, {}, "", group,
                                                 false, true);
}

void AtomOrder::note_new_parameters() {
  for (OpenMM::ComputeForceInfo* likeness : likenesses_) {
    if (card_.invalidateMolecules(likeness)) return;
  }
}

void AtomOrder::pace() {
  if (!wraps_) return;
  if (!is_alone_) is_alone_ = card_.getNonbondedUtilities().getMaxCutoffDistance() <= token_cutoff;
  if (!*is_alone_) return;
  card_.setStepsSinceReorder(0);
  if ((card_.getStepCount() + 1) % wrap_interval == 0) card_.forceReorder();
}

}  // namespace nbtwin::openmm
