#pragma once

#include <array>
#include <vector>

#include "engine/topology.hpp"
#include "extras/pair_jobs.hpp"
#include "extras/site_table.hpp"

namespace nbtwin::extras {

/// What the jobs need of a system beside its `Topology`.
struct Tables {
  /// `topology` has its charges and types so far, which `type_number` gives for the system's.
  Tables(const System& system, const Settings& settings, const Topology& topology,
         const std::vector<std::int32_t>& type_number);

  // With perturbed atoms; see `AtomStates`.
  std::array<std::vector<float>, state_count> charge;
  std::array<std::vector<std::int32_t>, state_count> type;
  std::vector<std::uint8_t> perturbed;
  bool charges_differ = false, roots_differ = false;
  DispersionTail dispersion_b;

  // With LJ-PME.
  std::vector<float> root_c6;
  std::array<double, state_count> c6_sum{};  ///< Of each atom with itself.

  std::vector<NamedPair> pairs;
  int own_pairs = 0;  ///< The first so many are beyond the pair kernel's launch.
  std::vector<std::uint8_t> group;
  SiteTable sites;
};

}  // namespace nbtwin::extras
