#include "distributed/atom_loops.hpp"

#include <algorithm>

#if defined(__x86_64__)
#define NBTWIN_FOR_EACH_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define NBTWIN_FOR_EACH_WIDTH
#endif

namespace nbtwin::mpi {
namespace {

/// `Stride` is 0 for any.
template <class T, std::size_t Stride>
NBTWIN_INLINE bool locate(const Positions& positions, const Triangular<double> inverse_box,
                          Place* __restrict places) {
  const T* x = static_cast<const T*>(positions.data);
  const std::size_t stride = Stride != 0 ? Stride : positions.stride;
  const std::size_t count = positions.count;
  std::int64_t lost = 0;
  for (std::size_t atom = 0; atom < count; ++atom, x += stride) {
    const Double3 s = inverse_box.apply(Double3{x[0], x[1], x[2]});
    lost += can_place(s) ? 0 : 1;
    places[atom] = to_place(s);
  }
  return lost == 0;
}

template <class T>
NBTWIN_INLINE bool locate(const Positions& positions, const Triangular<double>& inverse_box,
                          Place* places) {
  if (positions.stride == 3) return locate<T, 3>(positions, inverse_box, places);
  if (positions.stride == 4) return locate<T, 4>(positions, inverse_box, places);
  return locate<T, 0>(positions, inverse_box, places);
}

template <class T>
void write_all(std::span<const Float3> forces, const Forces to, bool add) {
  for (std::int32_t atom = 0; atom < std::ssize(forces); ++atom) {
    write_vector<T>(to, atom, forces[atom], add);
  }
}

}  // namespace

NBTWIN_FOR_EACH_WIDTH std::optional<std::int32_t> to_places(const Positions& positions,
                                                            const Triangular<double>& inverse_box,
                                                            Place* places) {
  if (positions.precision == Precision::float32 ? locate<float>(positions, inverse_box, places)
                                                : locate<double>(positions, inverse_box, places)) {
    return std::nullopt;
  }
  std::int32_t atom = 0;
  while (can_place(inverse_box.apply(read_position(positions, atom)))) ++atom;
  return atom;
}

NBTWIN_FOR_EACH_WIDTH void to_positions(std::span<const Place> places, Place origin,
                                        const Triangular<double>& box,
                                        Float3* __restrict positions) {
  const Triangular<double> per_step{box.ax / turn, box.bx / turn, box.by / turn,
                                    box.cx / turn, box.cy / turn, box.cz / turn};
  for (std::size_t atom = 0; atom < places.size(); ++atom) {
    positions[atom] = per_step.apply((places[atom] - origin).as<double>()).as<float>();
  }
}

NBTWIN_FOR_EACH_WIDTH bool any_further(std::span<const Place> from, std::span<const Place> to,
                                       Triangular<float> box, double distance) {
  const auto limit2 = static_cast<float>(distance * distance * turn * turn);
  int strays = 0;
  for (std::size_t atom = 0; atom < to.size(); ++atom) {
    const Float3 moved = box.apply((to[atom] - from[atom]).as<std::int32_t>().as<float>());
    strays += norm2(moved) > limit2 ? 1 : 0;
  }
  return strays > 0;
}

void write_forces(std::span<const Float3> forces, Forces to, bool add) {
  if (to.data == nullptr) return;
  (to.precision == Precision::float32 ? write_all<float> : write_all<double>)(forces, to, add);
}

}  // namespace nbtwin::mpi
