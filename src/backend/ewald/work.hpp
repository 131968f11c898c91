// The arrays of a direct Ewald sum, which lie in the caller's scratch memory.
#pragma once

#include <type_traits>

#include "backend/ewald/cell.hpp"
#include "nbtwin/ewald.hpp"

namespace nbtwin::ewald {

/// What is wrong with the input. The first kind hides the others.
enum class Defect {
  system_number,
  order,
  position,
  charge,
  width,
  cell,
  flat_cell,
  long_cell,
  overlap
};

/// One word, so that threads agree on the first by taking the largest. 0 means no fault.
struct Fault {
  std::uint64_t bits;

  NBTWIN_INLINE static Fault of(Defect defect, std::uint64_t system, std::uint64_t atom) {
    return {~(static_cast<std::uint64_t>(defect) << 56U | system << 32U | atom)};
  }
  [[nodiscard]] Defect defect() const { return static_cast<Defect>(~bits >> 56U); }
  [[nodiscard]] std::uint64_t system() const { return ~bits >> 32U & 0xFFFFFFU; }
  [[nodiscard]] std::uint64_t atom() const { return ~bits & 0xFFFFFFFFU; }
};

inline Fault first_of(const Fault& a, const Fault& b) { return a.bits != 0 ? a : b; }

/// A system's waves have this much room, so no count has to come back to the host.
inline constexpr std::int64_t waves_per_system = 192, waves_per_atom = 8;
/// So many threads share an atom's waves, and its pairs. One alone would leave a GPU mostly idle.
inline constexpr int wave_strands = 8, pair_strands = 4;
/// An atom's share of its system's energy, and of the gradient by the cell.
inline constexpr int share_count = 10;

/// `Real` is a float, a double or a `Dual` of either.
template <class Real>
struct Work {
  using T = decltype(value_of(Real{}));
  static constexpr bool is_dual = !std::is_same_v<Real, T>;
  using Wide = std::conditional_t<is_dual, Dual<double>, double>;

  /// All but `given_reciprocal` is in units of 1 / beta, and of the shortened cell.
  struct Cell {
    Rows<Wide> given_reciprocal, reciprocal;
    Rows<Real> vectors;
    Wide volume;
    double beta;
    Split split;
    bool is_periodic;
  };
  struct alignas(4 * sizeof(T)) Atom {
    Vector3<Real> s;  ///< Fractional coordinates.
    Real charge;
  };
  /// The wave 0 holds the net charge, and the sum of the charges times their variances.
  struct alignas(4 * sizeof(T)) Wave {
    Vector3<T> numbers;
    T is_used;
    Real cos, sin;  ///< Of the potential.
    Real energy;
  };
  /// What some of the waves do to a charge of 1.
  struct alignas(4 * sizeof(T)) WaveSum {
    Vector3<Real> by_turns;
    Real potential;
  };
  /// What acts on one atom. But for `strain`, each is for a charge of 1 there.
  struct alignas(4 * sizeof(T)) AtomSum {
    Real potential{0}, by_width2{0};
    Vector3<Real> gradient{0, 0, 0};
    Symmetric<Real> strain{0, 0, 0, 0, 0, 0};  ///< Its share of the energy's derivative by that.
    bool overlaps = false;

    NBTWIN_INLINE void add_strain(const Vector3<Real>& f, const Vector3<Real>& d) {
      add_strain({f.x * d.x, f.x * d.y, f.x * d.z, f.y * d.y, f.y * d.z, f.z * d.z});
    }
    NBTWIN_INLINE void add_strain(const Symmetric<Real>& v) {
      strain = {strain.xx + v.xx, strain.xy + v.xy, strain.xz + v.xz,
                strain.yy + v.yy, strain.yz + v.yz, strain.zz + v.zz};
    }
  };
  struct Bin {
    std::int32_t last, count, start;  ///< `last` starts a chain of its atoms, counted from 1.
  };
  struct Link {
    std::int32_t bin, previous;
  };

  /// With a null `scratch`, it only counts the bytes.
  Work(const EwaldSum& given, void* scratch)
      : sum(given), sharpness(sqrt(log(8 / given.accuracy))) {
    const auto take = [&]<class Item>(Item*& array, std::int64_t count) {
      array = scratch != nullptr ? reinterpret_cast<Item*>(static_cast<char*>(scratch) + bytes)
                                 : nullptr;
      bytes += round_up<std::size_t>(count * sizeof(Item), 32);
    };
    take(fault, 2);
    take(start, sum.systems + 1);
    take(widest, sum.systems);
    take(claimed, sum.systems);
    take(bins, sum.atoms);
    cleared_bytes = bytes;
    take(cells, sum.systems);
    take(atoms, sum.atoms);
    take(variances, sum.atoms);
    take(links, sum.atoms);
    take(order, sum.atoms);
    take(waves, wave_room());
    take(of_waves, wave_strands * sum.atoms);
    take(of_pairs, pair_strands * sum.atoms);
    take(shares, share_count * sum.atoms);
  }

  [[nodiscard]] NBTWIN_INLINE std::int64_t wave_room() const {
    return waves_per_system * sum.systems + waves_per_atom * sum.atoms;
  }
  [[nodiscard]] NBTWIN_INLINE std::int64_t first_wave(std::int64_t system) const {
    return waves_per_system * system + waves_per_atom * start[system];
  }
  [[nodiscard]] NBTWIN_INLINE std::int64_t system_of(std::int64_t atom) const {
    return sum.system_of != nullptr ? sum.system_of[atom] : 0;
  }
  [[nodiscard]] NBTWIN_INLINE bool has_fault() const { return fault->bits != 0; }

  /// One number of a variable, as in `read(&EwaldVariables<const void>::charges, atom)`.
  using Variable = const void* EwaldVariables<const void>::*;
  [[nodiscard]] NBTWIN_INLINE Wide read(Variable variable, std::int64_t index) const {
    const auto from = [&](const void* array) -> double {
      if (array == nullptr) return 0;
      return sum.precision == Precision::float32 ? static_cast<const float*>(array)[index]
                                                 : static_cast<const double*>(array)[index];
    };
    if constexpr (is_dual) {
      return {from(sum.at.*variable), from(sum.direction.*variable)};
    } else {
      return from(sum.at.*variable);
    }
  }
  [[nodiscard]] NBTWIN_INLINE Vector3<Wide> read_vector(Variable variable,
                                                        std::int64_t index) const {
    return {read(variable, 3 * index), read(variable, 3 * index + 1),
            read(variable, 3 * index + 2)};
  }

  /// What the caller wants of a result.
  NBTWIN_INLINE static double wanted(Wide result) {
    if constexpr (is_dual) {
      return result.slope;
    } else {
      return result;
    }
  }
  NBTWIN_INLINE void write(void* array, std::int64_t index, double value) const {
    if (array == nullptr) return;
    if (sum.precision == Precision::float32) {
      static_cast<float*>(array)[index] = static_cast<float>(sum.prefactor * value);
    } else {
      static_cast<double*>(array)[index] = sum.prefactor * value;
    }
  }

  EwaldSum sum;
  double sharpness;  ///< Beta times the cut-off. The 8 in it covers the errors of both parts.
  std::size_t bytes = 0, cleared_bytes = 0;  ///< The arrays up to `bins` must start as zeros.

  /// The first ends the sum. The second is found during it, and spoils only its own system.
  Fault* fault{};
  // For each system.
  std::int32_t* start{};    ///< Its first atom, and its first bin.
  std::uint64_t* widest{};  ///< The bits of its largest width.
  std::int32_t* claimed{};  ///< The places in `order` that its bins have taken.
  Cell* cells{};
  // For each atom.
  Bin* bins{};
  Atom* atoms{};
  Real* variances{};
  Link* links{};
  std::int32_t* order{};  ///< The atoms by bin, and ascending within one.
  double* shares{};       ///< [share][atom]
  WaveSum* of_waves{};    ///< [strand][place in `order`]
  AtomSum* of_pairs{};    ///< The same.
  Wave* waves{};
};

/// Returns `use(work)`, with the kind of number that the sum needs.
template <class Use>
auto with_work(const EwaldSum& sum, void* scratch, const Use& use) {
  const bool in_double = sum.precision == Precision::float64 || sum.accuracy < 1e-5;
  const auto& [positions, charges, widths, cells] = sum.direction;
  if (positions == nullptr && charges == nullptr && widths == nullptr && cells == nullptr) {
    return in_double ? use(Work<double>(sum, scratch)) : use(Work<float>(sum, scratch));
  }
  return in_double ? use(Work<Dual<double>>(sum, scratch)) : use(Work<Dual<float>>(sum, scratch));
}

}  // namespace nbtwin::ewald
