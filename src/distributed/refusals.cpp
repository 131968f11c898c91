#include "distributed/refusals.hpp"

#include "distributed/group.hpp"
#include "plan/box.hpp"

namespace nbtwin::mpi {
namespace {

void lacks(bool asked, const char* feature) {
  if (asked) refuse("the distributed engine does not support {}", feature);
}

}  // namespace

void refuse_undistributed(const Settings& settings) {
  const bool pme = settings.coulomb.method == CoulombMethod::pme;
  lacks(settings.backend == BackendKind::reference, "the reference backend");
  lacks(settings.exact, "exact mode");
  lacks(settings.tune, "tuning; give it the settings that a single engine has tuned");
  lacks(settings.lj.method == LjMethod::pme, "LJ-PME");
  lacks(pme && settings.coulomb.pme.slab, "the slab correction");
  lacks(pme && settings.coulomb.pme.epsilon_surface != 0, "a surface permittivity");
  lacks(settings.debug.check_every > 0, "checks against the twin (NBTWIN_CHECK_EVERY)");
  lacks(!settings.debug.capture.empty(), "captures (NBTWIN_CAPTURE)");
}

void refuse_undistributed(const System& system) {
  lacks(!system.perturbed_atoms.empty() || !system.perturbed_pairs.empty(),
        "free-energy perturbation");
  lacks(!system.buckingham_table.empty() || !system.pair_tables.empty(), "Buckingham or tables");
  lacks(!system.sites.empty(), "the construction of virtual sites");
}

Box distributed_box(const Box& box, double cutoff) {
  const UprightBox u = checked_upright(box);
  lacks(u.open != 0, "a system with no periodic box, or with an open direction");
  if (u.turn.is_turned || u.is_rebased)
    refuse("the distributed engine needs a along x and b in the xy plane, and short box vectors");
  if (!has_room_for(box_of(u), cutoff)) {
    refuse(
        "the cut-off, {:.9g} nm, is more than half of the box, or nearly the distance between two "
        "of its faces; only a single engine takes so small a box",
        cutoff);
  }
  return box_of(u);
}

void refuse_undistributed(const Outputs& outputs) {
  lacks(outputs.terms != Terms::all, "the short-range or mesh terms alone");
  lacks(outputs.potentials.data != nullptr, "per-atom potentials");
  lacks(outputs.fields.data != nullptr, "per-atom fields");
  lacks(outputs.atom_energies.data != nullptr, "per-atom energies");
  lacks(outputs.atom_virials.data != nullptr, "per-atom virials");
  lacks(outputs.group_energies != nullptr, "energy groups");
  lacks(outputs.dv_dlambda != nullptr || outputs.other_energies != nullptr,
        "free-energy perturbation");
}

void fit_threads_to_mpi(Settings& settings) {
  if (allows_other_threads()) return;
  if (settings.threads > 1) {
    refuse(
        "threads is {}, but MPI was started for one thread; start it by MPI_Init_thread with "
        "MPI_THREAD_FUNNELED",
        settings.threads);
  }
  settings.threads = 1;
}

}  // namespace nbtwin::mpi
