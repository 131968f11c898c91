#include "tool/mpi/share.hpp"

#include <cstddef>
#include <cstring>
#include <map>

#include "distributed/atom_ownership.hpp"
#include "distributed/id_map.hpp"

namespace nbtwin::mpi {
namespace {

using dynamics::AtomTile;
using dynamics::Bodies;
using dynamics::lanes;
using dynamics::TetherTile;
using dynamics::WaterTile;

/// A tile is rows of one word for each lane, the first of which has the atoms, and then what its
/// lanes have in common.
template <class Tile>
constexpr std::array<std::size_t, 2> common_bytes{sizeof(Tile), 0};
template <>
constexpr std::array common_bytes<WaterTile>{offsetof(WaterTile, model), sizeof(WaterTile::model)};
template <>
constexpr std::array common_bytes<TetherTile>{offsetof(TetherTile, slow_pull), sizeof(float)};

/// One lane of a tile, on its way.
template <class Tile>
struct Body {
  static constexpr std::size_t word = sizeof(std::int32_t);
  static constexpr std::size_t rows = common_bytes<Tile>[0] / (lanes * word);
  static_assert(offsetof(Tile, atom) == 0 && rows * lanes * word == common_bytes<Tile>[0]);
  using Common = std::array<char, common_bytes<Tile>[1]>;

  std::array<std::int32_t, rows> own;
  Common common;

  static Body of(const Tile& tile, int lane) {
    Body body{};
    const auto* bytes = reinterpret_cast<const char*>(&tile);
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(&body.own[row], bytes + (row * lanes + lane) * word, word);
    }
    std::copy_n(bytes + common_bytes<Tile>[0], body.common.size(), body.common.begin());
    return body;
  }
  void put(Tile& tile, int lane) const {
    auto* bytes = reinterpret_cast<char*>(&tile);
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(bytes + (row * lanes + lane) * word, &own[row], word);
    }
    std::ranges::copy(common, bytes + common_bytes<Tile>[0]);
  }
};

/// `rank_of` takes a body's first atom as it is here, and `place_of` takes its id where it arrives.
template <class Tile>
std::vector<Tile> send_tiles(Group& group, const std::vector<Tile>& tiles,
                             const std::vector<std::int32_t>& ids,
                             const std::function<int(int)>& rank_of,
                             const std::function<int(int)>& place_of) {
  const Mail<Body<Tile>> arrived = group.exchange<Body<Tile>>([&](auto& mail) {
    for (const Tile& tile : tiles) {
      for (int lane = 0, used = occupied(tile); lane < used; ++lane) {
        mail[rank_of(tile.atom[lane])].emplace_back(Body<Tile>::of(tile, lane)).own[0] =
            ids[tile.atom[lane]];
      }
    }
  });
  std::vector<Tile> result;
  group.attempt([&] {
    struct Filling {
      std::size_t tile = 0;
      int used = lanes;
    };
    std::map<typename Body<Tile>::Common, Filling> filling;
    for (const auto& some : arrived) {
      for (Body<Tile> body : some) {
        Filling& last = filling[body.common];
        if (last.used == lanes) {
          last = {result.size(), 0};
          result.push_back(dynamics::empty_tile<Tile>());
        }
        body.own[0] = place_of(body.own[0]);
        body.put(result[last.tile], last.used++);
      }
    }
  });
  return result;
}

Bodies send_bodies(Group& group, const Bodies& bodies, const std::vector<std::int32_t>& ids,
                   const std::function<int(int)>& rank_of,
                   const std::function<int(int)>& place_of) {
  Bodies result{.dt = bodies.dt};
  result.waters = send_tiles(group, bodies.waters, ids, rank_of, place_of);
  result.atoms = send_tiles(group, bodies.atoms, ids, rank_of, place_of);
  result.tethers = send_tiles(group, bodies.tethers, ids, rank_of, place_of);
  for_each_body(result, [&](const auto& tile, int /*lane*/) { result.atom_count += tile.atoms; });
  return result;
}

IdMap index(const std::vector<std::int32_t>& ids) {
  IdMap places(ids.size());
  for (std::int32_t atom = 0; atom < std::ssize(ids); ++atom) places.insert(ids[atom], atom);
  return places;
}

template <class Pair>
void send_pairs(Group& group, std::vector<Pair>& pairs, const IdMap& places,
                const std::vector<int>& owners) {
  const Mail<Pair> arrived = group.exchange<Pair>([&](auto& mail) {
    for (const Pair& pair : std::exchange(pairs, {})) mail[owners[places[pair.i]]].push_back(pair);
  });
  group.attempt([&] {
    for (const auto& some : arrived) pairs.insert(pairs.end(), some.begin(), some.end());
  });
}

}  // namespace

void Share::migrate(Group& group, const std::vector<int>& owners) {
  IdMap places;
  group.attempt([&] { places = index(ids); });
  send_pairs(group, system.exclusions, places, owners);
  send_pairs(group, system.pairs, places, owners);
  places = IdMap();

  // The order is kept, so the atoms of a body still follow each other.
  const std::vector<std::int32_t> old_ids = std::exchange(ids, {});
  const Mail<Identity> atoms = group.exchange<Identity>([&](auto& mail) {
    const std::vector<double> charges = std::exchange(system.charges, {});
    const std::vector<std::int32_t> types = std::exchange(system.types, {});
    for (std::size_t atom = 0; atom < old_ids.size(); ++atom) {
      mail[owners[atom]].push_back({old_ids[atom], types[atom], charges[atom]});
    }
  });
  group.attempt([&] {
    for (const auto& some : atoms) {
      for (const Identity& atom : some) {
        ids.push_back(atom.id);
        system.types.push_back(atom.type);
        system.charges.push_back(atom.charge);
      }
    }
    places = index(ids);
  });
  bodies = send_bodies(
      group, bodies, old_ids, [&](int atom) { return owners[atom]; },
      [&](int id) { return places[id]; });
  group.agree();
}

Bodies Share::collect_bodies(Group& group, const Bodies& own) const {
  Bodies all = send_bodies(
      group, own, ids, [](int /*atom*/) { return 0; }, [](int id) { return id; });
  group.agree();
  return all;
}

}  // namespace nbtwin::mpi
