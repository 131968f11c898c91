// The checksum of results, pins and captures.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "nbtwin/buffers.hpp"

namespace nbtwin::verify {

/// 64-bit FNV-1a over doubles, lowest byte first. Both zeros count as +0.
class Checksum {
 public:
  Checksum& add_bytes(const void* data, std::size_t count) {
    for (const std::uint8_t byte : std::span(static_cast<const std::uint8_t*>(data), count)) {
      hash_ = (hash_ ^ byte) * 0x100000001B3;
    }
    return *this;
  }
  Checksum& add(double value) {
    static_assert(std::endian::native == std::endian::little);
    const double one_zero = value == 0 ? 0.0 : value;
    return add_bytes(&one_zero, sizeof one_zero);
  }
  Checksum& add(std::span<const Vec3> vectors) {
    for (const auto& [x, y, z] : vectors) add(x).add(y).add(z);
    return *this;
  }
  Checksum& add(const Energies& e) {
    for (const EnergyTerm& term : energy_terms) add(e.*term.member);
    return *this;
  }
  [[nodiscard]] std::uint64_t value() const { return hash_; }

 private:
  std::uint64_t hash_ = 0xCBF29CE484222325;
};

}  // namespace nbtwin::verify
