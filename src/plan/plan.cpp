#include "plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "layout/geometry_setup.hpp"
#include "plan/list_plan.hpp"
#include "plan/pme_grid.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

/// Exact sums then have room for 2^16 kJ/mol an atom.
TallyRounding tally_rounding(const Settings& settings, int atoms) {
  int exponent = 0;
  std::frexp(atoms + 256.0, &exponent);
  return {settings.exact ? std::ldexp(1.5, exponent + 16) : 0};
}

/// How many images of an atom the lists may hold. Throws if the box is too small.
double images_in_reach(const Box& box, int atoms, double cutoff, double radius) {
  if (box == Box{}) return 1;
  const Double3 inverse_width = inverse_widths(invert(matrix_of(box)));
  if (neighbours_suffice(1 / largest(inverse_width), cutoff)) return image_count;
  Images images;
  if (!choose_images(matrix_of(box), inverse_width, radius, atoms, images))
    refuse("{}", describe_box_flaw(Flaw::box_small));
  return std::ldexp(1.0, static_cast<int>(images.bits()));
}

}  // namespace

std::shared_ptr<const Plan> make_plan(std::shared_ptr<const Topology> topology, Settings settings,
                                      const Box& box) {
  auto plan = std::make_shared<Plan>();
  const int atoms = topology->atom_count();
  const bool is_open = box == Box{};
  const double density = is_open ? liquid_density : std::max(atoms, 1) / box.volume();
  if (needs_grid(settings)) {
    PmeSettings& pme = settings.coulomb.pme;
    pme.grid = GridFollower(settings).grid_for(box);
    if (topology->largest_charge > 0 || !topology->dispersion_sources.empty()) {
      plan->mesh = make_mesh_plan(*topology, pme);
    }
    if (settings.exact && plan->has_mesh() && !plan->mesh.view.has_shared_fft()) {
      throw Error(ErrorKind::input,
                  fmt::format("exact mode needs PME grid edges of at most {} points with no prime "
                              "factor above 13, but the grid is {}",
                              max_fft_size, fmt::join(pme.grid, " x ")));
    }
  }
  settings.list = choose_buffers(*topology, settings, density);
  plan->pairs = make_pair_plan(settings, topology->vdw.parameters);
  plan->list_policy = make_list_policy(*topology, settings);
  const double cutoff = longest_cutoff(settings);
  const double buffer = settings.list.outer_buffer;
  const double most = 0.5 * images_in_reach(box, atoms, cutoff, cutoff + buffer) * atoms;
  const ExpectedRuns runs =
      expected_runs(settings.coulomb.cutoff, cutoff, buffer, density, topology->vdw_share);
  const double entries = std::min(runs.with_vdw + runs.charged + runs.far, most);
  const double partners = std::min(expected_entries(cutoff + buffer, density), most);
  const double clusters = 1.02 * atoms / cluster_size + std::min(8.0, 1 + atoms / 64.0);
  const auto perturbed = static_cast<double>(topology->perturbed_atoms.size());
  plan->expected_list_chunks =
      static_cast<std::uint64_t>(clusters * (entries / chunk_size + (runs.far > 0 ? 3 : 2)) +
                                 perturbed * (partners / chunk_size + 16));
  plan->tally_rounding = tally_rounding(settings, atoms);
  plan->settings = settings;
  plan->topology = std::move(topology);
  return plan;
}

StepConstants step_constants(const Plan& plan) {
  const Topology& t = *plan.topology;
  const CoulombSettings& coulomb = plan.settings.coulomb;
  return {.atoms = t.atom_count(),
          .box_rules = box_rules(plan.settings),
          .cutoff = longest_cutoff(plan.settings),
          .shortfall = longest_cutoff(plan.settings) - coulomb.cutoff,
          .inner_buffer = plan.settings.list.inner_buffer,
          .outer_buffer = plan.settings.list.outer_buffer,
          .grid = plan.has_mesh() ? plan.mesh.view.size : Int3{},
          .keeps_origin = plan.keeps_origin,
          .charge_split = plan.pairs.split,
          .lj_beta = plan.pairs.pair.vdw.beta,
          .coulomb_self = plan.pairs.self_factor,
          .lj_self = MeshDispersion::self_factor(plan.pairs.pair.vdw),
          .epsilon_r = coulomb.epsilon_r,
          .epsilon_surface = coulomb.pme.epsilon_surface,
          .dispersion_scale = t.dispersion_scale,
          .slab = coulomb.pme.slab,
          .gromacs_background_virial = coulomb.pme.gromacs_background_virial,
          .has_charge_mesh = plan.has_charge_mesh(),
          .has_dispersion_mesh = plan.has_dispersion_mesh(),
          .charges_vary = t.charge_limit > 0,
          .is_perturbed = t.is_perturbed,
          .charges_differ = t.charges_differ,
          .roots_differ = t.roots_differ,
          .in_state = {t.in_state[0], t.in_state[1]}};
}

Geometry make_geometry(const Plan& plan, const Box& box) {
  return make_geometry(step_constants(plan), {.box = matrix_of(box)});
}

}  // namespace nbtwin
