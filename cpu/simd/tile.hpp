// A batch of list entries: loading their atoms, and adding to their sums.
#pragma once

#include "cpu/runtime/sums.hpp"
#include "cpu/simd/pack_math.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

NBTWIN_INLINE Ints load_entries(const Entry* entries) {
  return Ints::load_unaligned(reinterpret_cast<const std::int32_t*>(entries));
}
NBTWIN_INLINE void store_entries(Entry* to, const Ints& entries) {
  entries.store_unaligned(reinterpret_cast<std::int32_t*>(to));
}
NBTWIN_INLINE Ints slots_of(const Ints& entries, const Images& images = {}) {
  return reinterpret_cast<Ints::register_type>(reinterpret_cast<Words>(entries.data) >>
                                               images.bits());
}

/// `Images::far_shift` of each lane.
NBTWIN_INLINE Vector3<Lanes> far_shifts(const Ints& entries, const ShiftTable& shifts) {
  const Images& images = shifts.images;
  const auto along = [&](int axis, unsigned below) NBTWIN_LAMBDA {
    const Ints field = (entries >> static_cast<int>(below)) & Ints((1 << images.field(axis)) - 1);
    return Lanes(xsimd::to_float(field - Ints(images.reach(axis) + 1)));
  };
  return shifts.box.apply(Vector3<Lanes>{along(0, 0), along(1, images.field(0)),
                                         along(2, images.field(0) + images.field(1))});
}

/// The points at `places`, moved to the periodic images of `entries`.
NBTWIN_INLINE Columns load_shifted(const Places& places, const Float4* points, const Ints& entries,
                                   const ShiftTable& shifts) {
  if (!shifts.images.are_neighbours()) [[unlikely]] {
    const Columns j = places.load(points);
    const Vector3<Lanes> shift = far_shifts(entries, shifts);
    return {j.x + shift.x, j.y + shift.y, j.z + shift.z, j.w};
  }
  if constexpr (width == widest_batch) {
    // The lookup heeds only an index's low bits, which are the image.
    static_assert(1U << Images::neighbour_bits == lookup_pitch);
    const Columns j = places.load(points);
    return {j.x + Lanes(lookup(shifts.x, entries, lookup_pitch)),
            j.y + Lanes(lookup(shifts.y, entries, lookup_pitch)),
            j.z + Lanes(lookup(shifts.z, entries, lookup_pitch)), j.w};
  } else {
    const Ints image = entries & Ints(lookup_pitch - 1);
    if (xsimd::all(image == Ints(central_image_index))) return places.load(points);
    const Places images(image);
    const auto quads = [&](int first) NBTWIN_LAMBDA {
      return places.quads(points, first) + images.quads(shifts.rows, first);
    };
    return transposed(quads(0), quads(1), quads(2), quads(3));
  }
}

/// Where a batch of list entries' atoms are.
NBTWIN_INLINE Vector3<Lanes> positions_of(const Ints& entries, const Float4* xq,
                                          const ShiftTable& shifts) {
  return load_shifted(Places(slots_of(entries, shifts.images)), xq, entries, shifts).xyz();
}

/// `values` are `Columns`, or a vector; what it then adds to each fourth number means nothing.
template <class Values>
NBTWIN_INLINE void add_at(const Places& slots, const PartPlane<false>& plane,
                          const Values& values) {
  // With one pointer, the compiler would spend an instruction on each address.
  Float4* const sums = plane.sums;
  const Float4* before = opaque(sums);
  for_each_row(values, [&](int lane, Quad row) NBTWIN_LAMBDA {
    *reinterpret_cast<Quad*>(slots.at(sums, lane)) =
        *reinterpret_cast<const Quad*>(slots.at(before, lane)) + row;
  });
}

NBTWIN_INLINE void add_at(const Places& slots, const PartPlane<true>& plane, const Columns& v) {
  const Batch size = xsimd::abs(v.x.part[0]) + xsimd::abs(v.y.part[0]) + xsimd::abs(v.z.part[0]) +
                     xsimd::abs(v.w.part[0]);
  ExactSums* const sums = plane.sums;
  if (xsimd::all(size < Batch(largest_exact_force))) {
    const Lanes quanta(force_quanta);
    for_each_row(Columns{quanta * v.x, quanta * v.y, quanta * v.z, quanta * v.w},
                 [&](int lane, Quad row)
                     NBTWIN_LAMBDA { add_rounded(slots.at(sums, lane)->sum, row); });
  } else {
    const Columns large = v;
    for (int lane = 0; lane < width; ++lane) {
      plane.add(slots.at(sums, lane) - sums,
                Quad{large.x[lane], large.y[lane], large.z[lane], large.w[lane]});
    }
  }
}
NBTWIN_INLINE void add_at(const Places& slots, const PartPlane<true>& plane,
                          const Vector3<Lanes>& f) {
  add_at(slots, plane, Columns{f.x, f.y, f.z, Lanes(0.0F)});
}

/// Adds each lane's term to a tally.
NBTWIN_INLINE auto tally_adder(Part& part, TallyRounding round) {
  return [&part, round](Tally tally, const Lanes& terms) {
    double rounded[width];
    for (int lane = 0; lane < width; ++lane) rounded[lane] = round(terms[lane]);
    NBTWIN_UNROLL
    for (int half = width / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) rounded[lane] += rounded[lane + half];
    }
    part.tally[tally] += rounded[0];
  };
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
