#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "layout/slots.hpp"

// Where a rank's atoms are. Fractional coordinates are 32-bit integers that overflow as the box
// repeats, so no periodic image needs a name, and all ranks reach exactly the same decisions.
namespace nbtwin::mpi {

inline constexpr std::int64_t turn = std::int64_t{1} << 32U;

using Place = Vector3<std::uint32_t>;

/// The fraction of `s`, without a conversion that most vector units lack. The last bit of the first
/// sum is worth 1, and that of the second 2^-32.
NBTWIN_INLINE std::uint32_t to_turns(double s) {
  const double whole = (s + 0x1.8p52) - 0x1.8p52;
  return static_cast<std::uint32_t>(same_bits<std::uint64_t>((s - whole) + 0x1.8p20));
}

NBTWIN_INLINE bool can_place(const Double3& s) {
  return norm2(s) < farthest_image * farthest_image;
}

/// For fractional coordinates that pass `can_place`; others give some place.
NBTWIN_INLINE Place to_place(const Double3& s) {
  return {to_turns(s.x), to_turns(s.y), to_turns(s.z)};
}

/// In fractions of the box vectors, each in [-1/2, 1/2).
inline Double3 between(const Place& to, const Place& from) {
  return (1.0 / turn) * (to - from).as<std::int32_t>().as<double>();
}

/// From `from` to the nearest image of `to`.
inline Float3 separation(const Geometry& geometry, const Place& to, const Place& from) {
  return nearest_image(geometry.lattice, geometry.box.apply(between(to, from)).as<float>());
}

/// A stretch along one box vector, with both of its ends.
struct Arc {
  std::uint32_t start = 0;
  std::int64_t length = -1;

  [[nodiscard]] bool contains(std::uint32_t s) const { return s - start <= length; }
};

struct Region {
  std::array<Arc, 3> arcs;

  [[nodiscard]] bool is_empty() const { return arcs[0].length < 0; }
  [[nodiscard]] bool contains(const Place& p) const {
    return arcs[0].contains(p.x) && arcs[1].contains(p.y) && arcs[2].contains(p.z);
  }
};

/// Along each box vector, all but the widest gap between the atoms.
[[nodiscard]] Region region_of(std::span<const Place> places);

/// Where this rank's region comes within reach of another's.
struct Contact {
  Region own;    ///< The part of this rank's region that does.
  bool imports;  ///< This rank computes the pairs here; if not, the other does.
};

/// The other rank finds the same contacts, and takes those that this one leaves. A pair within
/// reach belongs to exactly one, and no atom of either rank lies in two.
[[nodiscard]] std::vector<Contact> find_contacts(std::span<const Region> regions, int own,
                                                 int other, const Geometry& geometry, double reach);

}  // namespace nbtwin::mpi
