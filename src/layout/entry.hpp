// An entry of a list: a slot, and the periodic image at which it is meant, in one word.
#pragma once

#include <cstdint>

#include "physics/images.hpp"

namespace nbtwin {

using Entry = std::uint32_t;

/// How the entries of a list number their images. Mostly those are the box and its 26 neighbours,
/// whose shifts the kernels keep in registers. Where the list reaches further, each box vector has
/// a field of bits, and the shift is worked out from them. Either way, the numbers rise along a,
/// then b, then c.
class Images {
 public:
  static constexpr unsigned neighbour_bits = 5;

  Images() = default;
  /// For so many boxes to either side along each vector.
  NBTWIN_INLINE explicit Images(const Int3& reach) {
    const auto field = [](int boxes) {
      unsigned bits = 2;
      while (boxes >> (bits - 1) != 0) ++bits;
      return bits;
    };
    if (reach.x <= 1 && reach.y <= 1 && reach.z <= 1) return;
    const unsigned a = field(reach.x);
    const unsigned b = field(reach.y);
    code_ = (a + b + field(reach.z)) | a << 8U | b << 16U;
  }
  bool operator==(const Images&) const = default;

  [[nodiscard]] NBTWIN_INLINE bool are_neighbours() const { return code_ == neighbour_bits; }
  [[nodiscard]] NBTWIN_INLINE unsigned bits() const { return code_ & 0xFFU; }
  [[nodiscard]] NBTWIN_INLINE Entry mask() const { return (1U << bits()) - 1; }
  /// The bits of the field of one box vector.
  [[nodiscard]] NBTWIN_INLINE unsigned field(int axis) const {
    const unsigned a = code_ >> 8U & 0xFFU;
    const unsigned b = code_ >> 16U;
    return axis == 0 ? a : (axis == 1 ? b : bits() - a - b);
  }
  /// The most boxes to either side that it can number.
  [[nodiscard]] NBTWIN_INLINE int reach(int axis) const {
    return are_neighbours() ? 1 : middle(axis) - 1;
  }

  /// From the multiples of the three box vectors.
  [[nodiscard]] NBTWIN_INLINE int number(const Int3& n) const {
    if (are_neighbours()) return image_index(n.x, n.y, n.z);
    return (((n.z + middle(2)) << field(1) | (n.y + middle(1))) << field(0)) | (n.x + middle(0));
  }
  [[nodiscard]] NBTWIN_INLINE int central() const { return number({0, 0, 0}); }
  /// Unless they `are_neighbours`. It takes an entry too.
  [[nodiscard]] NBTWIN_INLINE Float3 far_shift(const Triangular<float>& box, Entry image) const {
    const auto along = [&](int axis, unsigned below) {
      return static_cast<int>(image >> below & ((1U << field(axis)) - 1)) - middle(axis);
    };
    return box.apply(
        Int3{along(0, 0), along(1, field(0)), along(2, field(0) + field(1))}.as<float>());
  }

  [[nodiscard]] NBTWIN_INLINE Entry entry(int slot, int image) const {
    return static_cast<Entry>(slot) << bits() | static_cast<Entry>(image);
  }
  [[nodiscard]] NBTWIN_INLINE std::uint32_t slot_of(Entry entry) const { return entry >> bits(); }
  [[nodiscard]] NBTWIN_INLINE int image_of(Entry entry) const {
    return static_cast<int>(entry & mask());
  }

 private:
  [[nodiscard]] NBTWIN_INLINE int middle(int axis) const { return 1 << (field(axis) - 1); }

  std::uint32_t code_ = neighbour_bits;  ///< A byte each: all the bits, those of a, those of b.
};

}  // namespace nbtwin
