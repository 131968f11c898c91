// The columns of .gro files.
#pragma once

#include "gromacs/text.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// What a line holds in `width` columns from `start`, which counts from 0.
[[nodiscard]] constexpr std::string_view column(std::string_view line, std::size_t start,
                                                std::size_t width) {
  return start < line.size() ? trim(line.substr(start, width)) : std::string_view{};
}

/// The x, y and z of `atom`, each in `width` columns.
[[nodiscard]] Vec3 read_columns(std::string_view line, std::size_t start, std::size_t width,
                                const Location& where, std::size_t atom);

/// A line of 3 or 9 numbers, which may touch if each has `width` columns.
[[nodiscard]] std::optional<Box> read_box(std::string_view line, std::size_t width);

/// The numbers of such a line.
[[nodiscard]] std::vector<double> box_numbers(const Box& box);

/// The x, y and z of `atom`, each in `width` columns. Throws if one does not fit a file of this
/// `kind`.
[[nodiscard]] std::string format_columns(const Vec3& vector, std::size_t width, int decimals,
                                         std::size_t atom, std::string_view kind);

[[nodiscard]] Frame read_gro(const std::filesystem::path& path, Notes& notes);

/// The line of a .gro file that holds `atom`. The box follows the last atom.
[[nodiscard]] constexpr std::int64_t gro_line(std::size_t atom) {
  return static_cast<std::int64_t>(atom) + 3;
}

}  // namespace nbtwin::gromacs
