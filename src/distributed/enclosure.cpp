#include "distributed/enclosure.hpp"

#include <cmath>
#include <utility>

#include "layout/slots.hpp"

namespace nbtwin::mpi {

std::optional<Box> closed(Box box, const Vec3& lengths, const Settings& settings) {
  const bool needs_volume = settings.coulomb.method == CoulombMethod::pme ||
                            settings.lj.dispersion_correction != DispersionCorrection::none;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (box.vectors[axis] != Vec3{}) continue;
    if (needs_volume ||
        std::ranges::any_of(box.vectors, [&](const Vec3& v) { return v[axis] != 0; }))
      return std::nullopt;
    box.vectors[axis][axis] = lengths[axis];
  }
  return box;
}

Box Enclosure::around(const Group& group, const Positions& positions, const Box& box,
                      const Settings& settings) {
  if (std::ranges::count(box.vectors, Vec3{}) == 0) return box;
  // The largest of x, y and z, and of their negatives.
  std::array<double, 6> ends{};
  ends.fill(-HUGE_VAL);
  for (std::int32_t atom = 0; std::cmp_less(atom, positions.count); ++atom) {
    const Double3 x = read_position(positions, atom);
    for (int axis = 0; axis < 3 && std::isfinite(norm2(x)); ++axis) {
      ends[axis] = std::max(ends[axis], x[axis]);
      ends[3 + axis] = std::max(ends[3 + axis], -x[axis]);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, ends.data(), ends.size(), MPI_DOUBLE, MPI_MAX, group.communicator());
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double needed =
        2 * std::max(ends[axis] + ends[3 + axis], 0.0) + 3 * longest_cutoff(settings);
    if (lengths_[axis] < needed || lengths_[axis] > 2 * needed) lengths_[axis] = 1.25 * needed;
  }
  return closed(box, lengths_, settings).value_or(box);
}

}  // namespace nbtwin::mpi
