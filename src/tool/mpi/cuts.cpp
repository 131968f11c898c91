#include "tool/mpi/cuts.hpp"

#include "plan/plan.hpp"

namespace nbtwin::mpi {
namespace {

/// The least area of cuts. Among equals, the most along a, as the FFT's slabs are.
std::array<int, 3> choose_parts(int ranks, const Triangular<double>& inverse) {
  const Double3 per_width{std::sqrt(norm2(Double3{inverse.ax, inverse.bx, inverse.cx})),
                          std::hypot(inverse.by, inverse.cy), inverse.cz};
  std::array<int, 3> best{ranks, 1, 1};
  double least = INFINITY;
  for (int a = ranks; a > 0; --a) {
    for (int b = ranks / a; b > 0; --b) {
      if (ranks % (a * b) != 0) continue;
      const std::array parts{a, b, ranks / (a * b)};
      double area = 0;
      for (int axis = 0; axis < 3; ++axis)
        area += parts[axis] > 1 ? parts[axis] * per_width[axis] : 0;
      if (area >= 0.999 * least) continue;
      least = area;
      best = parts;
    }
  }
  return best;
}

}  // namespace

Cuts::Cuts(Group& group, const Positions& positions, const Box& box) {
  cuts_ = group.exchange<std::uint32_t>([&](auto& mail) {
    if (group.rank() != 0) return;
    shape_.inverse_box = invert(matrix_of(box));
    shape_.parts = choose_parts(group.size(), shape_.inverse_box);
    std::vector<Place> places(positions.count);
    for (std::int32_t atom = 0; atom < std::ssize(places); ++atom) {
      places[atom] = place_of(read_position(positions, atom));
    }
    cuts_.resize(first_cut(3, 0));
    cut(places, 0, 0);
    std::ranges::fill(mail, cuts_);
  })[0];
  group.broadcast(shape_);
}

Place Cuts::place_of(const Double3& position) const {
  // It is for the engine to refuse a bad position, on any rank.
  return to_place(shape_.inverse_box.apply(position));
}

std::size_t Cuts::first_cut(int axis, int piece) const {
  std::size_t first = 0;
  for (int earlier = 0, pieces = 1; earlier < axis; ++earlier)
    first += pieces *= shape_.parts[earlier];
  return first + (axis < 3 ? piece * shape_.parts[axis] : 0);
}

void Cuts::cut(std::span<Place> places, int axis, int piece) {
  if (axis == 3 || places.empty()) return;
  const int parts = shape_.parts[axis];
  const auto start = [&](int part) { return places.begin() + std::ssize(places) * part / parts; };
  for (int part = 1; part < parts; ++part) {
    std::ranges::nth_element(start(part - 1), start(part), places.end(), {},
                             [&](const Place& place) { return place[axis]; });
    cuts_[first_cut(axis, piece) + part] = (*start(part))[axis];
  }
  for (int part = 0; part < parts; ++part) {
    cut({start(part), start(part + 1)}, axis + 1, piece * parts + part);
  }
}

int Cuts::owner_of(const Double3& position) const {
  const Place place = place_of(position);
  int piece = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint32_t* starts = &cuts_[first_cut(axis, piece)];
    const int parts = shape_.parts[axis];
    piece = piece * parts +
            static_cast<int>(std::upper_bound(starts, starts + parts, place[axis]) - starts - 1);
  }
  return piece;
}

}  // namespace nbtwin::mpi
