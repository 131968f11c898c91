#include "cpu/search/sort.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/search/occupancy.hpp"

namespace nbtwin::cpu {
namespace {

/// Counts the atoms into the grid, and fills `column_start` and `cell_start`. Returns the sum of
/// n (n - 1) over the cells.
std::uint64_t count_atoms(Context& c, const CellGrid& grid, const Geometry& geometry,
                          const ShiftedPositions& positions) {
  c.team.split(c.cell_of_atom.size(), [&](int /*share*/, int first, int end) {
    for (int atom = first; atom < end; ++atom) {
      const Float3 s = from_corner(geometry, wrap(geometry, positions(atom)).s);
      c.cell_of_atom[atom] = cell_of(c.w, grid, geometry, atom, s);
      c.atom_keys[atom] = column_key(s, atom);
    }
  });
  std::int32_t* cell = c.w.cell_start;
  std::fill_n(cell, grid.cells(), 0);
  for (const std::int32_t index : c.cell_of_atom) ++cell[index];

  std::uint64_t cell_mates = 0;
  c.w.column_start[0] = 0;
  for (int column = 0; column < grid.columns(); ++column) {
    std::int32_t atoms = 0;
    for (int z = 0; z < grid.nz; ++z, ++cell) {
      cell_mates += std::int64_t{*cell} * (*cell - 1);
      atoms += std::exchange(*cell, atoms);
    }
    c.w.column_start[column + 1] = c.w.column_start[column] + round_up(atoms, cluster_size);
  }
  return cell_mates;
}

/// Up to 64 atoms that follow each other along a column, on their way into clusters.
class Group {
 public:
  void add(std::int32_t atom, const Wrapped& at) { members_[size_++] = {at, atom}; }

  void arrange(const std::int32_t* type) {
    for (int run = group_size; run >= cluster_size; run /= 2) {
      for (int first = 0; first < size_; first += run) {
        const int count = std::min(run, size_ - first);
        Member* members = &members_[first];
        Bounds bounds = empty_bounds();
        for (int k = 0; k < count; ++k) include(bounds, members[k].at.x);
        const int axis = longest_axis(bounds);
        reorder(members, count, [&](int k) {
          return run == cluster_size ? lj_first_key(type[members[k].atom], k)
                                     : split_key(members[k].at.x[axis] - bounds.low.xyz()[axis], k);
        });
      }
    }
  }

  void write(const Workspace& w, int first_slot) const {
    for (int first = 0; first < size_; first += cluster_size) {
      Bounds bounds = empty_bounds();
      for (int k = first; k < first + cluster_size; ++k) {
        fill_slot(w, first_slot + k, k < size_ ? members_[k].atom : no_atom, members_[k].at);
        if (k < size_) include(bounds, members_[k].at.x);
      }
      w.bounds[(first_slot + first) / cluster_size] = bounds;
    }
  }

 private:
  struct Member {
    Wrapped at;
    std::int32_t atom;
  };

  /// Counting the smaller keys has no branches, and the compiler vectorises it.
  template <class Key>
  static void reorder(Member* members, int count, const Key& key_of) {
    std::array<std::int32_t, group_size> keys;
    std::array<Member, group_size> given;
    for (int k = 0; k < count; ++k) keys[k] = key_of(k);
    std::copy_n(members, count, given.begin());
    for (int k = 0; k < count; ++k) {
      int rank = 0;
      for (int other = 0; other < count; ++other) rank += keys[other] < keys[k] ? 1 : 0;
      members[rank] = given[k];
    }
  }

  std::array<Member, group_size> members_{};
  int size_ = 0;
};

}  // namespace

void sort(Context& c, const Geometry& geometry, const Positions& given) {
  const Workspace& w = c.w;
  const int atoms = w.topology.atom_count;
  c.cell_of_atom.resize(atoms);
  c.atom_keys.resize(atoms);
  c.sorted_keys.resize(w.slot_capacity);

  choose_origin(c, geometry, given);
  const ShiftedPositions positions = shifted(given, *w.state, geometry);
  using Verdict = GridChoice::Verdict;
  GridChoice choice(geometry.box, atoms, w.topology.sides());
  CellGrid grid{};
  for (Verdict verdict = Verdict::count_again; verdict != Verdict::accepted;) {
    grid = choice.grid();
    const std::uint64_t cell_mates = count_atoms(c, grid, geometry, positions);
    verdict = choice.judge(cell_mates, w.column_start[grid.columns()]);
    if (verdict == Verdict::squeeze) choice.squeeze(squeeze(c, geometry, positions));
  }
  w.state->grid = grid;
  w.state->density = choice.density();
  w.state->cluster_count = w.column_start[grid.columns()] / cluster_size;

  // Dealing the atoms moves each cell's start to its end, which is the next cell's start.
  for (int atom = 0; atom < atoms; ++atom) {
    const int cell = c.cell_of_atom[atom];
    c.sorted_keys[w.column_start[cell / grid.nz] + w.cell_start[cell]++] = c.atom_keys[atom];
  }
  c.team.split(grid.columns(), [&](int /*share*/, int first_column, int end_column) {
    for (int column = first_column; column < end_column; ++column) {
      std::uint64_t* keys = c.sorted_keys.data() + w.column_start[column];
      std::int32_t count = 0;
      for (int cell = column * grid.nz; cell < (column + 1) * grid.nz; ++cell) {
        std::swap(count, w.cell_start[cell]);
        std::sort(keys + w.cell_start[cell], keys + count);
      }
      for (int first = 0; first < count; first += group_size) {
        Group group;
        for (int k = first; k < std::min(first + group_size, count); ++k) {
          const std::int32_t atom = atom_of_key(keys[k]);
          group.add(atom, wrap(geometry, positions(atom)));
        }
        group.arrange(w.topology.type);
        group.write(w, w.column_start[column] + first);
      }
    }
  });
  check_resolution(c, geometry);
}

}  // namespace nbtwin::cpu
