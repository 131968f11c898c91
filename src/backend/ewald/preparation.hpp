// The phases of a direct Ewald sum that check the input, plan each system and deal its atoms into
// bins. A phase is called as `phase(work, item)` for each of its items, by any thread.
#pragma once

#include <atomic>

#include "backend/ewald/work.hpp"
#include "physics/math.hpp"

namespace nbtwin::ewald {

using Given = EwaldVariables<const void>;

NBTWIN_INLINE void raise_to(std::uint64_t& shared, std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  atomicMax(reinterpret_cast<unsigned long long*>(&shared), value);
#else
  const std::atomic_ref most(shared);
  for (std::uint64_t was = most; was < value && !most.compare_exchange_weak(was, value);) {
  }
#endif
}
NBTWIN_INLINE std::int32_t fetch_add(std::int32_t& shared, std::int32_t value) {
#if defined(__CUDA_ARCH__)
  return atomicAdd(&shared, value);
#else
  return std::atomic_ref(shared).fetch_add(value);
#endif
}
NBTWIN_INLINE std::int32_t exchange(std::int32_t& shared, std::int32_t value) {
#if defined(__CUDA_ARCH__)
  return atomicExch(&shared, value);
#else
  return std::atomic_ref(shared).exchange(value);
#endif
}

NBTWIN_INLINE void report(Fault* fault, Defect defect, std::int64_t system, std::int64_t atom = 0) {
  raise_to(fault->bits, Fault::of(defect, system, atom).bits);
}

/// An item is an atom.
struct CheckAtoms {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t atom) const {
    const std::int64_t system = w.system_of(atom);
    if (system < 0 || system >= w.sum.systems)
      return report(w.fault, Defect::system_number, 0, atom);
    if (atom > 0 && system < w.system_of(atom - 1)) report(w.fault, Defect::order, system, atom);
    if (!(norm2(value_of(w.read_vector(&Given::positions, atom))) < INFINITY))
      report(w.fault, Defect::position, system, atom);
    if (!(fabs(value_of(w.read(&Given::charges, atom))) < INFINITY))
      report(w.fault, Defect::charge, system, atom);
    const double width = value_of(w.read(&Given::widths, atom));
    if (!(width >= 0 && width < INFINITY)) return report(w.fault, Defect::width, system, atom);
    if (width > 0) raise_to(w.widest[system], same_bits<std::uint64_t>(width));
  }
};

/// An item is a system.
struct PlanSystems {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t system) const {
    using Wide = typename Work<Real>::Wide;
    const std::int32_t end = first_atom(w, system + 1);
    const std::int32_t atoms = end - first_atom(w, system);
    w.start[system + 1] = end;
    auto& cell = w.cells[system];
    cell.is_periodic = w.sum.is_periodic == nullptr || w.sum.is_periodic[system];
    cell.beta = 1;
    cell.split = {};
    cell.vectors = Rows<float>{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}.as<Real>();
    if (!cell.is_periodic) return;

    const Rows<Wide> given{w.read_vector(&Given::cells, 3 * system),
                           w.read_vector(&Given::cells, 3 * system + 1),
                           w.read_vector(&Given::cells, 3 * system + 2)};
    const double upright = sqrt(norm2(value_of(given.a))) * sqrt(norm2(value_of(given.b))) *
                           sqrt(norm2(value_of(given.c)));
    if (!(upright < INFINITY)) return report(w.fault, Defect::cell, system);
    // Rounding gives a singular cell about a tenth of this volume.
    const double least = w.sum.precision == Precision::float32 ? 1e-6 : 1e-12;
    if (!(fabs(value_of(given.determinant())) > least * upright))
      return report(w.fault, Defect::flat_cell, system);
    if (atoms <= 0) return;

    const Rows<Wide> vectors = shortened(given);
    cell.split = choose_split(vectors, atoms, w.sharpness,
                              2 * w.sharpness * same_bits<double>(w.widest[system]),
                              waves_per_system + waves_per_atom * atoms);
    if (cell.split.cutoff == 0) return report(w.fault, Defect::long_cell, system);
    cell.beta = w.sharpness / cell.split.cutoff;
    const Rows<Wide> scaled = Wide(cell.beta) * vectors;
    cell.given_reciprocal = given.reciprocal();
    cell.reciprocal = scaled.reciprocal();
    cell.vectors = scaled.template as<Real>();
    cell.volume = scaled.determinant();
    if (value_of(cell.volume) < 0) cell.volume = -cell.volume;
  }

 private:
  template <class Real>
  NBTWIN_INLINE static std::int32_t first_atom(const Work<Real>& w, std::int64_t system) {
    std::int64_t low = 0;
    for (std::int64_t high = w.sum.atoms; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      w.system_of(middle) < system ? low = middle + 1 : high = middle;
    }
    return static_cast<std::int32_t>(low);
  }
};

template <class T>
NBTWIN_INLINE Int3 bin_of(const Vector3<T>& s, const Int3& bins) {
  const auto along = [&](int axis) {
    return static_cast<int>(
        clamped<T>(s[axis] * static_cast<T>(bins[axis]), 0, static_cast<T>(bins[axis] - 1)));
  };
  return {along(0), along(1), along(2)};
}

/// Wraps an atom into its cell, and chains it to the others of its bin. An item is an atom.
struct PlaceAtoms {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t atom) const {
    using Wide = typename Work<Real>::Wide;
    if (w.has_fault()) return;
    const std::int64_t system = w.system_of(atom);
    const auto& cell = w.cells[system];
    Vector3<Wide> s = w.read_vector(&Given::positions, atom);
    if (cell.is_periodic) {
      s = cell.reciprocal.project(Wide(cell.beta) * s);
      s = s - Double3{floor(value_of(s.x)), floor(value_of(s.y)), floor(value_of(s.z))}.as<Wide>();
    } else {
      s = s - value_of(w.read_vector(&Given::positions, w.start[system])).template as<Wide>();
    }
    w.atoms[atom] = {s.template as<Real>(), Real(w.read(&Given::charges, atom))};
    const Wide width = cell.beta * w.read(&Given::widths, atom);
    w.variances[atom] = Real(width * width);

    const Int3 bins = cell.split.bins;
    if (bins == Int3{1, 1, 1}) return;
    const Int3 at = bin_of(value_of(w.atoms[atom].s), bins);
    const std::int32_t bin = w.start[system] + (at.x * bins.y + at.y) * bins.z + at.z;
    w.links[atom] = {bin, exchange(w.bins[bin].last, static_cast<std::int32_t>(atom + 1))};
    fetch_add(w.bins[bin].count, 1);
  }
};

/// Gives each bin its run of `order`. An item is an atom, which stands for the bin of its number.
struct ClaimRuns {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t atom) const {
    if (w.has_fault()) return;
    const std::int64_t system = w.system_of(atom);
    const std::int32_t first = w.start[system];
    auto& bin = w.bins[atom];
    if (atom == first && w.cells[system].split.bins == Int3{1, 1, 1})
      bin.count = w.start[system + 1] - first;
    if (bin.count > 0) bin.start = first + fetch_add(w.claimed[system], bin.count);
  }
};

/// Atoms joined their chains in any order. Counting the lower ones gives each a fixed place, and so
/// the sums the same bits on every run. An item is an atom.
struct OrderAtoms {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t atom) const {
    if (w.has_fault()) return;
    std::int64_t place = atom;
    if (w.cells[w.system_of(atom)].split.bins != Int3{1, 1, 1}) {
      const auto& bin = w.bins[w.links[atom].bin];
      place = bin.start;
      for (std::int32_t other = bin.last; other != 0; other = w.links[other - 1].previous)
        place += other <= atom ? 1 : 0;
    }
    w.order[place] = static_cast<std::int32_t>(atom);
  }
};

}  // namespace nbtwin::ewald
