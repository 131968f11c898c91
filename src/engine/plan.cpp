#include "engine/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "engine/list_plan.hpp"
#include "engine/pme_grid.hpp"
#include "engine/validation.hpp"
#include "nbtwin/error.hpp"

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

}  // namespace

Triangular<double> matrix_of(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  return {a[0], b[0], b[1], c[0], c[1], c[2]};
}

Triangular<double> invert(const Triangular<double>& m) {
  return {1 / m.ax,
          -m.bx / (m.ax * m.by),
          1 / m.by,
          (m.bx * m.cy - m.by * m.cx) / (m.ax * m.by * m.cz),
          -m.cy / (m.by * m.cz),
          1 / m.cz};
}

std::shared_ptr<const Plan> make_plan(std::shared_ptr<const Topology> topology, Settings settings,
                                      const Box& box) {
  auto plan = std::make_shared<Plan>();
  const int atoms = topology->atom_count();
  const bool is_open = box == Box{};
  const double density = is_open ? liquid_density : std::max(atoms, 1) / box.volume();
  if (needs_grid(settings)) {
    PmeSettings& pme = settings.coulomb.pme;
    pme.grid = choose_pme_grid(pme, box);
    if (topology->largest_charge > 0 || settings.lj.method == LjMethod::pme) {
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
  plan->potentials = make_potentials(settings);
  plan->list_policy = make_list_policy(*topology, settings, density);
  const double entries =
      std::min(expected_entries(settings.coulomb.cutoff + settings.list.outer_buffer, density),
               0.5 * (is_open ? 1 : image_count) * atoms);
  plan->expected_list_chunks =
      static_cast<std::uint64_t>((1.02 * atoms / cluster_size + 8) * (entries / chunk_size + 2));
  plan->tally_rounding = tally_rounding(settings, atoms);
  plan->self_factor = -0.5 * CoulombScreening(settings.coulomb).potential(0);
  plan->settings = settings;
  plan->topology = std::move(topology);
  return plan;
}

double background_factor(const Plan& plan, double volume) {
  const double beta = plan.potentials.exclusion.beta;
  return beta > 0 ? -elementary::pi / (2 * volume * beta * beta) : 0;
}

double background_virial(const Plan& plan, double volume) {
  return -1 / (plan.settings.coulomb.pme.gromacs_background_virial ? volume : 2);
}

Frame make_frame(const Plan& plan, const Box& box, Terms terms) {
  using elementary::pi;
  const auto& [a, b, c] = box.vectors;
  Frame frame{};
  frame.box = matrix_of(box);
  frame.inverse = invert(frame.box);
  const Triangular<double>& inverse = frame.inverse;
  const Double3 inverse_width{std::sqrt(norm2(Double3{inverse.ax, inverse.bx, inverse.cx})),
                              std::sqrt(norm2(Double3{0, inverse.by, inverse.cy})), inverse.cz};
  const double width = 1 / std::max({inverse_width.x, inverse_width.y, inverse_width.z});
  frame.lattice = {to_float(frame.box), to_float(inverse), static_cast<float>(width * width / 4)};
  frame.inverse_width = inverse_width.as<float>();

  const double cutoff = plan.settings.coulomb.cutoff;
  const double extent =
      std::max({a[0] + std::abs(b[0]) + std::abs(c[0]), b[1] + std::abs(c[1]), c[2]});
  const double rounding = 1e-6 * extent + 1e-5 * cutoff;
  frame.rounding = static_cast<float>(rounding);
  // Below the least width, every partner is in the box or in one of its 26 neighbours.
  const auto radius = [&](double buffer) {
    return static_cast<float>(std::min(cutoff + std::max(buffer, 2 * rounding), 0.98 * width));
  };
  frame.outer_radius = radius(plan.settings.list.outer_buffer);
  frame.inner_radius = radius(plan.settings.list.inner_buffer);

  const double volume = box.volume();
  const Topology& topology = *plan.topology;
  if (plan.has_charge_mesh()) {
    const double beta2 = plan.potentials.exclusion.beta * plan.potentials.exclusion.beta;
    frame.influence = {frame.lattice.inverse, static_cast<float>(pi * pi / beta2),
                       static_cast<float>(1 / (pi * volume))};
  }
  frame.aging = terms != Terms::mesh ? 1 : 0;
  if (topology.varies()) return frame;
  if (terms != Terms::mesh) {
    frame.self_energy = plan.self_factor * topology.squared_charge;
    frame.dispersion_energy = topology.dispersion.energy(volume);
    frame.uniform_virial = topology.dispersion.virial(volume);
  }
  if (terms != Terms::short_range) {
    frame.background_energy =
        background_factor(plan, volume) * topology.net_charge * topology.net_charge;
    frame.uniform_virial += frame.background_energy * background_virial(plan, volume);
  }
  return frame;
}

}  // namespace nbtwin
