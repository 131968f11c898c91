#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/pair_list.hpp"
#include "layout/state.hpp"
#include "layout/sums.hpp"
#include "physics/fft.hpp"

// The arrays that the stages read and write. They have the same layout in host and device memory.
namespace nbtwin {

struct alignas(8) AtomPair {
  std::int32_t i, j;
};

struct alignas(16) ScaledTerm {
  LjCoefficients<float> lj;
  float qq;
  float unused;
};

/// The system, in the caller's atom order.
struct TopologyView {
  std::int32_t atom_count, type_count, excluded_count, scaled_count;
  const float* charge;
  const std::int32_t* type;     ///< Type 0 has no LJ.
  const std::uint32_t* weight;  ///< See `mean_weight`; 0 for an atom that interacts with none.
  const LjCoefficients<float>* lj_table;
  const std::int32_t* partner_start;  ///< Each atom's excluded partners, as ranges of `partner`.
  const std::int32_t* partner;
  const AtomPair* excluded;  ///< Those with two charges, once each.
  const AtomPair* scaled;
  const ScaledTerm* scaled_term;
  /// If not 0, the atoms from this one on are a second side, and only pairs between the two sides
  /// are listed. The sides are sorted into different columns, so no cluster mixes them.
  std::int32_t second_side;

  [[nodiscard]] NBTWIN_INLINE int sides() const { return second_side != 0 ? 2 : 1; }
  [[nodiscard]] NBTWIN_INLINE bool on_second_side(std::int32_t atom) const {
    return second_side != 0 && atom >= second_side;
  }
};

struct MeshView {
  Int3 size;  ///< All 0 without PME.
  int order;
  float to_grid_charge, from_grid_charge;  ///< Powers of two.
  FftLine line[3];
  const float* deconvolution[3];
  std::int32_t* charge;      ///< [x][y][z]; `fft` leaves it zero for the next step.
  Complex<float>* spectrum;  ///< [x][y][z / 2 + 1]
  float* potential;          ///< [x][y][z]

  [[nodiscard]] NBTWIN_INLINE int waves_z() const { return size.z / 2 + 1; }
  [[nodiscard]] NBTWIN_INLINE std::size_t rows() const {
    return static_cast<std::size_t>(size.x) * static_cast<std::size_t>(size.y);
  }
  [[nodiscard]] NBTWIN_INLINE std::size_t points() const {
    return rows() * static_cast<std::size_t>(size.z);
  }
  [[nodiscard]] NBTWIN_INLINE std::size_t waves() const {
    return rows() * static_cast<std::size_t>(waves_z());
  }
  [[nodiscard]] NBTWIN_INLINE bool has_shared_fft() const {
    return line[0].pass_count > 0 && line[1].pass_count > 0 && line[2].pass_count > 0;
  }
};

struct Workspace {
  TopologyView topology;
  /// One more slot than this exists: it is far from everything, and pads lists.
  std::int32_t slot_capacity;
  State* state;
  Faults* faults;
  Float4* shifts;          ///< Of each periodic image.
  const float* grid_gain;  ///< The state's; null where it is always 1.

  // For each slot.
  Float4* xq;
  std::int32_t* type;
  std::uint32_t* weight;
  Anchor* anchor;
  Float4* prune_anchor;       ///< Fractional coordinates at the last prune, and the charge.
  Float4* force;              ///< Fast mode. `reduce` leaves it zero for the next step.
  std::int64_t* exact_force;  ///< Exact mode; the same.

  std::int32_t* slot_of;  ///< For each atom.
  std::int32_t* column_start;
  std::int32_t* cell_start;
  SliceTable slice_count, slice_start;

  // For each cluster.
  Bounds* bounds;
  ListHeader* outer;
  ListHeader* inner;

  /// Behind a pointer, so that the lists can grow under a captured CUDA graph.
  ListStorage* storage;
  double* tally;

  [[nodiscard]] NBTWIN_INLINE Entry padding_entry() const {
    return make_entry(slot_capacity, central_image_index);
  }
};

NBTWIN_INLINE float gain_of(const float* grid_gain) {
  return grid_gain != nullptr ? *grid_gain : 1;
}

/// The i-atoms of `cluster` that an entry's atom skips, a bit for each.
NBTWIN_INLINE std::uint32_t entry_mask(const Workspace& w, int cluster, Entry entry) {
  const auto slot = static_cast<int>(slot_of_entry(entry));
  const std::int32_t atom = w.anchor[slot].atom;
  const std::int32_t end = w.topology.partner_start[atom + 1];
  std::uint32_t mask = 0;
  if (slot / cluster_size == cluster) {
    mask = own_cluster_mask(slot % cluster_size, static_cast<int>(image_of_entry(entry)));
  }
  for (std::int32_t k = w.topology.partner_start[atom]; k < end; ++k) {
    const auto place =
        static_cast<std::uint32_t>(w.slot_of[w.topology.partner[k]] - cluster * cluster_size);
    if (place < cluster_size) mask |= 1U << place;
  }
  return mask;
}

/// The `load` stage for one slot. Returns whether its position is valid.
NBTWIN_INLINE bool load_slot(const Workspace& w, const Frame& frame,
                             const ShiftedPositions& positions,
                             const Triangular<float>& last_inverse_box, float inverse_cutoff2,
                             int slot, int used_slots, Motion& motion) {
  const Anchor anchor = w.anchor[slot];
  const Float4 pruned = w.prune_anchor[slot];
  const Float4 last = w.xq[slot];
  const std::uint32_t weight = w.weight[slot];
  // One branch, so that the reads above need not wait for `used_slots`.
  if (lesser(anchor.atom, used_slots - 1 - slot) < 0) return true;
  const Placed placed = place(frame, positions(anchor.atom), anchor.s);
  w.xq[slot] = {placed.x.x, placed.x.y, placed.x.z, pruned.w};
  const auto from = [&](const Float3& s) { return norm2(placed.x - frame.lattice.box.apply(s)); };
  motion.since_search.add(placed.moved2, weight, inverse_cutoff2);
  motion.since_prune.add(from(pruned.xyz()), weight, inverse_cutoff2);
  const float step2 = from(last_inverse_box.apply(last.xyz()));
  if (step2 * inverse_cutoff2 > jump_per_cutoff2) motion.has_jump = 1;
  return placed.valid;
}

/// `s` is `from_corner`.
NBTWIN_INLINE int cell_of(const Workspace& w, const CellGrid& grid, const Frame& frame,
                          std::int32_t atom, const Float3& s) {
  const CellGrid side = grid.of_side(w.topology.sides());
  return side.cell(grid.is_squeezed ? squeezed(w.slice_start, frame.slices, s) : s) +
         (w.topology.on_second_side(atom) ? side.cells() : 0);
}

/// What `sort` writes for one slot.
NBTWIN_INLINE void fill_slot(const Workspace& w, int slot, std::int32_t atom, const Wrapped& at) {
  const bool empty = atom == no_atom;
  w.xq[slot] = empty ? Float4{far_away, far_away, far_away, 0}
                     : Float4{at.x.x, at.x.y, at.x.z, w.topology.charge[atom]};
  w.type[slot] = empty ? 0 : w.topology.type[atom];
  w.weight[slot] = empty ? 0 : w.topology.weight[atom];
  w.anchor[slot] = {empty ? Float3{0, 0, 0} : at.s, atom};
  if (!empty) w.slot_of[atom] = slot;
}

/// What `prune` notes for one slot.
NBTWIN_INLINE void drop_prune_anchor(const Workspace& w, const Frame& frame, int slot) {
  const Float4 xq = w.xq[slot];
  const Float3 s = frame.lattice.inverse.apply(xq.xyz());
  w.prune_anchor[slot] = {s.x, s.y, s.z, xq.w};
}

NBTWIN_INLINE Neighbourhood neighbourhood_of(const Workspace& w, const CellGrid& grid,
                                             const Frame& frame, int cluster) {
  Bounds around = empty_bounds();
  for (int k = 0; k < cluster_size; ++k) {
    const Anchor anchor = w.anchor[cluster * cluster_size + k];
    if (anchor.atom != no_atom) include(around, from_corner(frame, anchor.s));
  }
  const CellGrid side = grid.of_side(w.topology.sides());
  Neighbourhood found(side, w.topology.sides() == 2 ? side.columns() : 0, frame, w.slice_start,
                      around);
  // NOLINTNEXTLINE(*-widening-*)
  if (w.topology.on_second_side(w.anchor[cluster * cluster_size].atom)) found.clear();
  return found;
}

NBTWIN_INLINE Ownership ownership_of(const Workspace& w, int cluster) {
  return {cluster, w.topology.sides() == 2};
}

}  // namespace nbtwin
