// The pair loop. One warp has one cluster, whose atoms and sums stay in registers. Each lane takes
// one j-atom of the list at a time past all eight, and adds that atom's sums with one atomic.
#pragma once

#include <utility>

#include "cuda/pair/arguments.cuh"
#include "cuda/runtime/sums.cuh"
#include "cuda/search/reach.cuh"
#include "layout/pivot.hpp"

namespace nbtwin::cuda {

/// A cluster's atoms.
struct OwnAtoms {
  Float4 xq[cluster_size];
  /// Where its row of the coefficients starts, for the atom at the lane's number modulo 8.
  std::uint32_t row;

  __device__ __forceinline__ OwnAtoms(const Workspace& w, int first_slot)
      : row(w.type[first_slot + lane() % cluster_size] * w.topology.type_count) {
#pragma unroll
    for (int place = 0; place < cluster_size; ++place) xq[place] = w.xq[first_slot + place];
  }
};

/// The coefficients of the lane's j-atom with one of the cluster's, from shared memory.
struct StagedLookup {
  const StagedCoefficients* with_type;
  int place, type_count;
  const Float4* pieces;

  __device__ __forceinline__ Coefficients<float> operator()(int plane) const {
    const float4 two = reinterpret_cast<const float4*>(with_type + plane * type_count)[place / 2];
    return {place % 2 == 0 ? two.x : two.z, place % 2 == 0 ? two.y : two.w};
  }
};

/// The same from global memory.
struct GlobalLookup {
  const TopologyView& t;
  std::uint32_t index;
  const Float4* pieces;

  __device__ __forceinline__ Coefficients<float> operator()(int plane) const {
    const float2 one =
        __ldg(reinterpret_cast<const float2*>(t.coefficients) + plane * t.plane_pitch() + index);
    return {one.x, one.y};
  }
};

template <class Variant, class Accumulator, bool Exact, class Arguments>
class ClusterKernel {
 public:
  /// It takes the list's entries from `first` to `stop`.
  __device__ __forceinline__ ClusterKernel(Arguments a, int cluster, const ListHeader& list,
                                           int first, int stop)
      : a_(a),
        first_slot_(cluster * cluster_size),
        own_(a.w, first_slot_),
        pivot_(pivot_of(a.w.bounds[cluster])),
        padding_(a.w.padding_entry(a.images())),
        sums_(a.w.sums),
        stream_(a.w, a.images(), a.lattice.box,
                in_global(in_global(a.w.storage)->inner) + list.entries_at() + first, stop - first,
                true) {}

  /// With the numbers that it was made with. A `GroupAccumulator` skips the places in
  /// `other_groups`.
  __device__ __forceinline__ void run(const ListHeader& list, int done, int stop,
                                      std::uint32_t other_groups = 0, int group = 0) {
    group_ = group;
    const Entry* masks = a_.w.storage->outer + list.masks_at();
    const int near_end = min(list.end, stop);
    const int vdw_end = has_forces<Accumulator> ? min(list.lj_end, stop) : near_end;
    const bool staged = can_stage && a_.stages_coefficients;
    if (staged) {
      stage_coefficients();
      if (done >= list.masked_end) await_copies();  // Or else the stream does.
    }
    // The loop that takes masks, and looks the coefficients up in global memory, can do any entry.
    // A far run that has no loop of its own comes back to it.
    int general_end = staged ? min(list.masked_end, stop) : vdw_end;
    Coulomb coulomb{a_.pair.coulomb_cutoff2};
    for (;;) {
#pragma unroll 1
      for (; done < general_end; done += chunk_size) {
        const std::uint32_t mask =
            done + lane() < list.masked_end ? __ldcg(masks + done + lane()) : 0;
        meet<VdwPart, cluster_size, false>(coulomb, mask | other_groups);
      }
      if constexpr (can_stage) {
        __syncwarp();
        meet_staged(Coulomb{a_.pair.coulomb_cutoff2}, done, vdw_end);
      }
      if constexpr (has_forces<Accumulator>) {
#pragma unroll 1
        for (; done < near_end; done += chunk_size) {
          meet<NoVdw, 0, true>(Coulomb{a_.pair.coulomb_cutoff2}, 0,
                               done + 2 * chunk_size >= near_end);
        }
      }
      if (done >= stop) break;
      if constexpr (has_far_loop) {
        if (staged) {
          meet_staged(NoCoulomb{}, done, stop);
          break;
        }
      }
      general_end = stop;
      coulomb.cutoff2 = 0;
    }
    if constexpr (is_for_groups<Accumulator>) {
      groups_.finish();
    } else {
      finish();
    }
  }

 private:
  using Math = ScalarMath<Exact>;
  using VdwPart = typename Variant::VdwPart;
  static constexpr bool can_stage = VdwPart::set != any_set;
  using Coulomb = ScreenedCoulomb<Variant::degree>;
  /// The tuner's choices have far runs, and this degree.
  static constexpr bool has_far_loop =
      Variant::degree == most_plain_degree && Accumulator::width == 3 && !Exact;
  static constexpr int planes = planes_of(VdwPart::set);
  static constexpr int width = Accumulator::width;

  __device__ __forceinline__ StagedCoefficients* staged() const {
    extern __shared__ StagedCoefficients of_all_warps[];
    return of_all_warps + warp_in_block() * planes * a_.w.topology.type_count;
  }

  __device__ __forceinline__ void stage_coefficients() const {
    const TopologyView& t = a_.w.topology;
#pragma unroll 1
    for (int type = lane() / cluster_size; type < t.type_count; type += warp_size / cluster_size) {
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        copy_to_shared(staged()[plane * t.type_count + type].with_place + lane() % cluster_size,
                       t.coefficients + plane * t.plane_pitch() + own_.row + type);
      }
    }
  }

  /// The atoms with a van der Waals part come first in a cluster; in water they are seldom more
  /// than half.
  __device__ __forceinline__ void meet_staged(const auto& coulomb, int& done, int end) {
    constexpr int half = cluster_size / 2;
    constexpr bool has_short_loop =
        Accumulator::width == 3 && (!Accumulator::has_totals || has_far_loop);
    if (!has_short_loop || __any_sync(all_lanes, lane() == half && own_.row != 0)) {
      meet_staged<cluster_size>(coulomb, done, end);
    } else {
      meet_staged<has_short_loop ? half : cluster_size>(coulomb, done, end);
    }
  }

  /// Beside other potentials, tables cost only the chunks in which some pair of types may have one.
  template <int VdwAtoms>
  __device__ __forceinline__ void meet_staged(const auto& coulomb, int& done, int end) {
    constexpr bool has_optional_tables =
        (VdwPart::set & set_of<Tabulated>) != 0 && planes > Tabulated::planes;
    std::uint32_t partners = 0;
    if constexpr (has_optional_tables) {
      partners = a_.w.topology.table_partners[a_.w.type[first_slot_ + lane() % cluster_size]];
#pragma unroll
      for (int distance = 1; distance < cluster_size; distance *= 2)
        partners |= __shfl_xor_sync(all_lanes, partners, distance);
    }
#pragma unroll 1
    for (; done < end; done += chunk_size) {
      if constexpr (has_optional_tables) {
        if (!__any_sync(all_lanes, (partners >> stream_.type % 32 & 1U) != 0)) {
          meet<typename VdwPart::template Without<Tabulated>, VdwAtoms, true>(coulomb, 0);
          continue;
        }
      }
      meet<VdwPart, VdwAtoms, true>(coulomb, 0);
    }
  }

  template <bool Staged>
  __device__ __forceinline__ auto lookup(int place) const {
    const TopologyView& t = a_.w.topology;
    if constexpr (Staged) {
      return StagedLookup{staged() + stream_.type, place, t.type_count, t.pieces};
    } else {
      return GlobalLookup{t, __shfl_sync(all_lanes, own_.row, place) + stream_.type, t.pieces};
    }
  }

  /// One chunk of the list. Only the cluster's first `VdwAtoms` have a van der Waals part.
  template <class Part, int VdwAtoms, bool Staged, class CoulombPart>
  __device__ __forceinline__ void meet(const CoulombPart& coulomb, std::uint32_t mask,
                                       bool types_follow = true) {
    constexpr bool with_energy = Accumulator::needs_energy;
    constexpr bool with_coulomb = !std::is_same_v<CoulombPart, NoCoulomb>;
    const Float4 j = stream_.xq;
    float on_j[width]{};
#pragma unroll
    for (int place = 0; place < (with_coulomb ? cluster_size : VdwAtoms); ++place) {
      const Float4 i = own_.xq[place];
      const Float3 d = i.xyz() - j.xyz();
      const float r2 = separation2<Math>(d);
      PairTerm<float> term;
      bool counts = (mask >> place & 1U) == 0;
      if (place < VdwAtoms) {
        term = evaluate_pair<Math, Part, with_energy>(a_.pair, coulomb, r2, i.w * j.w,
                                                      lookup<Staged>(place));
      } else if constexpr (with_coulomb) {
        term = evaluate_pair<Math, NoVdw, with_energy>(a_.pair, coulomb, r2, i.w * j.w, nullptr);
        counts = r2 < coulomb.cutoff2;
      }
      // Or the compiler moves the whole pair behind a branch, and no two pairs overlap.
      if constexpr (!is_for_groups<Accumulator>) asm volatile("" : "+f"(term.force));
      if constexpr (with_energy && width == 3) {
        if (with_coulomb) asm volatile("" : "+f"(term.coulomb));
        if (place < VdwAtoms) asm volatile("" : "+f"(term.vdw));
      } else if constexpr (with_energy) {
        if (!std::exchange(counts, true)) term = {};
      }
      if (!counts) continue;
      if constexpr (Accumulator::has_totals) {
        if (with_coulomb) totals_.coulomb += term.coulomb;
        if (place < VdwAtoms) totals_.vdw += term.vdw;
      }
      Accumulator::template add<Math, (VdwAtoms > 0)>(Contact<float>{term, d, i.w, j.w},
                                                      on_i_[place], on_j);
    }
    add_virial(j, on_j);
    const std::uint32_t slot = a_.images().slot_of(stream_.entry);
    if constexpr (width == 3 && !Exact) {
      // The padding gets no force, and nor does an atom that is only in the buffer.
      add_forces_of_warp<pair_threads>(
          sums_, slot, {on_j[0], on_j[1], on_j[2]},
          (__float_as_uint(on_j[0]) | __float_as_uint(on_j[1]) | __float_as_uint(on_j[2])) << 1 !=
              0,
          first_slot_ + lane() % cluster_size);
    } else if (stream_.entry != padding_) {
      add_to_slot(slot, on_j);
    }
    stream_.advance(types_follow);
  }

  __device__ __forceinline__ void add_virial(const Float4& at, const float (&sums)[width]) {
    if constexpr (Accumulator::has_totals) {
      add_r_times_f<Math>(at.xyz() - pivot_, Float3{sums[0], sums[1], sums[2]}, totals_.r_times_f);
    }
  }

  __device__ __forceinline__ void add_to_slot(std::uint32_t slot, const float (&v)[width]) {
    if constexpr (is_for_groups<Accumulator>) {
      const Workspace& w = a_.w;
      const int other = w.topology.group[w.anchor[slot].atom];
      groups_.add(w.group_tallies.at(warp_in_grid(), group_, other, false), a_.tally_rounding, v[0],
                  v[1]);
    } else {
      const auto at = [&](int k) { return k < width ? v[k % width] : 0.0F; };
      add_to_plane<Exact, lesser(+width, 4)>(sums_, Accumulator::first_plane, slot,
                                             {at(0), at(1), at(2), at(3)});
      if constexpr (width > 4)
        add_to_plane<Exact, width - 4>(sums_, Accumulator::first_plane + 1, slot,
                                       {at(4), at(5), at(6), at(7)});
    }
  }

  __device__ __forceinline__ void finish() {
#pragma unroll
    for (int place = 0; place < cluster_size; ++place) add_virial(own_.xq[place], on_i_[place]);
    if constexpr (Accumulator::has_totals)
      add_tallies(totals_, false, a_.w.tally, a_.tally_rounding);
    float total[width];
#pragma unroll
    for (int which = 0; which < width; ++which) {
      float sum[cluster_size];
#pragma unroll
      for (int place = 0; place < cluster_size; ++place) sum[place] = on_i_[place][which];
      total[which] = warp_sums(sum);
    }
    const int slot = first_slot_ + lane() / 4;
    if constexpr (width == 3 && !Exact) {
      // Four lanes have the same sums, and the last of them none to add.
      const int axis = lane() % 4;
      if (axis < 3)
        atomicAdd(&in_global(sums_.fast[force_plane])[slot].x + axis,
                  axis == 0 ? total[0] : (axis == 1 ? total[1] : total[2]));
    } else if (lane() % 4 == 0) {
      add_to_slot(slot, total);
    }
  }

  Arguments a_;  ///< A reference.
  int first_slot_;
  OwnAtoms own_;
  Float3 pivot_;
  // Copies, since a batch's workspace is in global memory.
  Entry padding_;
  SlotSums sums_;
  EntryStream<pair_threads> stream_;
  float on_i_[cluster_size][width]{};
  PairSums<float> totals_{};
  int group_;
  GroupRun groups_;
};

}  // namespace nbtwin::cuda
