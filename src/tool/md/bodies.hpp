#pragma once

#include <cstdint>
#include <vector>

#include "tool/md/coupling.hpp"
#include "tool/md/settle.hpp"

// The things that move, and what one step does to each. They are stored in tiles: a warp on the
// GPU, a vectorised loop on the CPU. Every kind of tile has the same members, which act on a lane.
namespace nbtwin::dynamics {

inline constexpr int lanes = 32;

/// An element of the position and force arrays that the engine sees. It moves in one instruction.
struct alignas(16) Padded {
  float x, y, z, unused;
};

NBTWIN_TWINNED Padded pad(Float3 r) { return {r.x, r.y, r.z, 0}; }
NBTWIN_TWINNED Float3 unpad(Padded r) { return {r.x, r.y, r.z}; }

/// A vector for each lane.
struct Column {
  float x[lanes]{};
  float y[lanes]{};
  float z[lanes]{};

  NBTWIN_TWINNED Float3 operator[](int lane) const { return {x[lane], y[lane], z[lane]}; }
  NBTWIN_TWINNED void set(int lane, Float3 value) {
    x[lane] = value.x;
    y[lane] = value.y;
    z[lane] = value.z;
  }
};

/// Rigid waters of one model. The hydrogens are kept relative to the oxygen: a float position far
/// from the origin is too coarse to hold a bond length, and correcting for that would heat them.
struct alignas(128) WaterTile {
  static constexpr int atoms = 3;

  std::int32_t atom[lanes];  ///< The body's first; `no_atom` in the empty lanes at the end.
  Column position, to_h1, to_h2;
  Column velocity[atoms];
  WaterModel model;

  /// Takes the velocities from t - dt/2 to t + dt/2, and the positions from t to t + dt.
  NBTWIN_TWINNED void leap(int lane, const Float3* force, float dt) {
    const Float3 r = position[lane], b = to_h1[lane], c = to_h2[lane];
    const Triple kicked{velocity[0][lane] + model.dt_over_mass_o * force[0],
                        velocity[1][lane] + model.dt_over_mass_h * force[1],
                        velocity[2][lane] + model.dt_over_mass_h * force[2]};
    const Triple v = settle(model, b, c, kicked, dt);
    velocity[0].set(lane, v.o);
    velocity[1].set(lane, v.h1);
    velocity[2].set(lane, v.h2);
    position.set(lane, r + dt * v.o);
    to_h1.set(lane, b + dt * (v.h1 - v.o));
    to_h2.set(lane, c + dt * (v.h2 - v.o));
  }
  /// The position of the body's atom `k`.
  [[nodiscard]] NBTWIN_TWINNED Float3 place(int lane, int k) const {
    return k == 0 ? position[lane] : position[lane] + (k == 1 ? to_h1 : to_h2)[lane];
  }
  [[nodiscard]] NBTWIN_TWINNED float mass(int /*lane*/, int k) const {
    return k == 0 ? model.mass_o : model.mass_h;
  }
};

/// Atoms that are bound to nothing.
struct alignas(128) AtomTile {
  static constexpr int atoms = 1;

  std::int32_t atom[lanes];
  Column position;
  Column velocity[atoms];
  float masses[lanes];
  float dt_over_mass[lanes];

  NBTWIN_TWINNED void leap(int lane, const Float3* force, float dt) {
    const Float3 r = position[lane];
    const Float3 v = velocity[0][lane] + dt_over_mass[lane] * force[0];
    velocity[0].set(lane, v);
    position.set(lane, r + dt * v);
  }
  [[nodiscard]] NBTWIN_TWINNED Float3 place(int lane, int /*k*/) const { return position[lane]; }
  [[nodiscard]] NBTWIN_TWINNED float mass(int lane, int /*k*/) const { return masses[lane]; }
};

/// Atoms that ignore their forces, and swing about fixed sites in a fast and a slow harmonic mode.
struct alignas(128) TetherTile {
  static constexpr int atoms = 1;

  std::int32_t atom[lanes];
  Column position;  ///< Of the site.
  Column fast, slow;
  Column velocity[atoms];  ///< Of the fast mode.
  Column slow_velocity;
  float masses[lanes];
  float fast_pull[lanes];  ///< omega^2 dt.
  float slow_pull;

  NBTWIN_TWINNED void leap(int lane, const Float3* /*force*/, float dt) {
    const Float3 u = fast[lane], w = slow[lane];
    const Float3 du = velocity[0][lane] - fast_pull[lane] * u;
    const Float3 dw = slow_velocity[lane] - slow_pull * w;
    velocity[0].set(lane, du);
    slow_velocity.set(lane, dw);
    fast.set(lane, u + dt * du);
    slow.set(lane, w + dt * dw);
  }
  [[nodiscard]] NBTWIN_TWINNED Float3 place(int lane, int /*k*/) const {
    return position[lane] + (fast[lane] + slow[lane]);
  }
  [[nodiscard]] NBTWIN_TWINNED float mass(int lane, int /*k*/) const { return masses[lane]; }
};

template <class Tile>
NBTWIN_TWINNED void count(const Tile& tile, int lane, double limit, Tally& tally) {
  for (int k = 0; k < Tile::atoms; ++k) {
    tally.count(tile.atom[lane] + k, tile.mass(lane, k), tile.velocity[k][lane], limit);
  }
}

/// A tile holds bodies of one replica only.
template <class Tile>
[[nodiscard]] NBTWIN_TWINNED int replica_of(const Tile& tile, int atoms_each) {
  return tile.atom[0] / atoms_each;
}

/// The actions on one body besides the step itself.
struct Rescale {
  const Ledger* ledgers;
  int atoms_each;

  template <class Tile>
  NBTWIN_TWINNED void operator()(Tile& tile, int lane) const {
    const Rescaling change = ledgers[replica_of(tile, atoms_each)].rescaling;
    for (Column& v : tile.velocity) v.set(lane, change(v[lane]));
  }
};

struct Wrap {
  Cell<float> cell;
  Padded* positions;

  template <class Tile>
  NBTWIN_TWINNED void operator()(Tile& tile, int lane) const {
    tile.position.set(lane, cell.wrap(tile.position[lane]));
    for (int k = 0; k < Tile::atoms; ++k) positions[tile.atom[lane] + k] = pad(tile.place(lane, k));
  }
};

/// The whole state of the motion. Every atom belongs to one body, but for the sites of
/// `Motion::md`.
struct Bodies {
  std::size_t atom_count = 0;
  float dt = 0;
  std::vector<WaterTile> waters;
  std::vector<AtomTile> atoms;
  std::vector<TetherTile> tethers;
  std::size_t replicas = 1;      ///< The atoms of each follow those of the last.
  std::size_t other_states = 0;  ///< Those whose energies are sampled.

  [[nodiscard]] int atoms_each() const { return static_cast<int>(atom_count / replicas); }
};

/// The number of lanes in use.
template <class Tile>
[[nodiscard]] int occupied(const Tile& tile) {
  int used = lanes;
  while (used > 0 && tile.atom[used - 1] == no_atom) --used;
  return used;
}

template <class Tile>
[[nodiscard]] Tile empty_tile() {
  Tile tile{};
  for (std::int32_t& atom : tile.atom) atom = no_atom;
  return tile;
}

/// Gives the next lane of the last tile, or of a new one, to the body that starts at `atom`.
template <class Tile>
[[nodiscard]] int append(std::vector<Tile>& tiles, std::int32_t atom) {
  if (tiles.empty() || occupied(tiles.back()) == lanes) tiles.push_back(empty_tile<Tile>());
  const int lane = occupied(tiles.back());
  tiles.back().atom[lane] = atom;
  return lane;
}

/// Calls `action(tile, lane)` for every body, in order, on the calling thread.
template <class MaybeConstBodies, class Action>
void for_each_body(MaybeConstBodies& bodies, const Action& action) {
  const auto visit = [&](auto& tiles) {
    for (auto& tile : tiles) {
      for (int lane = 0, used = occupied(tile); lane < used; ++lane) action(tile, lane);
    }
  };
  visit(bodies.waters);
  visit(bodies.atoms);
  visit(bodies.tethers);
}

}  // namespace nbtwin::dynamics
