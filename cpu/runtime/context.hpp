#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cpu/pair/screening_table.hpp"
#include "cpu/pme/padded_grid.hpp"
#include "cpu/pme/wave_lines.hpp"
#include "cpu/runtime/arena.hpp"
#include "cpu/runtime/team.hpp"
#include "cpu/simd/quad.hpp"
#include "engine/backend.hpp"
#include "engine/plan.hpp"

namespace nbtwin::cpu {

/// Tables that are looked up in registers are padded to this many entries.
inline constexpr int lookup_pitch = 32;
/// Threads note which blocks of so many slots they add forces to.
inline constexpr int block_slots = 128;
/// The pair kernel gathers so many entries of a list at once, into a thread's scratch memory.
inline constexpr int stretch_entries = 1024;
inline constexpr std::size_t scratch_bytes = std::size_t{32} * (stretch_entries + chunk_size);
/// Lists are read so far ahead, and their storage runs on for as long.
inline constexpr int prefetch_entries = 1024;

struct ShiftTable {
  alignas(64) float x[lookup_pitch], y[lookup_pitch], z[lookup_pitch];
  Float4 rows[lookup_pitch];
};

struct ExactForce {
  std::int64_t sum[exact_force_arrays];
};

NBTWIN_INLINE void add_force(ExactForce& to, const Float3& f) {
  if (within(f, largest_exact_force)) {
    for (int axis = 0; axis < 3; ++axis) to.sum[axis] += to_fixed(f[axis]);
  } else {
    to.sum[3] = 1;
  }
}

NBTWIN_INLINE void add_force(ExactForce& to, Quad f) { add_force(to, Float3{f[0], f[1], f[2]}); }
NBTWIN_INLINE void add_force(Float4& to, Quad f) { *reinterpret_cast<Quad*>(&to) += f; }

/// A bit for each slot of a cluster.
struct ClusterContents {
  std::uint8_t atoms, lj;
};

/// What one thread needs to make lists.
struct SearchScratch {
  std::vector<Entry> clusters, masks, finished;
  std::array<std::vector<Entry>, run_count> runs;
  std::vector<std::uint8_t> partners;       ///< For each cluster, a bit for each slot.
  std::vector<std::pair<int, int>> scaled;  ///< A slot, and the number of a 1-4 pair.
  std::vector<std::int32_t> slice_count;
};

/// Pairs of slots, as entries, padded to whole batches.
struct SlotPairs {
  std::vector<Entry> i, j;
  std::vector<ScaledTerm> term;  ///< For 1-4 pairs.
};

/// One thread's share of the clusters, and the sums that only it adds to.
struct alignas(64) Part {
  int first_cluster = 0, end_cluster = 0;
  SlotPairs excluded, scaled;

  Float4* force = nullptr;  ///< A lone part's is the workspace's own.
  ExactForce* exact_force = nullptr;
  std::vector<std::uint8_t> touched_blocks;

  std::int32_t* charge = nullptr;                ///< A padded grid.
  std::vector<PaddedGrid::Bands> touched_bands;  ///< For each of its planes.
  float* zero_row = nullptr;                     ///< What the FFT's idle lanes read,
  float* spare_row = nullptr;                    ///< and where they write.

  Block scratch;  ///< For gathered j-atoms, or the FFT's lines.
  SearchScratch search;

  alignas(64) mutable std::atomic<int> next_to_spread = 0;  ///< A slot; any thread may take it.

  std::array<double, tally_count> tally{};
  Motion motion{};
  std::int32_t bad_position = nobody;
  Faults faults;

  /// Allocates `scratch` and the FFT's two rows.
  void make_scratch(const MeshView& mesh, Arena& arena);

  template <bool Exact>
  [[nodiscard]] auto* forces() const {
    if constexpr (Exact) {
      return exact_force;
    } else {
      return force;
    }
  }
};

/// What the CPU stages work on.
struct Context {
  Context(std::shared_ptr<const Plan> given, int threads);

  /// Takes another plan of the same topology, and keeps the atoms and their lists.
  void replan(std::shared_ptr<const Plan> next);
  /// Keeps the lists that there are.
  void reserve_lists(std::uint64_t chunks);
  /// Fills `shifts` from the workspace.
  void tabulate_shifts();
  [[nodiscard]] int slot_count() const { return w.state->cluster_count * cluster_size; }

  std::shared_ptr<const Plan> plan;
  Team team;
  Arena arena;
  Arena mesh_arena;
  Workspace w;
  MeshView mesh;
  std::vector<Part> parts;

  TabulatedPair tabulated;
  ShiftTable shifts{};
  int lj_pitch;
  float* lj_dispersion;  ///< The LJ table, in rows of `lj_pitch`.
  float* lj_repulsion;

  PaddedGrid padded;
  float* padded_potential = nullptr;
  WaveLines lines;

  std::vector<ClusterContents> contents;
  std::vector<std::int32_t> cell_of_atom;
  std::vector<std::uint64_t> atom_keys, sorted_keys;

 private:
  Block outer_, inner_;
};

}  // namespace nbtwin::cpu
