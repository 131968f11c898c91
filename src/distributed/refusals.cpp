#include "distributed/refusals.hpp"

#include "distributed/enclosure.hpp"
#include "distributed/group.hpp"
#include "plan/box.hpp"

namespace nbtwin::mpi {
namespace {

void lacks(bool asked, const char* feature) {
  if (asked) refuse("the distributed engine does not support {}", feature);
}

template <class View>
void check_array(const View& view, std::size_t atoms, std::string_view what, bool is_needed) {
  if (!is_needed && view.data == nullptr && view.count == 0) return;
  if (view.count != atoms) {
    refuse("the {} are for {} atoms, but the rank owns {}", what, view.count, atoms);
  }
  if (view.data == nullptr && atoms > 0) refuse("the {} are a null pointer", what);
  if constexpr (requires { view.stride; }) {
    if (view.stride < 3) refuse("the {} have a stride of {}, below 3", what, view.stride);
  }
}

}  // namespace

const char* undivided_feature(const Settings& settings) {
  if (settings.backend == BackendKind::reference) return "the reference backend";
  if (settings.exact) return "exact mode";
  if (settings.lj.method == LjMethod::pme) return "LJ-PME";
  if (settings.debug.check_every > 0) return "checks against the twin (NBTWIN_CHECK_EVERY)";
  return settings.debug.capture.empty() ? nullptr : "captures (NBTWIN_CAPTURE)";
}

const char* undivided_feature(const Outputs& outputs) {
  const bool has_none = outputs.potentials.data == nullptr && outputs.fields.data == nullptr &&
                        outputs.atom_energies.data == nullptr &&
                        outputs.atom_virials.data == nullptr;
  return has_none ? nullptr : "per-atom values";
}

const char* undivided_feature(const Box& box, const Settings& settings) {
  const double wide = 4 * longest_cutoff(settings);
  const std::optional<Box> periodic = closed(box, {wide, wide, wide}, settings);
  if (!periodic) return "an open direction with PME, a dispersion correction or a tilt";
  const UprightBox u = checked_upright(*periodic);
  if (u.turn.is_turned || u.is_rebased) return "a box that is turned or strongly skewed";
  return has_room_for(box_of(u), longest_cutoff(settings))
             ? nullptr
             : "a cut-off of more than half of the box";
}

void refuse_undistributed(const System& system) {
  lacks(!system.perturbed_atoms.empty() || !system.perturbed_pairs.empty(),
        "free-energy perturbation");
  lacks(!system.sites.empty(), "the construction of virtual sites");
}

void refuse_undistributed(const Outputs& outputs) {
  lacks(outputs.group_energies != nullptr, "energy groups");
  lacks(outputs.dv_dlambda != nullptr || outputs.other_energies != nullptr,
        "free-energy perturbation");
}

void check_arrays(const Step& step, std::size_t atoms) {
  const Outputs& out = step.outputs;
  check_array(step.positions, atoms, "positions", true);
  check_array(out.forces, atoms, "forces", false);
  check_array(out.potentials, atoms, "potentials", false);
  check_array(out.fields, atoms, "fields", false);
  check_array(out.atom_energies, atoms, "atoms' energies", false);
  check_array(out.atom_virials, atoms, "atoms' virials", false);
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
