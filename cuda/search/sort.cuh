// The `sort` stage. The grid counts the atoms into cells and orders each column; then a warp makes
// clusters of each group of 64.
#pragma once

#include <climits>

#include "cuda/search/occupancy.cuh"

namespace nbtwin::cuda {

/// The image of an atom that lies in the box.
__device__ __forceinline__ Wrapped in_box(const auto& a, std::int32_t atom) {
  return wrap(a.geometry, shifted(a.positions, *a.w.state, a.geometry)(atom));
}

/// Turns each column's counts into starts.
__device__ __forceinline__ void scan_cells(const auto& a, const CellGrid& grid) {
  for (int column = a.warp(); column < grid.columns(); column += a.warps()) {
    std::int32_t* cells = a.w.cell_start + column * grid.nz;
    int atoms = 0;
    unsigned long long mates = 0;
    for (int z = lane(); z - lane() < grid.nz; z += warp_size) {
      const int count = z < grid.nz ? cells[z] : 0;
      const int through = running_sum(count);
      if (z < grid.nz) cells[z] = atoms + through - count;
      atoms += __shfl_sync(all_lanes, through, warp_size - 1);
      mates += static_cast<long long>(count) * (count - 1);
    }
    mates = warp_sum(mates);
    if (lane() == 0) {
      a.scratch.column_atoms[column] = atoms;
      if (mates != 0) atomicAdd(a.scratch.cell_mates, mates);
    }
  }
}

__device__ __forceinline__ void count_atoms(const auto& a, const CellGrid& grid) {
  const Workspace& w = a.w;
  for (int cell = a.thread(); cell < grid.cells(); cell += a.threads()) {
    w.cell_start[cell] = 0;
  }
  a.sync();
  if (a.thread() == 0) *a.scratch.cell_mates = *a.scratch.patch_count = 0;
  for (int atom = a.thread(); atom < w.topology.atom_count; atom += a.threads()) {
    const int cell = cell_of(w, grid, a.geometry, atom, from_corner(a.geometry, in_box(a, atom).s));
    a.scratch.atom_place[atom] = {cell, count_together(w.cell_start, cell)};
  }
  a.sync();
  scan_cells(a, grid);
  a.sync();
  const std::int32_t* atoms = a.scratch.column_atoms;
  if (a.block() == 0) {
    scan_in_block(w.column_start, grid.columns(),
                  [&](int column) { return round_up(atoms[column], +cluster_size); });
  }
  if (a.block() == a.blocks() - 1) {
    scan_in_block(a.scratch.group_start, grid.columns(),
                  [&](int column) { return divide_up(atoms[column], +group_size); });
  }
  a.sync();
}

/// Leaves the atoms counted into the grid that it returns.
__device__ __forceinline__ CellGrid choose_grid(const auto& a) {
  using Verdict = GridChoice::Verdict;
  __shared__ GridChoice choice;
  __shared__ Verdict verdict;
  if (threadIdx.x == 0)
    choice = GridChoice(a.geometry.box, a.w.topology.atom_count, a.w.topology.sides());
  __syncthreads();
  for (;;) {
    const CellGrid grid = choice.grid();
    count_atoms(a, grid);
    const int slots = a.w.column_start[grid.columns()];
    if (threadIdx.x == 0) verdict = choice.judge(*a.scratch.cell_mates, slots);
    __syncthreads();
    if (verdict == Verdict::squeeze) {
      const Double3 share = squeeze(a);
      if (threadIdx.x == 0) choice.squeeze(share);
      __syncthreads();
    }
    if (verdict != Verdict::accepted) continue;
    if (a.thread() == 0) {
      a.w.state->grid = grid;
      a.w.state->density = choice.density();
      a.w.state->cluster_count = slots / cluster_size;
    }
    return grid;
  }
}

/// Atoms reach their cells in any order; counting the smaller keys there makes it a fixed one.
__device__ __forceinline__ void order_columns(const auto& a, const CellGrid& grid) {
  const Workspace& w = a.w;
  const Scratch& s = a.scratch;
  for (int atom = a.thread(); atom < w.topology.atom_count; atom += a.threads()) {
    const CellPlace at = s.atom_place[atom];
    s.keys[w.column_start[at.cell / grid.nz] + w.cell_start[at.cell] + at.arrival] =
        column_key(from_corner(a.geometry, in_box(a, atom).s), atom);
  }
  a.sync();
  for (int atom = a.thread(); atom < w.topology.atom_count; atom += a.threads()) {
    const CellPlace at = s.atom_place[atom];
    const int column = at.cell / grid.nz;
    const bool is_top = at.cell + 1 == (column + 1) * grid.nz;
    const int first = w.column_start[column] + w.cell_start[at.cell];
    const int end =
        w.column_start[column] + (is_top ? s.column_atoms[column] : w.cell_start[at.cell + 1]);
    const std::uint64_t own = s.keys[first + at.arrival];
    int place = first;
    for (int other = first; other < end; ++other) place += s.keys[other] < own ? 1 : 0;
    s.order[place] = atom;
  }
  a.sync();
}

__device__ __forceinline__ Float4 from_lane(const Float4& v, int other) {
  return {__shfl_sync(all_lanes, v.x, other), __shfl_sync(all_lanes, v.y, other),
          __shfl_sync(all_lanes, v.z, other), 0};
}

__device__ __forceinline__ Bounds joined(const Bounds& a, const Bounds& b) {
  return {
      {lesser(a.low.x, b.low.x), lesser(a.low.y, b.low.y), lesser(a.low.z, b.low.z), 0},
      {greater(a.high.x, b.high.x), greater(a.high.y, b.high.y), greater(a.high.z, b.high.z), 0}};
}

/// A warp makes clusters of `count` atoms, two to a lane.
__device__ __forceinline__ void arrange_group(const auto& a, int first_slot, int count) {
  __shared__ Float3 positions[search_warps][group_size];
  __shared__ int4 all_keys[search_warps][group_size / 4];
  Float3* x = positions[warp_in_block()];
  std::int32_t* keys = &all_keys[warp_in_block()]->x;
  keys[lane()] = keys[lane() + warp_size] = INT_MAX;  // Places without an atom keep this.

  // Each lane gets the bounds of the runs that the places `lane` and `lane + 32` are in.
  Bounds of_run[2];
  const auto find_bounds = [&](int run) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      of_run[k] = empty_bounds();
      if (lane() + k * warp_size < count) include(of_run[k], x[lane() + k * warp_size]);
    }
    if (run == group_size) of_run[0] = of_run[1] = joined(of_run[0], of_run[1]);
#pragma unroll 1
    for (int distance = min(run, warp_size) / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (Bounds& b : of_run)
        b = joined(b, {from_lane(b.low, lane() ^ distance), from_lane(b.high, lane() ^ distance)});
    }
  };

  struct Member {
    Wrapped at;
    std::int32_t atom, place, type;
  } members[2];
  const auto each_member = [&](const auto& work) {
#pragma unroll
    for (Member& member : members) {
      if (member.atom != no_atom) work(member);
    }
    __syncwarp();
  };
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const int place = lane() + k * warp_size;
    members[k] = {{}, place < count ? a.scratch.order[first_slot + place] : no_atom, place, 0};
  }
  each_member([&](Member& m) {
    m.at = in_box(a, m.atom);
    m.type = a.w.topology.type[m.atom];
  });

#pragma unroll 1
  for (int run = group_size; run >= cluster_size; run /= 2) {
    each_member([&](Member& m) { x[m.place] = m.at.x; });
    find_bounds(run);
    // The lanes make the keys of the places, whichever members are there.
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const int place = lane() + k * warp_size;
      const int axis = longest_axis(of_run[k]);
      if (place < count && run > cluster_size)
        keys[place] = split_key(x[place][axis] - of_run[k].low.xyz()[axis], place % run);
    }
    __syncwarp();
    each_member([&](Member& m) {
      if (run == cluster_size) keys[m.place] = lj_first_key(m.type, m.place % run);
    });
    each_member([&](Member& m) {
      const int key = keys[m.place];
      const int4* others = all_keys[warp_in_block()] + (m.place & -run) / 4;
      m.place &= -run;
#pragma unroll 2
      for (int k = 0; k < run / 4; ++k) {
        const int4 four = others[k];
        m.place += (four.x < key) + (four.y < key) + (four.z < key) + (four.w < key);
      }
    });
  }

#pragma unroll
  for (const Member& m : members) {
    if (m.place < round_up(count, +cluster_size))
      fill_slot(a.w, first_slot + m.place, m.atom, m.at);
  }
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const int place = lane() + k * warp_size;
    if (place % cluster_size == 0 && place < count)
      a.w.bounds[(first_slot + place) / cluster_size] = of_run[k];
  }
  __syncwarp();
}

/// `*scratch.patch_count` must be 0.
__device__ __forceinline__ void make_patches(const auto& a, int columns) {
  const Workspace& w = a.w;
  const Scratch& scratch = a.scratch;
  for (int column = a.thread(); column < columns; column += a.threads()) {
    const int first = w.column_start[column];
    const int end = w.column_start[column + 1];
    Patch* next =
        scratch.patches + atomicAdd(scratch.patch_count, divide_up(end - first, +patch_size));
    for (int slot = first; slot < end; slot += patch_size)
      *next++ = {slot, min(end - slot, patch_size)};
  }
}

__device__ __forceinline__ void sort(const auto& a) {
  if (a.geometry.resolution.box_is_wide) {
    choose_origin(a);
  } else if (a.thread() == 0) {
    a.w.state->origin = {};
  }
  const CellGrid grid = choose_grid(a);
  order_columns(a, grid);
  make_patches(a, grid.columns());
  const std::int32_t* group_start = a.scratch.group_start;
  for (int group = warp_in_block() * a.blocks() + a.block(); group < group_start[grid.columns()];
       group += a.warps()) {
    int column = 0;  // The last one that starts at or before the group.
    for (int end = grid.columns(); end - column > 1;) {
      const int middle = (column + end) / 2;
      if (group_start[middle] <= group) {
        column = middle;
      } else {
        end = middle;
      }
    }
    const int before = (group - group_start[column]) * group_size;
    arrange_group(a, a.w.column_start[column] + before,
                  min(a.scratch.column_atoms[column] - before, group_size));
  }
  if (a.geometry.resolution.box_is_wide) check_resolution(a);
}

}  // namespace nbtwin::cuda
