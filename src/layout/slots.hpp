#pragma once

#include <cfloat>
#include <cstdint>

#include "layout/geometry.hpp"
#include "nbtwin/buffers.hpp"

// Sorted atoms live in slots. Eight slots are a cluster; up to eight clusters of one column are a
// group. A column's last cluster is filled up with empty slots.
namespace nbtwin {

inline constexpr int cluster_size = 8;
inline constexpr int group_size = 64;
inline constexpr std::int32_t no_atom = -1;

/// Where empty slots are: past any cut-off, with a square that is still finite.
inline constexpr float far_away = 1e15F;

NBTWIN_INLINE bool is_empty(const Float4& xq) { return xq.x == far_away; }

/// A slot's atom, and its fractional coordinates, within the box, when the atoms were sorted.
struct alignas(16) Anchor {
  Float3 s;
  std::int32_t atom;
};

struct Bounds {
  Float4 low, high;
};

template <class T>
NBTWIN_INLINE Double3 read_vector(const Positions& from, std::int32_t atom) {
  const T* p = static_cast<const T*>(from.data) + static_cast<std::size_t>(atom) * from.stride;
  return {p[0], p[1], p[2]};
}
NBTWIN_INLINE Double3 read_position(const Positions& from, std::int32_t atom) {
  return from.precision == Precision::float32 ? read_vector<float>(from, atom)
                                              : read_vector<double>(from, atom);
}

NBTWIN_INLINE Positions readable(const WritablePositions& positions) {
  Positions view;
  view.data = positions.data;
  view.count = positions.count;
  view.precision = positions.precision;
  view.memory = positions.memory;
  view.stride = positions.stride;
  return view;
}

/// For positions that the caller has given as `WritablePositions`, or that are the workspace's.
NBTWIN_INLINE WritablePositions writable(const Positions& positions) {
  WritablePositions view;
  view.data = const_cast<void*>(positions.data);
  view.precision = positions.precision;
  view.stride = positions.stride;
  return view;
}

template <class Void, class Value>
NBTWIN_INLINE double read_value(const Scalars<Void, Value>& from, std::size_t index) {
  return from.precision == Precision::float32 ? static_cast<const float*>(from.data)[index]
                                              : static_cast<const double*>(from.data)[index];
}
template <class Value>
NBTWIN_INLINE void write_value(const Scalars<void, Value>& to, std::size_t index, double value) {
  if (to.data == nullptr) return;
  if (to.precision == Precision::float32) {
    static_cast<float*>(to.data)[index] = static_cast<float>(value);
  } else {
    static_cast<double*>(to.data)[index] = value;
  }
}

/// A limit that was rounded to a float, as the charges were, still holds them.
NBTWIN_INLINE bool is_within_limit(double charge, double limit) {
  return fabs(charge) <= limit * (1 + 1e-6);
}

/// The caller's positions, as the search takes them; see resolution.hpp.
struct ShiftedPositions {
  Positions given;
  const Turn& turn;
  Double3 origin;

  NBTWIN_INLINE Double3 operator()(std::int32_t atom) const {
    return turn.from_caller(read_position(given, atom)) - origin;
  }
};

template <class T, class U>
NBTWIN_INLINE void write_vector(const Forces& to, std::int32_t atom, const Vector3<U>& v,
                                bool add) {
  T* p = static_cast<T*>(to.data) + static_cast<std::size_t>(atom) * to.stride;
  if (add) {
    const Vector3<T> was{p[0], p[1], p[2]};
    p[0] = static_cast<T>(was.x + v.x);
    p[1] = static_cast<T>(was.y + v.y);
    p[2] = static_cast<T>(was.z + v.z);
  } else {
    p[0] = static_cast<T>(v.x);
    p[1] = static_cast<T>(v.y);
    p[2] = static_cast<T>(v.z);
  }
}
template <class U>
NBTWIN_INLINE void write_force(const Forces& to, std::int32_t atom, const Vector3<U>& force,
                               bool add = false) {
  if (to.data == nullptr) return;
  if (to.precision == Precision::float32) {
    write_vector<float>(to, atom, force, add);
  } else {
    write_vector<double>(to, atom, force, add);
  }
}

/// The image of an atom that lies in the box.
struct Wrapped {
  Float3 x, s;
};

NBTWIN_INLINE Wrapped wrap(const Geometry& geometry, const Double3& x) {
  const Double3 s = geometry.inverse.apply(x);
  const double below = geometry.resolution.below_origin();
  const Double3 cell{floor(s.x + below), floor(s.y + below), floor(s.z + below)};
  return {(x - geometry.box.apply(cell)).as<float>(), (s - cell).as<float>()};
}

/// Fractional coordinates from the box's corner, in [0, 1], by which atoms are dealt into cells.
NBTWIN_INLINE Float3 from_corner(const Geometry& geometry, const Float3& s) {
  const float below = geometry.resolution.below_origin();
  return s + Float3{below, below, below};
}

/// How many box lengths from the origin an atom may be.
inline constexpr double farthest_image = 1e9;

/// The image of an atom that is nearest to its anchor.
struct Placed {
  Float3 x;
  float moved2;
  bool valid;
};

NBTWIN_INLINE Placed place(const Geometry& geometry, const Double3& x, const Float3& anchor) {
  const Float3 home = geometry.lattice.box.apply(anchor);
  Float3 image = x.as<float>();
  if (!(norm2(image - home) < 0.25F * geometry.lattice.unique2)) {
    const Double3 s = geometry.inverse.apply(x) - anchor.as<double>();
    if (!(norm2(s) < farthest_image * farthest_image)) return {home, 0, false};
    image = (x - geometry.box.apply(Double3{rint(s.x), rint(s.y), rint(s.z)})).as<float>();
  }
  return {image, norm2(image - home), true};
}

NBTWIN_INLINE Bounds empty_bounds() {
  return {{FLT_MAX, FLT_MAX, FLT_MAX, 0}, {-FLT_MAX, -FLT_MAX, -FLT_MAX, 0}};
}
NBTWIN_INLINE void include(Bounds& b, const Float3& x) {
  b.low = {lesser(b.low.x, x.x), lesser(b.low.y, x.y), lesser(b.low.z, x.z), 0};
  b.high = {greater(b.high.x, x.x), greater(b.high.y, x.y), greater(b.high.z, x.z), 0};
}

// A group becomes clusters by sorting runs of 64, 32 and 16 atoms, each along its longest side,
// and then each run of 8 so that the atoms with LJ come first. The keys end in the atom's place
// in its run, so no two are equal and any way of sorting gives the same order.

NBTWIN_INLINE int longest_axis(const Bounds& b) {
  const Float3 side = b.high.xyz() - b.low.xyz();
  if (side.z >= side.x && side.z >= side.y) return 2;
  return side.y >= side.x ? 1 : 0;
}
NBTWIN_INLINE std::int32_t split_key(float past_low, int place) {
  return (same_bits<std::int32_t>(past_low) & (0x7FFFFFFF - (group_size - 1))) | place;
}
NBTWIN_INLINE std::int32_t lj_first_key(std::int32_t type, int place) {
  return (type == 0 ? group_size : 0) | place;
}

}  // namespace nbtwin
