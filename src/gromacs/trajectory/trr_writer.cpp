// Writes a frame of a .trr file.
#include <fmt/format.h>

#include <bit>
#include <limits>
#include <ostream>
#include <string>

#include "gromacs/trajectory/trr.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin::trajectory {

void write_trr(std::ostream& out, const SavedStep& frame, const std::vector<Vec3>& forces,
               Precision precision) {
  const std::int64_t real_bytes = precision == Precision::float64 ? 8 : 4;
  const std::int64_t array_bytes = 3 * real_bytes * std::ssize(forces);
  if (array_bytes > std::numeric_limits<std::int32_t>::max()) {
    throw Error(ErrorKind::input,
                fmt::format("{} atoms are more than a .trr file can hold", forces.size()));
  }

  std::string bytes;
  const auto put = [&](std::uint64_t bits, std::int64_t count) {
    for (std::int64_t k = count - 1; k >= 0; --k) bytes.push_back(static_cast<char>(bits >> 8 * k));
  };
  const auto ints = [&](std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) put(value, 4);
  };
  const auto real = [&](double value) {
    put(real_bytes == 8 ? std::bit_cast<std::uint64_t>(value)
                        : std::bit_cast<std::uint32_t>(static_cast<float>(value)),
        real_bytes);
  };
  const auto vectors = [&](const auto& array) {
    for (const Vec3& vector : array) {
      for (const double value : vector) real(value);
    }
    out << bytes;
    bytes.clear();
  };

  ints({trr_magic, std::ssize(trr_mark) + 1, std::ssize(trr_mark)});
  bytes += trr_mark;
  ints({0, 0, 9 * real_bytes, 0, 0, 0, 0, array_bytes, 0, array_bytes});
  ints({std::ssize(forces), frame.step, 0});
  real(frame.time);
  real(frame.lambda.value_or(0));
  vectors(frame.box.vectors);
  vectors(frame.positions);
  vectors(forces);
}

}  // namespace nbtwin::trajectory
