// What all files of the plug-in share. docs/architecture.md has its plan.
#pragma once

#include <openmm/OpenMMException.h>

#include <map>
#include <string>
#include <vector>

#include "forms/forms.hpp"
#include "nbtwin/nbtwin.hpp"

namespace nbtwin::openmm {

/// Those of `replace_nonbonded`.
struct Options {
  bool tune = false;
  double drift_tolerance = 0;
};

/// A Context's global parameters.
using Globals = std::map<std::string, double>;

/// One evaluation that OpenMM asks for.
struct Request {
  bool forces, energy;
  unsigned groups;  ///< A bit for each force group.
};

inline constexpr unsigned all_groups = ~0U;

using forms::endless_cutoff;  // For OpenMM's `NoCutoff`.

/// OpenMM's callers expect its own exception.
[[noreturn]] inline void refuse(const std::string& message) {
  throw OpenMM::OpenMMException("nbtwin: " + message);
}

template <class Force>
[[nodiscard]] Globals default_globals(const Force& force) {
  Globals globals;
  for (int n = 0; n < force.getNumGlobalParameters(); ++n) {
    globals[force.getGlobalParameterName(n)] = force.getGlobalParameterDefaultValue(n);
  }
  return globals;
}

/// Takes the present values, and returns whether any has changed.
inline bool follow_globals(Globals& own, const Globals& present) {
  bool has_changed = false;
  for (auto& [name, value] : own) {
    const double now = present.at(name);
    has_changed = has_changed || now != value;
    value = now;
  }
  return has_changed;
}

}  // namespace nbtwin::openmm
