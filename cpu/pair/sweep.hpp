#pragma once

#include "cpu/simd/tile.hpp"

// The inner loop of the pair kernel: a few i-atoms past j-atoms that have been gathered already.
namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

/// I-atoms whose pairs go through the potential together. More sums leave registers for fewer.
template <class Accumulator>
inline constexpr int bundle_size = width == widest_batch ? 2 : (Accumulator::width > 4 ? 1 : 4);

/// Exact mode keeps a sum for each of a warp's 32 lanes, as the GPU does.
template <bool Exact>
inline constexpr int warp_batches = Exact ? chunk_size / width : 1;

/// A tile of j-atoms on its way past a cluster.
template <class Accumulator>
struct Visitors {
  Columns xq;
  Lanes sums[Accumulator::width];
  alignas(Ints) std::int32_t type[width];
};

/// What one batch of a warp's lanes sums over a cluster's list.
template <class Accumulator>
struct LaneSums {
  Lanes on_i[cluster_size][Accumulator::width];
  PairSums<Lanes> totals;
};

/// One cluster and a stretch of its list.
template <class Accumulator>
struct Visit {
  const Float4* xq;
  const std::int32_t* type;
  Visitors<Accumulator>* tiles;
  const Entry* masks;
  int masked_tiles;
  unsigned other_groups;  ///< The places that this pass of a `GroupAccumulator` skips.
  float coulomb_cutoff2;  ///< 0 in the far run.
};

/// The coefficients of a bundle's types with a tile's.
template <class Bundle>
struct BundleLookup {
  const CoefficientRows& rows;
  const std::ptrdiff_t* row_start;
  const std::int32_t* types;
  int type_count;
  const Float4* pieces;

  NBTWIN_INLINE Coefficients<Bundle> operator()(int plane) const {
    const Ints type = Ints::load_aligned(types);
    const auto half = [&](const float* table) NBTWIN_LAMBDA {
      return Bundle::of(
          [&](int k) NBTWIN_LAMBDA { return lookup(table + row_start[k], type, type_count); });
    };
    return {half(rows.of(plane, 0)), half(rows.of(plane, 1))};
  }
};

/// Chooses in the loop how to evaluate the screening. The branch costs nothing, and saves building
/// each kernel for every degree.
template <bool Exact, class Bundle>
struct Screening {
  const ScreeningTable& table;
  float cutoff2;

  template <class Math>
  [[nodiscard]] NBTWIN_INLINE Bundle screening_force(const ScreeningFit& fit,
                                                     const Bundle& r2) const {
    if (fit.degree == 0) return ScreenedCoulomb<0>::screening_force<Math>(fit, r2);
    if (fit.degree == most_plain_degree && (has_fma || !Exact))
      return ScreenedCoulomb<most_plain_degree>::screening_force<Math>(fit, r2);
    if constexpr (!Exact && width == widest_batch) {
      return from_table<Math>(r2);
    } else {
      return by_degree(fit, [&](auto known) NBTWIN_LAMBDA {
        return known.template screening_force<Math>(fit, r2);
      });
    }
  }

  template <class Math>
  [[nodiscard]] NBTWIN_INLINE static Bundle screening_potential(const ScreeningFit& fit,
                                                                const Bundle& r2) {
    if (fit.degree == most_plain_degree && (has_fma || !Exact))
      return ScreenedCoulomb<most_plain_degree>::screening_potential<Math>(fit, r2);
    return by_degree(fit, [&](auto known) NBTWIN_LAMBDA {
      return known.template screening_potential<Math>(fit, r2);
    });
  }

  template <class Evaluate>
  NBTWIN_INLINE static Bundle by_degree(const ScreeningFit& fit, const Evaluate& evaluate) {
    if constexpr (has_fma || !Exact) {
      constexpr int low = screening_degrees[2];
      constexpr int usual = screening_degrees[3];
      if (fit.degree == low) return evaluate(ScreenedCoulomb<low>{});
      if (fit.degree == usual) return evaluate(ScreenedCoulomb<usual>{});
    }
    return evaluate(ScreenedCoulomb<any_degree>{});
  }

  /// The lookup heeds only an index's low bits, and past the cut-off any piece will do.
  template <class Math>
  [[nodiscard]] NBTWIN_INLINE Bundle from_table(const Bundle& r2) const {
    const Bundle piece = Math::fma(r2, Bundle(table.to_piece), Bundle(rounding_offset));
    const auto term = [&](int power) NBTWIN_LAMBDA {
      return Bundle::of([&](int k) NBTWIN_LAMBDA {
        return lookup(table.coefficient[power], same_lanes<Ints>(piece.part[k]),
                      ScreeningTable::pieces);
      });
    };
    Bundle sum = term(ScreeningTable::terms - 1);
    NBTWIN_UNROLL
    for (int power = ScreeningTable::terms - 2; power >= 0; --power)
      sum = Math::fma(sum, r2, term(power));
    return sum;
  }
};

template <int Count>
NBTWIN_INLINE void copy_lanes(const Lanes (&from)[Count], Lanes (&to)[Count]) {
  NBTWIN_UNROLL
  for (int k = 0; k < Count; ++k) to[k] = from[k];
}

/// Takes the bundle of i-atoms that starts at place `first` past the tiles from `from` to `end`
/// that belong to one batch of the warp. Only with a van der Waals part does it heed masks.
template <class VdwPart, class Accumulator, bool Exact, bool WithCoulomb = true>
void sweep(const Context& __restrict c, const Visit<Accumulator>& visit, int first, int from,
           int end, LaneSums<Accumulator>& sums) {
  if (from >= end) return;
  using Math = PackMath<Exact>;
  using Tile = Visitors<Accumulator>;
  constexpr int bundle = bundle_size<Accumulator>;
  constexpr bool with_vdw = VdwPart::set != 0;
  using Bundle = Pack<bundle>;
  const float coulomb_cutoff2 = visit.coulomb_cutoff2;
  const auto screening = [&] {
    if constexpr (WithCoulomb) {
      return Screening<Exact, Bundle>{c.screening, coulomb_cutoff2};
    } else {
      return NoCoulomb{};
    }
  }();
  const PairParameters& p = c.screening.pair;
  const Float4* own = visit.xq + first;
  const Vector3<Bundle> i{Bundle::of([&](int k) NBTWIN_LAMBDA { return Batch(own[k].x); }),
                          Bundle::of([&](int k) NBTWIN_LAMBDA { return Batch(own[k].y); }),
                          Bundle::of([&](int k) NBTWIN_LAMBDA { return Batch(own[k].z); })};
  const Bundle charge = Bundle::of([&](int k) NBTWIN_LAMBDA { return Batch(own[k].w); });
  Tile* const tiles = visit.tiles;
  const int masked_tiles = visit.masked_tiles;
  std::ptrdiff_t row_start[bundle];
  Lanes on_i[bundle][Accumulator::width];
  NBTWIN_UNROLL
  for (int k = 0; k < bundle; ++k) {
    row_start[k] = visit.type[first + k] * c.coefficients.row_pitch;
    copy_lanes(sums.on_i[first + k], on_i[k]);
  }

  Lanes coulomb = sums.totals.coulomb;
  Lanes vdw = sums.totals.vdw;

  const auto separations = [&](const Tile& j) NBTWIN_LAMBDA {
    return Vector3<Bundle>{i.x - Bundle(j.xq.x.part[0]), i.y - Bundle(j.xq.y.part[0]),
                           i.z - Bundle(j.xq.z.part[0])};
  };
  const auto evaluate = [&](int tile, const Bundle& r2) NBTWIN_LAMBDA {
    const Tile& j = tiles[tile];
    const PairTerm<Bundle> term = evaluate_pair<Math, VdwPart, Accumulator::needs_energy>(
        p, screening, r2, charge * Bundle(j.xq.w.part[0]),
        BundleLookup<Bundle>{c.coefficients, row_start, j.type, c.w.topology.type_count,
                             c.w.topology.pieces});

    const bool has_masks =
        is_for_groups<Accumulator> || (with_vdw && WithCoulomb && tile < masked_tiles);
    if (with_vdw && !has_masks) return term;
    PackMask<bundle> counts = r2 < Bundle(with_vdw ? p.cutoff2 : coulomb_cutoff2);
    if (has_masks) {
      Ints mask(0);
      if (tile < masked_tiles) mask = load_entries(visit.masks + std::ptrdiff_t{tile} * width);
      if constexpr (is_for_groups<Accumulator>)
        mask |= Ints(static_cast<std::int32_t>(visit.other_groups));
      NBTWIN_UNROLL
      for (int k = 0; k < bundle; ++k) {
        // Bit 30 alone is the float 2, and no bits at all are 0.
        const Ints skip = (mask << (30 - first - k)) & Ints(1 << 30);
        counts.part[k] = counts.part[k] & (same_lanes<Batch>(skip) < Batch(1.0F));
      }
    }
    const auto kept = [&](const Bundle& values) NBTWIN_LAMBDA {
      return Bundle::of([&](int k) NBTWIN_LAMBDA { return where(counts.part[k], values.part[k]); });
    };
    return PairTerm<Bundle>{kept(term.force), kept(term.coulomb), kept(term.vdw),
                            kept(term.unit_force), kept(term.unit_potential)};
  };
  const auto add_up = [&](Tile& j, const PairTerm<Bundle>& term) NBTWIN_LAMBDA {
    const Vector3<Bundle> d = separations(j);
    Lanes on_j[Accumulator::width];
    copy_lanes(j.sums, on_j);
    NBTWIN_UNROLL
    for (int k = 0; k < bundle; ++k) {
      const auto one = [&](const Bundle& values) NBTWIN_LAMBDA { return Lanes(values.part[k]); };
      const Contact<Lanes> contact{{one(term.force), one(term.coulomb), one(term.vdw),
                                    one(term.unit_force), one(term.unit_potential)},
                                   {one(d.x), one(d.y), one(d.z)},
                                   one(charge),
                                   j.xq.w};
      Accumulator::template add<Math, with_vdw>(contact, on_i[k], on_j);
      if constexpr (Accumulator::has_totals) {
        coulomb = coulomb + contact.term.coulomb;
        if constexpr (with_vdw) vdw = vdw + contact.term.vdw;
      }
    }
    copy_lanes(on_j, j.sums);
  };

  // Three tiles are under way at once, each at another step. One alone is a chain of dependent
  // operations that is longer than the processor looks ahead. The last round reads a tile past
  // the end, and drops it.
  constexpr int step = warp_batches<Exact>;
  Bundle r2 = separation2<Math>(separations(tiles[from]));
  const Bundle zero(0.0F);
  PairTerm<Bundle> pending{zero, zero, zero, zero, zero};
  int tile = from;
  for (; tile < end; tile += step) {
    const Bundle next_r2 = separation2<Math>(separations(tiles[tile + step]));
    const PairTerm<Bundle> term = evaluate(tile, r2);
    if (tile != from) add_up(tiles[tile - step], pending);
    pending = term;
    r2 = next_r2;
  }
  add_up(tiles[tile - step], pending);
  NBTWIN_UNROLL
  for (int k = 0; k < bundle; ++k) copy_lanes(on_i[k], sums.on_i[first + k]);
  if constexpr (Accumulator::has_totals) {
    sums.totals.coulomb = coulomb;
    sums.totals.vdw = vdw;
  }
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
