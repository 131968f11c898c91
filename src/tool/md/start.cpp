#include "tool/md/start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "tool/md/random.hpp"

namespace nbtwin::dynamics {
namespace {

/// The share by which a water's distances in the file may miss those of the topology.
constexpr double max_distortion = 0.5;

WaterModel make_model(const gromacs::Settle& water, double mass_o, double mass_h, double dt) {
  const double h_share = mass_h / (mass_o + 2 * mass_h);
  const double rc = water.d_hh / 2;
  const double height = std::sqrt(water.d_oh * water.d_oh - rc * rc);
  const auto f = [](double value) { return static_cast<float>(value); };
  return {.mass_o = f(mass_o),
          .mass_h = f(mass_h),
          .dt_over_mass_o = f(dt / mass_o),
          .dt_over_mass_h = f(dt / mass_h),
          .h_share = f(h_share),
          .h_over_o = f(mass_h / mass_o),
          .ra = f(2 * h_share * height),
          .rb = f((1 - 2 * h_share) * height),
          .rc = f(rc)};
}

/// Keeps the centre of mass, the plane and the bisector of the water in the file.
void set_rigid_positions(WaterTile& tile, int lane, const gromacs::Settle& water,
                         const gromacs::Frame& frame, const Cell<double>& wrapping) {
  const std::vector<Vec3>& positions = frame.positions;
  const Cell<double> cell = to_cell(frame.box);
  const Double3 oxygen = to_double3(positions[water.oxygen]);
  const Double3 centre = 0.5 * Double3{cell.a.x, cell.b.y, cell.c.z};
  const auto bond = [&](int k) {
    return cell.wrap(to_double3(positions[water.oxygen + k]) - oxygen + centre) - centre;
  };
  const Double3 b = bond(1), c = bond(2);
  const auto is_near = [](Double3 r, double d) {
    return std::abs(length(r) / d - 1) < max_distortion;
  };
  if (!(is_near(b, water.d_oh) && is_near(c, water.d_oh) && is_near(b - c, water.d_hh) &&
        length(cross(b, c)) > 1e-3 * water.d_oh * water.d_oh)) {
    throw Error(
        ErrorKind::input,
        fmt::format("the water at atom {} is far from the shape in [ settles ]: O-H is "
                    "{:.3f} and {:.3f} nm for {}, and H-H is {:.3f} nm for {}",
                    water.oxygen + 1, length(b), length(c), water.d_oh, length(b - c), water.d_hh));
  }
  const WaterModel& model = tile.model;
  const Double3 down = unit(b + c);
  const Double3 across = double{model.rc} * unit(cross(cross(b, c), down));
  const Double3 midpoint = (double{model.ra} + model.rb) * down;
  const Double3 centre_of_mass = oxygen + double{model.h_share} * (b + c);
  tile.position.set(lane, narrow(wrapping.wrap(centre_of_mass - double{model.ra} * down)));
  tile.to_h1.set(lane, narrow(midpoint - across));
  tile.to_h2.set(lane, narrow(midpoint + across));
}

Bodies place_bodies(const gromacs::Input& input, double dt) {
  const Cell<double> cell = wrapping_cell(input);
  Bodies bodies{.atom_count = input.masses.size(), .dt = static_cast<float>(dt)};
  std::vector<bool> is_bound = site_flags(input);
  std::map<std::tuple<double, double, double, double>, std::vector<WaterTile>> by_model;
  for (const gromacs::Settle& water : input.settles) {
    const double mass_o = input.masses[water.oxygen], mass_h = input.masses[water.oxygen + 1];
    std::vector<WaterTile>& tiles = by_model[{mass_o, mass_h, water.d_oh, water.d_hh}];
    const int lane = append(tiles, water.oxygen);
    if (lane == 0) tiles.back().model = make_model(water, mass_o, mass_h, dt);
    set_rigid_positions(tiles.back(), lane, water, input.frame, cell);
    for (int k = 0; k < WaterTile::atoms; ++k) is_bound[water.oxygen + k] = true;
  }
  for (const auto& [model, tiles] : by_model) {
    bodies.waters.insert(bodies.waters.end(), tiles.begin(), tiles.end());
  }
  for (std::size_t atom = 0; atom < bodies.atom_count; ++atom) {
    if (is_bound[atom]) continue;
    const int lane = append(bodies.atoms, static_cast<std::int32_t>(atom));
    AtomTile& tile = bodies.atoms.back();
    tile.position.set(lane, narrow(cell.wrap(to_double3(input.frame.positions[atom]))));
    tile.masses[lane] = static_cast<float>(input.masses[atom]);
    tile.dt_over_mass[lane] = static_cast<float>(dt / input.masses[atom]);
  }
  return bodies;
}

/// Replaces each atom's velocity by `change(atom, mass, velocity)`.
template <class Change>
void change_velocities(Bodies& bodies, const Change& change) {
  for_each_body(bodies, [&](auto& tile, int lane) {
    for (int k = 0; k < tile.atoms; ++k) {
      const Double3 v = widen(tile.velocity[k][lane]);
      tile.velocity[k].set(lane, narrow(change(tile.atom[lane] + k, tile.mass(lane, k), v)));
    }
  });
}

/// The velocities are those of the step that led here, so SETTLE runs backwards.
void constrain_velocities(Bodies& bodies) {
  for (WaterTile& tile : bodies.waters) {
    for (int lane = 0, used = occupied(tile); lane < used; ++lane) {
      auto& [o, h1, h2] = tile.velocity;
      const Triple v = settle(tile.model, tile.to_h1[lane], tile.to_h2[lane],
                              {o[lane], h1[lane], h2[lane]}, -bodies.dt);
      if (!std::isfinite(dot(v.o, v.o))) {
        throw Unstable(fmt::format("the water at atom {} starts too fast for a time step of {} ps",
                                   tile.atom[lane] + 1, bodies.dt));
      }
      o.set(lane, v.o);
      h1.set(lane, v.h1);
      h2.set(lane, v.h2);
    }
  }
}

void generate_velocities(Bodies& bodies, const Plan& plan, std::int64_t freedoms) {
  const double kt = boltzmann * plan.start_temperature.value_or(0);
  Random random(plan.start_seed, Random::Use::velocities);
  Double3 momentum;
  double total_mass = 0;
  std::size_t atoms = 0;
  change_velocities(bodies, [&](int, double mass, Double3) {
    const Double3 v = std::sqrt(kt / mass) * random.normal3();
    momentum = momentum + mass * v;
    total_mass += mass;
    ++atoms;
    return v;
  });
  change_velocities(bodies, [&](int, double, Double3 v) { return v - 1 / total_mass * momentum; });
  constrain_velocities(bodies);

  double twice_kinetic = 0;
  change_velocities(bodies, [&](int, double mass, Double3 v) {
    twice_kinetic += mass * dot(v, v);
    return v;
  });
  // One atom has no motion but that of its centre of mass.
  const bool can_move = twice_kinetic > 0 && atoms > 1;
  const double factor =
      can_move ? std::sqrt(static_cast<double>(freedoms) * kt / twice_kinetic) : 0;
  change_velocities(bodies, [&](int, double, Double3 v) { return factor * v; });
}

}  // namespace

Cell<double> to_cell(const Box& box) {
  const Cell<double> cell{to_double3(box.vectors[0]), to_double3(box.vectors[1]),
                          to_double3(box.vectors[2])};
  if (box != Box{} && !(cell.a.x > 0 && cell.b.y > 0 && cell.c.z > 0)) {
    throw Error(ErrorKind::input,
                "the .gro has no periodic box: its last line needs three positive lengths");
  }
  return cell;
}

Cell<double> wrapping_cell(const gromacs::Input& input) {
  Cell<double> cell = to_cell(input.frame.box);
  const CoulombSettings& coulomb = input.settings.coulomb;
  if (coulomb.method != CoulombMethod::pme) return cell;
  if (coulomb.pme.epsilon_surface != 0) return {};
  if (coulomb.pme.slab) cell.c = {};
  return cell;
}

std::int64_t degrees_of_freedom(const gromacs::Input& input, const Plan& plan) {
  const std::vector<bool> is_site = site_flags(input);
  const std::int64_t bound =
      plan.motion == Motion::md ? std::ssize(input.settles) + std::ranges::count(is_site, true) : 0;
  return 3 * (std::ssize(input.masses) - bound - (plan.com_interval > 0 ? 1 : 0));
}

Bodies start_md(const gromacs::Input& input, const Plan& plan) {
  if (!input.site_constructions.empty()) throw std::invalid_argument("md needs `enable_sites`");
  Bodies bodies = place_bodies(input, plan.dt);
  if (plan.start_temperature) {
    generate_velocities(bodies, plan, degrees_of_freedom(input, plan));
  } else if (!input.frame.velocities.empty()) {
    change_velocities(bodies, [&](int atom, double, Double3) {
      return to_double3(input.frame.velocities[atom]);
    });
  }
  constrain_velocities(bodies);
  return bodies;
}

Bodies start_bodies(const gromacs::Input& input, const Plan& plan) {
  Bodies all{.dt = static_cast<float>(plan.dt), .replicas = plan.replicas};
  if (!plan.lambdas.empty()) all.other_states = input.settings.free_energy.other_states.size();
  Plan own = plan;
  for (std::size_t k = 0; k < plan.replicas; ++k) {
    own.start_seed = seed_of(k, plan.start_seed);
    Bodies one = plan.motion == Motion::md ? start_md(input, own) : start_tethers(input, own);
    for_each_body(one, [&](auto& tile, int lane) {
      tile.atom[lane] += static_cast<std::int32_t>(all.atom_count);
    });
    all.waters.insert(all.waters.end(), one.waters.begin(), one.waters.end());
    all.atoms.insert(all.atoms.end(), one.atoms.begin(), one.atoms.end());
    all.tethers.insert(all.tethers.end(), one.tethers.begin(), one.tethers.end());
    all.atom_count += one.atom_count;
  }
  return all;
}

}  // namespace nbtwin::dynamics
