// The pair loop. A cluster's list is gathered into lanes, met by the i-atoms, and its sums
// scattered, in loops of their own: each is then short enough for the processor to overlap its
// rounds.
#include <tuple>

#include "cpu/pair/neighbour_prefetch.hpp"
#include "cpu/pair/sweep.hpp"
#include "cpu/simd/level.hpp"
#include "layout/pivot.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

/// The numbers of one plane, from an accumulator's sums.
template <int Plane, int Width>
NBTWIN_INLINE Columns columns_of(const Lanes (&sums)[Width]) {
  const auto at = [&](int k) NBTWIN_LAMBDA { return k < Width ? sums[k % Width] : Lanes(0.0F); };
  constexpr int first = Plane * SlotSums::plane_width;
  return {at(first), at(first + 1), at(first + 2), at(first + 3)};
}

template <class Accumulator, bool Exact>
class ClusterKernel {
 public:
  ClusterKernel(const Context& c, Part& part, const Request& request)
      : c_(c), part_(part), totals_(c, part, request), tiles_(part.scratch.as<Tile>()) {
    // Build time matters, so only the usual steps have sweeps of their own.
    constexpr bool forces_alone = std::is_same_v<Accumulator, ForceAccumulator>;
    constexpr BuiltFor for_forces = Exact ? BuiltFor::common_uses : BuiltFor::speed;
    constexpr BuiltFor for_more =
        has_forces<Accumulator> && !Exact ? BuiltFor::common_uses : BuiltFor::everything;
    constexpr BuiltFor use = forces_alone ? for_forces : for_more;
    std::tie(with_vdw_, far_) =
        pick_pair_variant<use>(c.plan->pairs.pair.vdw, 0, []<class Variant>() {
          using VdwPart = typename Variant::VdwPart;
          return std::pair<Sweep, Sweep>(&sweep<VdwPart, Accumulator, Exact>, &sweep < VdwPart,
                                         Accumulator, Exact, !forces_alone || Exact >);
        });
  }

  /// Meanwhile it fetches the list of a `later` cluster into the cache.
  void run(int cluster, int later) {
    if constexpr (is_for_groups<Accumulator>) {
      for (unsigned left = full_mask; left != 0;) {
        const unsigned same = next_group(c_.w, cluster, left, group_);
        if (same != 0) take_list(cluster, later, full_mask & ~same);
      }
    } else {
      take_list(cluster, later, 0);
    }
  }

 private:
  using Tile = Visitors<Accumulator>;
  using Sweep = void (*)(const Context&, const Visit<Accumulator>&, int, int, int,
                         LaneSums<Accumulator>&);
  static constexpr int batches = warp_batches<Exact>;
  static constexpr int bundle = bundle_size<Accumulator>;
  static constexpr int sum_count = Accumulator::width;
  static_assert(sizeof(Tile) * ((stretch_entries + chunk_size) / width) <= scratch_bytes);

  void take_list(int cluster, int later, unsigned other_groups) {
    const int first_slot = cluster * cluster_size;
    const ListHeader list = c_.w.inner[cluster];
    const Entry* entries = c_.w.storage->inner + list.entries_at();
    const Entry* masks = c_.w.storage->outer + list.masks_at();
    const ListHeader later_list = c_.w.inner[later];
    const Entry* coming = c_.w.storage->inner + later_list.entries_at();
    for (int k = 0; k < later_list.masked_end; k += widest_batch) {
      __builtin_prefetch(c_.w.storage->outer + later_list.masks_at() + k);
    }
    if constexpr (Accumulator::has_totals) pivot_ = pivot_of(c_.w.bounds[cluster]);
    clear();
    for (int done = 0; done < list.end; done += stretch_entries) {
      const auto tiles_to = [&](int end) {
        return divide_up(clamped(end - done, 0, stretch_entries), width);
      };
      const Visit<Accumulator> visit{c_.w.xq + first_slot,
                                     c_.w.type + first_slot,
                                     tiles_,
                                     masks + lesser(done, list.masked_end),
                                     tiles_to(list.masked_end),
                                     other_groups,
                                     c_.plan->pairs.pair.coulomb_cutoff2};
      const int tiles = tiles_to(list.end);
      const int vdw_tiles = has_forces<Accumulator> ? tiles_to(list.lj_end) : tiles;
      gather(c_, entries + done, coming, tiles, slots_, tiles_);
      gather_types(visit.masked_tiles, (list.lj_end - done) / width, vdw_tiles);
      meet(with_vdw_, visit, vdw_tiles, tiles);
      scatter(tiles);
    }
    for (int done = list.far_begin(); done < list.far_end(); done += stretch_entries) {
      const int count = lesser(list.far_end() - done, stretch_entries);
      const int tiles = divide_up(count, width);
      gather(c_, entries + done, coming + done, tiles, slots_, tiles_);
      gather_types(0, count / width, tiles);
      meet(far_, {c_.w.xq + first_slot, c_.w.type + first_slot, tiles_, masks, 0, other_groups, 0},
           tiles, tiles);
      scatter(tiles);
    }
    if constexpr (!is_for_groups<Accumulator>) finish(first_slot);
  }

  /// Meanwhile it fetches as much of the list at `coming` into the cache.
  [[gnu::noinline]] static void gather(const Context& __restrict c, const Entry* entries,
                                       const Entry* coming, int count, Places* slots, Tile* tiles) {
    const Images images = c.shifts.images;
    for (std::ptrdiff_t k = 0; k < count; ++k)
      slots[k].set(slots_of(load_entries(entries + k * width), images));
    for (std::ptrdiff_t k = 0; k < count; ++k) {
      __builtin_prefetch(coming + k * width);
      tiles[k].xq = load_shifted(slots[k], c.w.xq, load_entries(entries + k * width), c.shifts);
      NBTWIN_UNROLL
      for (Lanes& sum : tiles[k].sums) sum = Lanes(0.0F);
    }
  }

  /// With one LJ type, as in water, the tiles inside the LJ run need no look.
  void gather_types(int masked_count, int lj_inside, int count) {
    const std::int32_t* const types = c_.w.type;
    const bool has_one = c_.w.topology.type_count == 2;
    Tile* const tiles = tiles_;
    for (int k = 0; k < count; ++k) {
      if (has_one && masked_count <= k && k < lj_inside) {
        Ints(1).store_aligned(tiles[k].type);
        continue;
      }
      NBTWIN_UNROLL
      for (int lane = 0; lane < width; ++lane)
        tiles[k].type[lane] = opaque(*slots_[k].at(types, lane));
    }
  }

  void clear() {
    for (LaneSums<Accumulator>& sums : sums_) {
      NBTWIN_UNROLL
      for (auto& on_i : sums.on_i) {
        NBTWIN_UNROLL
        for (Lanes& sum : on_i) sum = Lanes(0.0F);
      }
      if constexpr (Accumulator::has_totals) sums.totals = {};
    }
  }

  void meet(Sweep with_vdw, const Visit<Accumulator>& visit, int vdw_tiles, int tiles) {
    const auto take = [&](int first, int from, int end, int batch) {
      // A cluster's atoms with a van der Waals part come first.
      const int plain = lesser(
          !has_forces<Accumulator> || visit.type[first] != 0 ? vdw_tiles : visit.masked_tiles, end);
      with_vdw(c_, visit, first, from, plain, sums_[batch]);
      if constexpr (has_forces<Accumulator>) {
        if (visit.coulomb_cutoff2 == 0) return;
        sweep<NoVdw, Accumulator, Exact>(c_, visit, first,
                                         from + round_up(greater(plain - from, 0), batches), end,
                                         sums_[batch]);
      }
    };
    if (Exact && Accumulator::has_totals) {
      // A lane of the GPU adds up its energies j by j.
      for (int tile = 0; tile < tiles; ++tile) {
        for (int first = 0; first < cluster_size; first += bundle)
          take(first, tile, tile + 1, tile % batches);
      }
    } else {
      for (int first = 0; first < cluster_size; first += bundle) {
        for (int batch = 0; batch < batches; ++batch) take(first, batch, tiles, batch);
      }
    }
    if constexpr (Accumulator::has_totals) {
      for (int k = 0; k < tiles; ++k)
        add_virial(tiles_[k].xq.xyz(), tiles_[k].sums, sums_[k % batches]);
    }
  }

  [[gnu::noinline]] void scatter(int count) const {
    const Tile* const tiles = tiles_;
    if constexpr (is_for_groups<Accumulator>) {
      for (int k = 0; k < count * width; ++k) {
        const std::int32_t atom = slots_[k / width].at(c_.w.anchor, k % width)->atom;
        const Lanes* sums = tiles[k / width].sums;
        if (atom != no_atom)
          totals_.group(group_, c_.w.topology.group[atom], false, sums[0][k % width],
                        sums[1][k % width]);
      }
    } else if constexpr (sum_count == 3) {
      const PartPlane<Exact> plane(c_, part_, force_plane);
      for (int k = 0; k < count; ++k) add_at(slots_[k], plane, columns_of<0>(tiles[k].sums).xyz());
    } else {
      const PartPlane<Exact> first(c_, part_, Accumulator::first_plane);
      const PartPlane<Exact> second(c_, part_, Accumulator::first_plane + 1);
      for (int k = 0; k < count; ++k) {
        add_at(slots_[k], first, columns_of<0>(tiles[k].sums));
        add_at(slots_[k], second, columns_of<1>(tiles[k].sums));
      }
    }
  }

  NBTWIN_INLINE void add_virial(const Vector3<Lanes>& at, const Lanes* force,
                                LaneSums<Accumulator>& to) const {
    add_r_times_f<PackMath<Exact>>(at - pivot_.as<Lanes>(), {force[0], force[1], force[2]},
                                   to.totals.r_times_f);
  }

  void finish(int first_slot) {
    if constexpr (Accumulator::has_totals) {
      for (LaneSums<Accumulator>& sums : sums_) {
        for (int place = 0; place < cluster_size; ++place) {
          add_virial(c_.w.xq[first_slot + place].xyz().template as<Lanes>(), sums.on_i[place],
                     sums);
        }
        for_each_tally(sums.totals, false, tally_adder(part_, c_.plan->tally_rounding));
      }
    }
    for (int place = 0; place < cluster_size; ++place) {
      for (int half = batches / 2; half > 0; half /= 2) {
        for (int k = 0; k < half * sum_count; ++k) {
          Lanes& sum = sums_[k / sum_count].on_i[place][k % sum_count];
          sum = sum + sums_[k / sum_count + half].on_i[place][k % sum_count];
        }
      }
      const auto& sums = sums_[0].on_i[place];
      PartPlane<Exact>(c_, part_, Accumulator::first_plane)
          .add(first_slot + place, fold(columns_of<0>(sums)));
      if constexpr (sum_count > SlotSums::plane_width) {
        PartPlane<Exact>(c_, part_, Accumulator::first_plane + 1)
            .add(first_slot + place, fold(columns_of<1>(sums)));
      }
    }
  }

  const Context& c_;
  Part& part_;
  ThreadSums totals_;
  Sweep with_vdw_, far_;
  Tile* tiles_;
  int group_ = 0;
  Float3 pivot_{};
  LaneSums<Accumulator> sums_[batches]{};
  Places slots_[stretch_entries / width];
};

template <class Accumulator, bool Exact>
void run_clusters(const Context& c, Part& part, const Request& request) {
  ClusterKernel<Accumulator, Exact> kernel(c, part, request);
  NeighbourPrefetch neighbours(c);
  for (int cluster = part.first_cluster; cluster < part.end_cluster; ++cluster) {
    if (c.w.inner[cluster].far_end() == 0) continue;
    neighbours.advance(cluster, PartPlane<Exact>(c, part, force_plane).sums);
    kernel.run(cluster, lesser(cluster + 2, part.end_cluster - 1));
  }
}

}  // namespace

void pairs(const Context& c, Part& part, const Request& request, Accumulation accumulation) {
  Accumulators::pick(static_cast<int>(accumulation), [&]<class Accumulator>() {
    (c.w.sums.is_exact() ? run_clusters<Accumulator, true>
                         : run_clusters<Accumulator, false>)(c, part, request);
  });
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
