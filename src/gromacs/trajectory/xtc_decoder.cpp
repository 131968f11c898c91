// The stream is a sequence of groups of atoms. A group begins with one atom's place in the frame's
// bounds. One bit then says whether five more follow, which give a new length for the groups and a
// change to the width of an offset. Each further atom is an offset from the one before it.
#include "gromacs/trajectory/xtc_decoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

namespace nbtwin::trajectory {
namespace {

using gromacs::BinaryReader;
using Point = std::array<std::int64_t, 3>;
/// Three coordinates as the digits of one number, of up to 73 bits.
using Packed = __uint128_t;

constexpr int least_offset_bits = 9;
/// How many values an offset has along each axis, from 9 bits for all three to 72. They are near
/// 2^(bits / 3), but the format fixes each.
constexpr auto offset_ranges = std::to_array<std::int32_t>(
    {8,       10,       12,       16,      20,      25,      32,      40,      50,      64,
     80,      101,      128,      161,     203,     256,     322,     406,     512,     645,
     812,     1024,     1290,     1625,    2048,    2580,    3250,    4096,    5060,    6501,
     8192,    10321,    13003,    16384,   20642,   26007,   32768,   41285,   52015,   65536,
     82570,   104031,   131072,   165140,  208063,  262144,  330280,  416127,  524287,  660561,
     832255,  1048576,  1321122,  1664510, 2097152, 2642245, 3329021, 4194304, 5284491, 6658042,
     8388607, 10568983, 13316085, 16777216});

/// A writer starts from this width, one past the table, if no two atoms are near enough for an
/// offset.
constexpr int unusable_offset_bits = least_offset_bits + offset_ranges.size();

constexpr bool is_offset_width(int bits) {
  return bits >= least_offset_bits && bits <= unusable_offset_bits;
}

template <class Number>
Point digits_of(Number number, const Point& ranges) {
  const Number rest = number / static_cast<Number>(ranges[2]);
  return {static_cast<std::int64_t>(rest / static_cast<Number>(ranges[1])),
          static_cast<std::int64_t>(rest % static_cast<Number>(ranges[1])),
          static_cast<std::int64_t>(number % static_cast<Number>(ranges[2]))};
}

/// The bits of a frame, from the highest of each byte down.
class BitStream {
 public:
  BitStream(BinaryReader& in, std::int64_t bytes) : in_(in), bytes_(in.raw(bytes)) {}

  /// Up to 32.
  std::int64_t take(int bits) {
    for (; held_ < bits; held_ += 8) {
      if (next_ == bytes_.size()) in_.damaged("the packed positions end before the last atom");
      window_ = window_ << 8U | static_cast<unsigned char>(bytes_[next_++]);
    }
    held_ -= bits;
    return static_cast<std::int64_t>(window_ >> held_ & ((std::uint64_t{1} << bits) - 1));
  }

  /// The digits of a number in the mixed base `ranges`. Its lowest byte comes first.
  Point take_point(int bits, const Point& ranges) {
    Packed number = 0;
    for (int shift = 0; shift < bits; shift += 8) {
      number |= static_cast<Packed>(take(std::min(bits - shift, 8))) << shift;
    }
    const Point point = bits <= 64 ? digits_of(static_cast<std::uint64_t>(number), ranges)
                                   : digits_of(number, ranges);
    if (point[0] >= ranges[0]) in_.damaged("a packed position is out of its range");
    return point;
  }

  [[nodiscard]] bool at_end() const { return next_ == bytes_.size(); }

 private:
  const BinaryReader& in_;
  std::string bytes_;
  std::size_t next_ = 0;
  std::uint64_t window_ = 0;  ///< Its lowest `held_` bits are still to be taken.
  int held_ = 0;
};

class Unpacker {
 public:
  Unpacker(BinaryReader& in, const XtcPacking& packing, std::span<Vec3> positions)
      : in_(in),
        packing_(packing),
        positions_(positions),
        stream_(in, packing.bytes),
        step_(1 / packing.precision),
        offset_bits_(packing.offset_bits),
        lowest_seen_(packing.highest),
        highest_seen_(packing.lowest) {
    Packed places = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      ranges_[axis] = packing.highest[axis] - packing.lowest[axis] + 1;
      places *= static_cast<Packed>(ranges_[axis]);
    }
    for (; places != 0; places >>= 1U) ++place_bits_;
  }

  void unpack() {
    while (done_ < positions_.size()) read_group();
    if (!stream_.at_end()) in_.damaged("packed positions follow the last atom");
    if (lowest_seen_ != packing_.lowest || highest_seen_ != packing_.highest) {
      in_.damaged("the positions do not reach the bounds that the frame states");
    }
  }

 private:
  void read_group() {
    const Point first = read_place();
    int width_change = 0;
    if (stream_.take(1) != 0) {
      const std::int64_t code = stream_.take(5);
      followers_ = code / 3;
      width_change = static_cast<int>(code % 3) - 1;
    }
    if (followers_ == 0) {
      // Zeroed bytes read as one lone atom after another at the lowest corner.
      if (first == packing_.lowest && ++lone_at_corner_ > 1) {
        in_.damaged("a stretch of the packed positions is blank");
      }
      add(first);
    } else {
      // The first two atoms are stored in reverse, so that water's oxygen lies between its
      // hydrogens.
      Point last = read_offset_from(first);
      add(last);
      add(first);
      for (std::int64_t k = 1; k < followers_; ++k) {
        last = read_offset_from(last);
        add(last);
      }
    }
    if (first != packing_.lowest) lone_at_corner_ = 0;
    offset_bits_ += width_change;
    if (!is_offset_width(offset_bits_)) in_.damaged("the width of an offset is out of its range");
  }

  Point read_place() {
    constexpr std::int64_t widest_joint_range = 0xFFFFFF;
    Point place{};
    if (std::ranges::max(ranges_) <= widest_joint_range) {
      place = stream_.take_point(place_bits_, ranges_);
    } else {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto range = static_cast<std::uint32_t>(ranges_[axis]);
        place[axis] = stream_.take(32 - std::countl_zero(range));
      }
    }
    for (std::size_t axis = 0; axis < 3; ++axis) place[axis] += packing_.lowest[axis];
    return place;
  }

  Point read_offset_from(Point place) {
    if (offset_bits_ == unusable_offset_bits) in_.damaged("an offset is too wide");
    const std::int64_t range = offset_ranges[offset_bits_ - least_offset_bits];
    const Point offset = stream_.take_point(offset_bits_, {range, range, range});
    for (std::size_t axis = 0; axis < 3; ++axis) place[axis] += offset[axis] - range / 2;
    return place;
  }

  void add(const Point& place) {
    if (done_ == positions_.size()) in_.damaged("packed positions follow the last atom");
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (place[axis] < packing_.lowest[axis] || place[axis] > packing_.highest[axis]) {
        in_.damaged("a position lies outside the bounds that the frame states");
      }
      lowest_seen_[axis] = std::min(lowest_seen_[axis], place[axis]);
      highest_seen_[axis] = std::max(highest_seen_[axis], place[axis]);
      positions_[done_][axis] = static_cast<float>(place[axis]) * step_;  // GROMACS's rounding.
    }
    ++done_;
  }

  const BinaryReader& in_;
  const XtcPacking& packing_;
  std::span<Vec3> positions_;
  BitStream stream_;
  float step_;  ///< nm.
  Point ranges_{};
  int place_bits_ = 0;
  int offset_bits_;
  std::int64_t followers_ = 0;  ///< The atoms of a group, less the first.
  std::size_t done_ = 0;
  int lone_at_corner_ = 0;  ///< Such groups in a row.
  Point lowest_seen_;
  Point highest_seen_;
};

}  // namespace

XtcPacking read_xtc_packing(BinaryReader& in) {
  XtcPacking packing{.precision = in.float32()};
  for (std::int64_t& bound : packing.lowest) bound = in.int32();
  for (std::int64_t& bound : packing.highest) bound = in.int32();
  packing.offset_bits = in.int32();
  packing.bytes = in.count();

  bool fits = std::isnormal(packing.precision) && packing.precision > 0 &&
              is_offset_width(packing.offset_bits) && packing.bytes > 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t range = packing.highest[axis] - packing.lowest[axis];
    fits &= range >= 0 && range < std::numeric_limits<std::int32_t>::max();
  }
  if (!fits) in.damaged("the packing of the positions is not valid");
  return packing;
}

void unpack_xtc(BinaryReader& in, const XtcPacking& packing, std::span<Vec3> positions) {
  Unpacker(in, packing, positions).unpack();
  in.skip(packing.padded_bytes() - packing.bytes);
}

}  // namespace nbtwin::trajectory
