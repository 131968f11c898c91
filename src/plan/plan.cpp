#include "plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "nbtwin/error.hpp"
#include "plan/list_plan.hpp"
#include "plan/pme_grid.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

Triangular<float> to_float(const Triangular<double>& m) {
  const auto f = [](double value) { return static_cast<float>(value); };
  return {f(m.ax), f(m.bx), f(m.by), f(m.cx), f(m.cy), f(m.cz)};
}

/// Exact sums then have room for 2^16 kJ/mol an atom.
TallyRounding tally_rounding(const Settings& settings, int atoms) {
  int exponent = 0;
  std::frexp(atoms + 256.0, &exponent);
  return {settings.exact ? std::ldexp(1.5, exponent + 16) : 0};
}

Resolution resolution_in(const Plan& plan, double extent, const Int3& slices) {
  // Rounding moves an atom at x by about 2^-24 x. Measured on water, the relative RMS force error
  // is then this times the RMS of x over the distance to the nearest partner.
  constexpr double error_per_coarseness = 1.5e-7;
  // A mesh at the default spacing has an error of 3e-4 itself.
  const double most_error = plan.has_mesh() ? 3e-4 : 1e-4;
  const double contact = std::min(0.2, 0.2 * plan.settings.coulomb.cutoff);
  // A mesh gives the same forces only if the atoms move by whole grid cells.
  const Int3 steps = plan.has_mesh() ? plan.mesh.view.size : slices;
  return {extent > 320 * contact, plan.keeps_origin ? Int3{1, 1, 1} : steps,
          static_cast<float>(contact * contact),
          static_cast<float>(most_error / error_per_coarseness)};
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
  const double entries =
      std::min(expected_entries(settings.coulomb.cutoff + settings.list.outer_buffer, density),
               0.5 * (is_open ? 1 : image_count) * atoms);
  const auto perturbed = static_cast<double>(topology->perturbed_atoms.size());
  plan->expected_list_chunks =
      static_cast<std::uint64_t>((1.02 * atoms / cluster_size + 8) * (entries / chunk_size + 2) +
                                 perturbed * (entries / chunk_size + 16));
  plan->tally_rounding = tally_rounding(settings, atoms);
  plan->settings = settings;
  plan->topology = std::move(topology);
  return plan;
}

Geometry make_geometry(const Plan& plan, const Box& box, Terms terms) {
  const auto& [a, b, c] = box.vectors;
  Geometry geometry{};
  geometry.box = matrix_of(box);
  geometry.inverse = invert(geometry.box);
  const Triangular<double>& inverse = geometry.inverse;
  const Double3 inverse_width{std::sqrt(norm2(Double3{inverse.ax, inverse.bx, inverse.cx})),
                              std::sqrt(norm2(Double3{0, inverse.by, inverse.cy})), inverse.cz};
  const double width = 1 / std::max({inverse_width.x, inverse_width.y, inverse_width.z});
  const ShortestBasis<double> shortest = shortest_basis(box);
  geometry.lattice = {to_float(geometry.box),
                      to_float(inverse),
                      static_cast<float>(width * width / 4),
                      {shortest.a.as<float>(), shortest.b.as<float>(), shortest.c.as<float>()}};
  geometry.inverse_width = inverse_width.as<float>();

  const double cutoff = plan.settings.coulomb.cutoff;
  const double extent =
      std::max({a[0] + std::abs(b[0]) + std::abs(c[0]), b[1] + std::abs(c[1]), c[2]});
  const double rounding = 1e-6 * extent + 1e-5 * cutoff;
  geometry.rounding = static_cast<float>(rounding);
  // Below the least width, every partner is in the box or in one of its 26 neighbours.
  const auto radius = [&](double buffer) {
    return static_cast<float>(std::min(cutoff + std::max(buffer, 2 * rounding), 0.98 * width));
  };
  geometry.outer_radius = radius(plan.settings.list.outer_buffer);
  geometry.inner_radius = radius(plan.settings.list.inner_buffer);
  const double thickness = std::min(cutoff, 1.0) / 2;
  const auto slices = [&](int axis) {
    return static_cast<int>(
        std::clamp<double>(1 / (thickness * inverse_width[axis]), 1, most_slices));
  };
  geometry.slices = {slices(0), slices(1), slices(2)};
  geometry.resolution = resolution_in(plan, extent, geometry.slices);

  geometry.aging = terms != Terms::mesh ? 1 : 0;
  return geometry;
}

}  // namespace nbtwin
