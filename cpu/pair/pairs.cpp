#include "cpu/pair/neighbour_prefetch.hpp"
#include "cpu/pair/sweep.hpp"
#include "cpu/simd/kernels.hpp"

// A cluster's list is gathered into lanes, met by the i-atoms, and its forces scattered, in loops
// of their own: each is then short enough for the processor to overlap its rounds.
namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

static_assert(sizeof(Visitors) * ((stretch_entries + chunk_size) / width) <= scratch_bytes);

using Sweep = void (*)(const Context&, const Visit&, int, int, int, LaneSums&);

struct Sweeps {
  Sweep with_lj, without_lj;
  bool totals;
};

template <bool Exact, class Coulomb, class Lj>
Sweeps sweeps_for(PairPotential<Coulomb, Lj> /*potential*/, bool totals) {
  if (totals) return {&sweep<Lj, Exact, true, true>, &sweep<Lj, Exact, true, true>, true};
  return {&sweep<Lj, Exact, false, true>, &sweep<ShiftedLj, Exact, false, false>, false};
}

/// Meanwhile it fetches as much of the list at `coming` into the cache.
[[gnu::noinline]] void gather(const Context& __restrict c, const Entry* entries,
                              const Entry* coming, int count, Places* slots, Visitors* tiles) {
  for (std::ptrdiff_t k = 0; k < count; ++k)
    slots[k].set(slots_of(load_entries(entries + k * width)));
  const Lanes zero(0.0F);
  for (std::ptrdiff_t k = 0; k < count; ++k) {
    __builtin_prefetch(coming + k * width);
    tiles[k].xq = load_shifted(slots[k], c.w.xq, load_entries(entries + k * width), c.shifts);
    tiles[k].force = {zero, zero, zero};
  }
}

/// With one LJ type, as in water, the tiles inside the LJ run need no look.
void gather_types(const Context& __restrict c, const Places* slots, int masked_count, int lj_inside,
                  int count, Visitors* tiles) {
  for (int k = 0; k < count; ++k) {
    if (c.w.topology.type_count == 2 && masked_count <= k && k < lj_inside) {
      Ints(1).store_aligned(tiles[k].type);
      continue;
    }
    NBTWIN_UNROLL
    for (int lane = 0; lane < width; ++lane) {
      tiles[k].type[lane] = opaque(*slots[k].at(c.w.type, lane));
    }
  }
}

template <class Sum>
[[gnu::noinline]] void scatter(const Places* slots, const Visitors* tiles, int count, Sum* forces) {
  for (int k = 0; k < count; ++k) add_forces_at(slots[k], forces, tiles[k].force);
}

template <bool Exact>
class ClusterKernel {
 public:
  ClusterKernel(const Context& c, Part& part, const Sweeps& sweeps)
      : c_(c), part_(part), sweeps_(sweeps), tiles_(part.scratch.as<Visitors>()) {}

  /// Meanwhile it fetches the list of a `later` cluster into the cache.
  void run(int cluster, int later) {
    const int first_slot = cluster * cluster_size;
    const ListHeader list = c_.w.inner[cluster];
    const Entry* entries = c_.w.storage->inner + list.entries_at();
    const Entry* masks = c_.w.storage->outer + list.masks_at();
    const ListHeader later_list = c_.w.inner[later];
    const Entry* coming = c_.w.storage->inner + later_list.entries_at();
    for (int k = 0; k < later_list.masked_end; k += widest_batch) {
      __builtin_prefetch(c_.w.storage->outer + later_list.masks_at() + k);
    }
    clear();
    for (int done = 0; done < list.end; done += stretch_entries) {
      const auto tiles_to = [&](int end) {
        return divide_up(clamped(end - done, 0, stretch_entries), width);
      };
      const Visit visit{c_.w.xq + first_slot, c_.w.type + first_slot, tiles_,
                        masks + lesser(done, list.masked_end), tiles_to(list.masked_end)};
      const int tiles = tiles_to(list.end);
      const int lj_tiles = sweeps_.totals ? tiles : tiles_to(list.lj_end);
      gather(c_, entries + done, coming, tiles, slots_, tiles_);
      gather_types(c_, slots_, visit.masked_tiles, (list.lj_end - done) / width, lj_tiles, tiles_);
      meet(visit, lj_tiles, tiles);
      scatter(slots_, tiles_, tiles, part_.forces<Exact>());
    }
    finish(first_slot);
  }

 private:
  static constexpr int batches = warp_batches<Exact>;

  void clear() {
    const Lanes zero(0.0F);
    for (LaneSums& sums : sums_) {
      NBTWIN_UNROLL
      for (Vector3<Lanes>& on_i : sums.on_i) on_i = {zero, zero, zero};
      if (sweeps_.totals) sums.totals = {};
    }
  }

  void meet(const Visit& visit, int lj_tiles, int tiles) {
    if (Exact && sweeps_.totals) {
      // A lane of the GPU adds up its energies j by j.
      for (int tile = 0; tile < tiles; ++tile) {
        for (int first = 0; first < cluster_size; first += bundle) {
          sweeps_.with_lj(c_, visit, first, tile, tile + 1, sums_[tile % batches]);
        }
      }
      return;
    }
    for (int first = 0; first < cluster_size; first += bundle) {
      // A cluster's atoms with LJ come first.
      const int plain = visit.type[first] != 0 ? lj_tiles : visit.masked_tiles;
      for (int batch = 0; batch < batches; ++batch) {
        sweeps_.with_lj(c_, visit, first, batch, plain, sums_[batch]);
        sweeps_.without_lj(c_, visit, first, round_up(plain - batch, batches) + batch, tiles,
                           sums_[batch]);
      }
    }
  }

  void finish(int first_slot) {
    if (sweeps_.totals) {
      for (const LaneSums& sums : sums_) {
        for_each_tally(sums.totals, false, tally_adder(part_, c_.plan->tally_rounding));
      }
    }
    for (int place = 0; place < cluster_size; ++place) {
      for (int half = batches / 2; half > 0; half /= 2) {
        for (int k = 0; k < half; ++k) {
          sums_[k].on_i[place] = sums_[k].on_i[place] + sums_[k + half].on_i[place];
        }
      }
      add_force(part_.forces<Exact>()[first_slot + place], fold(sums_[0].on_i[place]));
    }
  }

  const Context& c_;
  Part& part_;
  Sweeps sweeps_;
  Visitors* tiles_;
  LaneSums sums_[batches]{};
  Places slots_[stretch_entries / width];
};

}  // namespace

void pairs(const Context& c, Part& part, bool totals) {
  pick_flag(c.plan->settings.exact, [&]<bool Exact>() {
    ClusterKernel<Exact> kernel(
        c, part, pick_pair_variant(c.plan->potentials.variant, [&]<class Potential>() {
          return sweeps_for<Exact>(Potential{}, totals);
        }));
    NeighbourPrefetch neighbours(c);
    for (int cluster = part.first_cluster; cluster < part.end_cluster; ++cluster) {
      if (c.w.inner[cluster].end == 0) continue;
      neighbours.advance(cluster, part.forces<Exact>());
      kernel.run(cluster, lesser(cluster + 2, part.end_cluster - 1));
    }
  });
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
