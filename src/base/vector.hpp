// Small vectors and matrices, for the host and the device.
#pragma once

#if defined(__CUDACC__)
#define NBTWIN_INLINE __host__ __device__ __forceinline__
#define NBTWIN_COLD __host__ __device__ __noinline__ inline
#else
#define NBTWIN_INLINE [[gnu::always_inline]] inline
#define NBTWIN_COLD [[gnu::noinline]] inline
#endif

/// Makes a lambda as certain to be inlined as the function that it serves.
#if defined(__CUDACC__)
#define NBTWIN_LAMBDA
#else
#define NBTWIN_LAMBDA __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__)
#define NBTWIN_UNROLL _Pragma("unroll")
#define NBTWIN_KEEP_LOOP _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define NBTWIN_UNROLL
#define NBTWIN_KEEP_LOOP
#else
#define NBTWIN_UNROLL _Pragma("GCC unroll 32")
#define NBTWIN_KEEP_LOOP
#endif

// Small vectors and matrices. Like the formulas in physics/ and layout/, they compile for the
// device and for the host, where `Real` may be a SIMD batch. Each operator rounds once, on both:
// the compilers fuse nothing.
namespace nbtwin {

template <class T>
struct Vector3 {
  T x, y, z;

  template <class U>
  [[nodiscard]] NBTWIN_INLINE Vector3<U> as() const {
    return {U(x), U(y), U(z)};
  }
  NBTWIN_INLINE T operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }
  bool operator==(const Vector3&) const = default;
};

using Float3 = Vector3<float>;
using Double3 = Vector3<double>;
using Int3 = Vector3<int>;

template <class T>
NBTWIN_INLINE Vector3<T> operator+(const Vector3<T>& a, const Vector3<T>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
template <class T>
NBTWIN_INLINE Vector3<T> operator-(const Vector3<T>& a, const Vector3<T>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
template <class T>
NBTWIN_INLINE Vector3<T> operator-(const Vector3<T>& a) {
  return {-a.x, -a.y, -a.z};
}
template <class T>
NBTWIN_INLINE Vector3<T> operator*(const T& scale, const Vector3<T>& a) {
  return {scale * a.x, scale * a.y, scale * a.z};
}
template <class T>
NBTWIN_INLINE T norm2(const Vector3<T>& a) {
  return a.x * a.x + a.y * a.y + a.z * a.z;
}
template <class T>
NBTWIN_INLINE T dot(const Vector3<T>& a, const Vector3<T>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
template <class T>
NBTWIN_INLINE Vector3<T> cross(const Vector3<T>& a, const Vector3<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class T>
NBTWIN_INLINE constexpr T lesser(const T& a, const T& b) {
  return b < a ? b : a;
}
template <class T>
NBTWIN_INLINE constexpr T greater(const T& a, const T& b) {
  return a < b ? b : a;
}
template <class T>
NBTWIN_INLINE constexpr T clamped(const T& value, const T& low, const T& high) {
  return lesser(greater(value, low), high);
}
template <class T>
NBTWIN_INLINE constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}
template <class T>
NBTWIN_INLINE constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

/// A vector and one more number, moved in one 16-byte access.
struct alignas(16) Float4 {
  float x, y, z, w;
  [[nodiscard]] NBTWIN_INLINE Float3 xyz() const { return {x, y, z}; }
};

struct alignas(8) Float2 {
  float x, y;
};

/// A lower-triangular matrix with rows a, b, c: a box, or its inverse.
template <class T>
struct Triangular {
  T ax, bx, by, cx, cy, cz;

  /// The row vector times the matrix: fractional to Cartesian, or back with the inverse.
  template <class U>
  [[nodiscard]] NBTWIN_INLINE Vector3<U> apply(const Vector3<U>& v) const {
    return {v.x * U(ax) + v.y * U(bx) + v.z * U(cx), v.y * U(by) + v.z * U(cy), v.z * U(cz)};
  }
  /// The matrix times the column vector. The inverse box takes gradients and wave numbers to
  /// Cartesian components this way.
  template <class U>
  [[nodiscard]] NBTWIN_INLINE Vector3<U> apply_transposed(const Vector3<U>& v) const {
    return {v.x * U(ax), v.x * U(bx) + v.y * U(by), v.x * U(cx) + v.y * U(cy) + v.z * U(cz)};
  }
  bool operator==(const Triangular&) const = default;
};

/// The six elements of a symmetric tensor.
template <class T>
struct Symmetric {
  T xx, xy, xz, yy, yz, zz;

  NBTWIN_INLINE T operator[](int k) const {
    if (k < 3) return k == 0 ? xx : (k == 1 ? xy : xz);
    return k == 3 ? yy : (k == 4 ? yz : zz);
  }
};

}  // namespace nbtwin
