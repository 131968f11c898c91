// LAMMPS's classes, and the plug-in's ways of speaking through them.
#pragma once

#include <angle.h>
#include <atom.h>
#include <bond.h>
#include <comm.h>
#include <domain.h>
#include <error.h>
#include <force.h>
#include <input.h>
#include <kspace.h>
#include <lammps.h>
#include <neighbor.h>
#include <pair.h>
#include <update.h>
#include <variable.h>

#include <string>
#include <vector>

#include "nbtwin/error.hpp"

namespace nbtwin::lammps {

using Lammps = LAMMPS_NS::LAMMPS;

/// The launcher knows the kind of an error by these starts of its message.
inline constexpr const char* input_error_start = "nbtwin: ";
inline constexpr const char* device_error_start = "nbtwin's device: ";

/// All ranks must call it, unless it is inside `mpi::Engine::together`.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(ErrorKind::input, cause); }

[[noreturn]] inline void lacks(const std::string& feature) {
  refuse(feature +
         " is not supported. For LAMMPS's own styles, put `suffix off` before pair_style and "
         "kspace_style");
}

/// Turns an error that all ranks have into LAMMPS's own.
template <class Work>
void guarded(Lammps& lmp, const Work& work) try {
  work();
} catch (const Error& error) {
  const char* start = error.kind() == ErrorKind::device ? device_error_start : input_error_start;
  lmp.error->all(FLERR, LAMMPS_NS::Error::NOLASTLINE, start + std::string(error.what()));
}

/// One line on the screen and in the log.
inline void say(Lammps& lmp, const std::string& text) {
  if (lmp.comm->me == 0) LAMMPS_NS::utils::logmesg(&lmp, "nbtwin: " + text + "\n");
}

/// Sets each flag that any rank has set.
inline void unite(const Lammps& lmp, std::vector<int>& flags) {
  MPI_Allreduce(MPI_IN_PLACE, flags.data(), static_cast<int>(flags.size()), MPI_INT, MPI_MAX,
                lmp.world);
}

/// The same bits on all ranks, which must choose alike.
inline double sum_over_ranks(const Lammps& lmp, double own) {
  double sum = 0;
  MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, lmp.world);
  MPI_Bcast(&sum, 1, MPI_DOUBLE, 0, lmp.world);
  return sum;
}

/// A single number that the present pair style offers.
template <class T>
T pair_value(const Lammps& lmp, const std::string& name) {
  int dimensions = 0;
  const void* value = lmp.force->pair->extract(name.c_str(), dimensions);
  if (value == nullptr || dimensions != 0) lacks("a pair style with no single " + name);
  return *static_cast<const T*>(value);
}

}  // namespace nbtwin::lammps
