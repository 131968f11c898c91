// Decides which of some forces nbtwin computes, and says why it leaves the others.
#pragma once

#include <list>

#include "custom/force.hpp"
#include "standard/force.hpp"

namespace nbtwin::openmm {

struct Verdict {
  bool is_taken = false;
  std::string detail;      ///< How it is computed, or why it is left.
  bool is_costly = false;  ///< Whether OpenMM will keep a pair list and a kernel for all particles.
};

/// A NonbondedForce or a CustomNonbondedForce.
struct Candidate {
  const OpenMM::Force* force;
  Options options;
};

/// Forces that OpenMM evaluates together: a System's own, or those inside one of its forces.
struct Takeover {
  /// Refuses a NonbondedForce that nbtwin cannot keep.
  Takeover(const OpenMM::System& system, const std::vector<Candidate>& candidates);

  [[nodiscard]] Parts parts() const;
  /// For `updateParametersInContext`.
  void update(const OpenMM::System& system, const OpenMM::Force& force);

  template <class Own>
  struct Taken {
    template <class Force>
    Taken(const OpenMM::Force& users, const OpenMM::System& system, const Force& force,
          const Options& options)
        : given(&users), own(system, force, options) {}

    const OpenMM::Force* given;
    Own own;
  };
  std::list<Taken<StandardForce>> standard;
  std::list<Taken<CustomForce>> custom;  ///< With the LJ of some of those; see varying_lj.hpp.
  std::map<const OpenMM::Force*, Verdict> verdicts;

 private:
  void add(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
           const Options& options);
};

/// For a force that stays with OpenMM.
[[nodiscard]] Verdict left(const OpenMM::Force& force, const std::string& reason);

/// Has a value for OpenMM's other nonbonded forces, which nbtwin never takes.
[[nodiscard]] std::optional<Verdict> verdict_on_other(const OpenMM::Force& force);

}  // namespace nbtwin::openmm
