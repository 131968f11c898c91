// The phases of a direct Ewald sum that do the physics, and the order of all phases. Each number is
// summed by one thread, so a pair is evaluated from both ends and nothing is added atomically.
#pragma once

#include "backend/ewald/preparation.hpp"
#include "physics/gaussian_pair.hpp"

namespace nbtwin::ewald {

template <class Real, class T>
NBTWIN_INLINE Real turns_of(const Vector3<T>& numbers, const Vector3<Real>& s) {
  return numbers.x * s.x + numbers.y * s.y + numbers.z * s.z;
}

template <class Real, class T>
NBTWIN_INLINE Vector3<Real> wave_vector(const Rows<Real>& reciprocal, const Vector3<T>& numbers) {
  return Real(2 * elementary::pi) * reciprocal.combine(numbers.template as<Real>());
}

/// An item is a place in `Work::waves`.
struct SumWaves {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t place) const {
    using T = typename Work<Real>::T;
    using Wide = typename Work<Real>::Wide;
    if (w.has_fault()) return;
    std::int64_t system = 0;
    for (std::int64_t end = w.sum.systems; end - system > 1;) {
      const std::int64_t middle = (system + end) / 2;
      (w.first_wave(middle) <= place ? system : end) = middle;
    }
    const auto& cell = w.cells[system];
    const std::int64_t index = place - w.first_wave(system);
    if (cell.split.cutoff == 0 || index >= cell.split.wave_count()) return;
    const int first = w.start[system];
    const int end = w.start[system + 1];
    typename Work<Real>::Wave wave{
        cell.split.wave_numbers(static_cast<int>(index)).template as<T>(), 0, 0, 0, 0};
    const Wide k2 = norm2(wave_vector(cell.reciprocal, wave.numbers));
    if (index == 0) {
      Wide charge(0), spread(0);
      for (int atom = first; atom < end; ++atom) {
        charge = charge + Wide(w.atoms[atom].charge);
        spread = spread + Wide(w.atoms[atom].charge * w.variances[atom]);
      }
      wave.cos = Real(charge);
      wave.sin = Real(spread);
    } else if (value_of(k2) < 4 * w.sharpness * w.sharpness) {
      Real cos(0), sin(0);
      for (int atom = first; atom < end; ++atom) {
        const auto [s, charge] = w.atoms[atom];
        const Phase<Real> phase = phase_of(turns_of(wave.numbers, s));
        cos = cos + charge * phase.cos;
        sin = sin + charge * phase.sin;
      }
      // It stands for its mirror image too.
      const Real weight(8 * elementary::pi * exponential(-0.25 * k2) / (k2 * cell.volume));
      wave = {wave.numbers, 1, weight * cos, weight * sin,
              T(0.5) * weight * (cos * cos + sin * sin)};
    }
    w.waves[place] = wave;
  }
};

/// An item is a place in `Work::of_waves`.
struct GatherWaves {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t item) const {
    if (w.has_fault()) return;
    const auto strand = static_cast<int>(item / w.sum.atoms);
    const std::int32_t atom = w.order[item % w.sum.atoms];
    const std::int64_t system = w.system_of(atom);
    const auto* waves = w.waves + w.first_wave(system);
    const int count = w.cells[system].split.wave_count();
    const Vector3<Real> s = w.atoms[atom].s;
    typename Work<Real>::WaveSum sum{{0, 0, 0}, 0};
    for (int index = 1 + strand; index < count; index += wave_strands) {
      const auto& wave = waves[index];
      if (wave.is_used == 0) continue;
      const Phase<Real> phase = phase_of(turns_of(wave.numbers, s));
      const Real slope = wave.sin * phase.cos - wave.cos * phase.sin;
      sum = {sum.by_turns + Vector3<Real>{wave.numbers.x * slope, wave.numbers.y * slope,
                                          wave.numbers.z * slope},
             sum.potential + wave.cos * phase.cos + wave.sin * phase.sin};
    }
    w.of_waves[item] = sum;
  }
};

/// One strand of an atom's pairs.
template <class Real>
class PairWalk {
 public:
  NBTWIN_INLINE PairWalk(const Work<Real>& w, std::int32_t atom, int strand)
      : w_(w),
        atom_(atom),
        strand_(strand),
        system_(w.system_of(atom)),
        cell_(w.cells[system_]),
        own_(w.atoms[atom]),
        variance_(w.variances[atom]) {}

  /// Its strain lacks half of the atom's own charge as a factor.
  NBTWIN_INLINE typename Work<Real>::AtomSum run() {
    const Int3 bins = cell_.split.bins;
    const Int3 reach = cell_.split.reach;
    const Int3 home = bin_of(value_of(own_.s), bins);
    for (Int3 step = -reach; step.x <= reach.x;) {
      const auto bin = [&](int axis) {
        return bins[axis] > 1 ? (home[axis] + step[axis] + bins[axis]) % bins[axis] : 0;
      };
      const auto image = [&](int axis) { return static_cast<T>(bins[axis] > 1 ? 0 : step[axis]); };
      add_bin(w_.bins[w_.start[system_] + (bin(0) * bins.y + bin(1)) * bins.z + bin(2)],
              {image(0), image(1), image(2)});
      if (++step.z > reach.z) step = {step.x, step.y + 1, -reach.z};
      if (step.y > reach.y) step = {step.x + 1, -reach.y, -reach.z};
    }
    return sum_;
  }

 private:
  using T = typename Work<Real>::T;

  NBTWIN_INLINE void add_bin(const typename Work<Real>::Bin bin, const Vector3<T>& image) {
    const bool is_periodic = cell_.is_periodic;
    const bool has_widths = w_.sum.at.widths != nullptr;
    const Rows<Real> vectors = cell_.vectors;
    const T cutoff2 = is_periodic ? static_cast<T>(w_.sharpness * w_.sharpness) : T(INFINITY);
    // Nearer than this, two point charges are at one place but for rounding.
    const T contact2 = is_periodic ? T(sizeof(T) == sizeof(float) ? 1e-10 : 1e-24) : 0;
    for (int place = bin.start + strand_; place < bin.start + bin.count; place += pair_strands) {
      const std::int32_t other = w_.order[place];
      const auto [s, charge] = w_.atoms[other];
      Vector3<Real> between = own_.s - s;
      if (is_periodic) {
        const Vector3<T> v = value_of(between);
        between = between + (image - Vector3<T>{std::rint(v.x), std::rint(v.y), std::rint(v.z)})
                                .template as<Real>();
      }
      const Vector3<Real> d = vectors.combine(between);
      const Real r2 = norm2(d);
      if (!(value_of(r2) < cutoff2)) continue;
      const Real width2 = has_widths ? T(2) * (variance_ + w_.variances[other]) : Real(0);
      if (value_of(r2) <= contact2 && value_of(width2) == 0 && other != atom_) {
        // Atoms that only pad a batch have no charges.
        sum_.overlaps = sum_.overlaps || value_of(charge) != 0;
        continue;
      }
      const UnitPair<Real> pair = direct_pair(r2, width2, is_periodic);
      const Vector3<Real> f = (charge * pair.slope) * d;
      sum_.potential = sum_.potential + charge * pair.potential;
      sum_.by_width2 = sum_.by_width2 + charge * pair.by_width2;
      sum_.gradient = sum_.gradient + f;
      sum_.add_strain(f, d);
    }
  }

  const Work<Real>& w_;
  std::int32_t atom_;
  int strand_;
  std::int64_t system_;
  const typename Work<Real>::Cell& cell_;
  typename Work<Real>::Atom own_;
  Real variance_;
  typename Work<Real>::AtomSum sum_;
};

/// An item is a place in `Work::of_pairs`, so that neighbouring threads walk the same bins.
struct SumPairs {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t item) const {
    if (w.has_fault()) return;
    const std::int32_t atom = w.order[item % w.sum.atoms];
    const auto sum = PairWalk<Real>(w, atom, static_cast<int>(item / w.sum.atoms)).run();
    if (sum.overlaps) report(w.fault + 1, Defect::overlap, w.system_of(atom), atom);
    w.of_pairs[item] = sum;
  }
};

template <class Real>
NBTWIN_INLINE void add_pairs(const Work<Real>& w, std::int64_t place,
                             typename Work<Real>::AtomSum& sum) {
  const Real half = typename Work<Real>::T(0.5) * w.atoms[w.order[place]].charge;
  for (int strand = 0; strand < pair_strands; ++strand) {
    const auto part = w.of_pairs[strand * w.sum.atoms + place];
    const Symmetric<Real>& v = part.strain;
    sum.potential = sum.potential + part.potential;
    sum.by_width2 = sum.by_width2 + part.by_width2;
    sum.gradient = sum.gradient + part.gradient;
    sum.add_strain({half * v.xx, half * v.xy, half * v.xz, half * v.yy, half * v.yz, half * v.zz});
    sum.overlaps = sum.overlaps || part.overlaps;
  }
}

template <class Real>
NBTWIN_INLINE void add_waves(const Work<Real>& w, std::int64_t place,
                             typename Work<Real>::AtomSum& sum) {
  using T = typename Work<Real>::T;
  const std::int32_t atom = w.order[place];
  const std::int64_t system = w.system_of(atom);
  const auto& cell = w.cells[system];
  const auto* waves = w.waves + w.first_wave(system);
  Real of_waves(0);
  Vector3<Real> by_turns{0, 0, 0};
  for (int strand = 0; strand < wave_strands; ++strand) {
    const auto part = w.of_waves[strand * w.sum.atoms + place];
    of_waves = of_waves + part.potential;
    by_turns = by_turns + part.by_turns;
  }
  const Rows<Real> reciprocal = cell.reciprocal.template as<Real>();
  sum.gradient = sum.gradient + wave_vector(reciprocal, by_turns);

  // A net charge's background. The potential's mean over the cell is then 0, for any widths.
  const Real per_volume(elementary::pi / cell.volume);
  const Real net = waves[0].cos;
  const Real background = per_volume * (T(2) * (waves[0].sin + net * w.variances[atom]) - net);
  sum.potential = sum.potential + of_waves + background;
  sum.by_width2 = sum.by_width2 + per_volume * net;

  // The atoms share out the waves' derivatives by the strain.
  Real energy = T(0.5) * w.atoms[atom].charge * background;
  const int first = w.start[system];
  const int count = cell.split.wave_count();
  for (int index = 1 + atom - first; index < count; index += w.start[system + 1] - first) {
    if (waves[index].is_used == 0) continue;
    const Vector3<Real> k = wave_vector(reciprocal, waves[index].numbers);
    sum.add_strain(waves[index].energy * (Real(2) / norm2(k) + Real(0.5)) * k, k);
    energy = energy + waves[index].energy;
  }
  sum.add_strain({-energy, 0, 0, -energy, 0, -energy});
}

/// An item is a place in `Work::order`.
struct SumAtoms {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t place) const {
    using Wide = typename Work<Real>::Wide;
    const EwaldVariables<void>& out = w.sum.gradient;
    if (w.has_fault()) {
      for (int axis = 0; axis < 3; ++axis) w.write(out.positions, 3 * place + axis, NAN);
      w.write(out.charges, place, NAN);
      return w.write(out.widths, place, NAN);
    }
    const std::int32_t atom = w.order[place];
    const auto& cell = w.cells[w.system_of(atom)];
    typename Work<Real>::AtomSum sum;
    add_pairs(w, place, sum);
    if (cell.is_periodic) add_waves(w, place, sum);

    const double beta = sum.overlaps ? NAN : cell.beta;
    const Wide charge = w.read(&Given::charges, atom);
    const Wide potential = beta * Wide(sum.potential);
    const Vector3<Wide> gradient = (beta * beta * charge) * sum.gradient.template as<Wide>();
    for (int axis = 0; axis < 3; ++axis)
      w.write(out.positions, 3L * atom + axis, w.wanted(gradient[axis]));
    w.write(out.charges, atom, w.wanted(potential));
    w.write(out.widths, atom,
            w.wanted(4 * beta * beta * beta * charge * w.read(&Given::widths, atom) *
                     Wide(sum.by_width2)));
    w.shares[atom] = w.wanted(0.5 * charge * potential);

    // A strain moves the atoms with the cell, and that motion's share is taken out.
    const Symmetric<Real>& v = sum.strain;
    const Rows<Wide> strain =
        Wide(beta) *
        Rows<Real>{{v.xx, v.xy, v.xz}, {v.xy, v.yy, v.yz}, {v.xz, v.yz, v.zz}}.template as<Wide>();
    const Vector3<Wide> x = w.read_vector(&Given::positions, atom);
    NBTWIN_UNROLL
    for (int column = 0; column < 3; ++column) {
      const Vector3<Wide> own = column == 0 ? strain.a : (column == 1 ? strain.b : strain.c);
      const Vector3<Wide> by_cell = cell.is_periodic
                                        ? cell.given_reciprocal.project(own - gradient[column] * x)
                                        : Vector3<Wide>{0, 0, 0};
      for (int row = 0; row < 3; ++row)
        w.shares[(1 + 3 * row + column) * w.sum.atoms + atom] = w.wanted(by_cell[row]);
    }
  }
};

/// An item is one of a system's `share_count` sums.
struct SumSystems {
  template <class Real>
  NBTWIN_INLINE void operator()(const Work<Real>& w, std::int64_t item) const {
    const std::int64_t system = item / share_count;
    const std::int64_t share = item % share_count;
    double total = w.has_fault() ? NAN : 0;
    const int end = w.has_fault() ? 0 : w.start[system + 1];
    for (int atom = w.start[system]; atom < end; ++atom)
      total += w.shares[share * w.sum.atoms + atom];
    share == 0 ? w.write(w.sum.energies, system, total)
               : w.write(w.sum.gradient.cells, 9 * system + share - 1, total);
  }
};

/// Calls `run(phase, items)`. Each phase must end before the next begins. After these, every fault
/// is known.
template <class Real, class Run>
void for_each_early_phase(const Work<Real>& w, const Run& run) {
  run(CheckAtoms{}, w.sum.atoms);
  run(PlanSystems{}, w.sum.systems);
  run(PlaceAtoms{}, w.sum.atoms);
  run(ClaimRuns{}, w.sum.atoms);
  run(OrderAtoms{}, w.sum.atoms);
  run(SumPairs{}, pair_strands * w.sum.atoms);
}

template <class Real, class Run>
void for_each_late_phase(const Work<Real>& w, const Run& run) {
  run(SumWaves{}, w.wave_room());
  run(GatherWaves{}, wave_strands * w.sum.atoms);
  run(SumAtoms{}, w.sum.atoms);
  run(SumSystems{}, share_count * w.sum.systems);
}

}  // namespace nbtwin::ewald
