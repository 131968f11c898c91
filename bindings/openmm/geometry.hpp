// Vectors and periodic images as OpenMM has them. OpenMM also compiles this text for the GPU, at
// run time.
#ifndef NBTWIN_OPENMM_GEOMETRY
#define NBTWIN_OPENMM_GEOMETRY

#ifdef __CUDACC_RTC__
#define NBTWIN_TERM __device__ inline
#else
#include <cmath>
#define NBTWIN_TERM __attribute__((always_inline)) inline
#endif

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): OpenMM picks the C++ standard
namespace nbtwin {
namespace openmm {

#ifndef __CUDACC_RTC__
using std::erf, std::exp, std::floor, std::sqrt;
#endif

template <class Real>
struct Triple {
  Real x, y, z;

  [[nodiscard]] NBTWIN_TERM Triple plus(Real times, const Triple& v) const {
    return {x + times * v.x, y + times * v.y, z + times * v.z};
  }
  [[nodiscard]] NBTWIN_TERM Real norm2() const { return x * x + y * y + z * z; }
};

template <class Real>
struct Cell {
  Triple<Real> a, b, c;

  /// Distances up to half of this have a `reduced_image` that is the nearest.
  [[nodiscard]] NBTWIN_TERM Real width() const {
    const Real across = b.y < c.z ? b.y : c.z;
    return a.x < across ? a.x : across;
  }
};

/// OpenMM's periodic image, which in a triclinic box need not be the nearest.
template <class Real>
NBTWIN_TERM Triple<Real> reduced_image(const Cell<Real>& cell, Triple<Real> d) {
  d = d.plus(-floor(d.z / cell.c.z + Real(0.5)), cell.c);
  d = d.plus(-floor(d.y / cell.b.y + Real(0.5)), cell.b);
  return d.plus(-floor(d.x / cell.a.x + Real(0.5)), cell.a);
}

}  // namespace openmm
}  // namespace nbtwin

#endif
