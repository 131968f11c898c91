// Reads a file of coordinates, in the format of its name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>

#include "gromacs/text.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// The first frame of a file, and its lines for messages. A line is 0 where the file has none.
struct Coordinates {
  Frame frame;
  std::int64_t count_line = 0;
  std::int64_t first_atom_line = 0;  ///< Only if each atom is on the line after the last.
  std::int64_t box_line = 0;
};

/// By the end of the name: .pdb, .ent and .brk; .g96; and anything else as .gro. The topology's
/// number of `atoms` tells a .pdb of joined files from one of several frames.
[[nodiscard]] Coordinates read_coordinates(const std::filesystem::path& path, std::int64_t atoms,
                                           Notes& notes);
/// In the format that `read_coordinates` takes a file of this name to have. Throws if a number does
/// not fit its columns.
void write_coordinates(std::ostream& out, const std::filesystem::path& name, const Frame& frame);

[[nodiscard]] Coordinates read_pdb(const std::filesystem::path& path, std::int64_t atoms,
                                   Notes& notes);
[[nodiscard]] Coordinates read_g96(const std::filesystem::path& path);
void write_pdb(std::ostream& out, const Frame& frame);
void write_g96(std::ostream& out, const Frame& frame);

/// One column of an `AtomLabel`, without its padding.
[[nodiscard]] std::string_view label_text(const std::array<char, 5>& column);

/// As a .gro file would have them. The names are cut to five bytes, and the number wraps.
[[nodiscard]] AtomLabel make_label(std::int64_t residue_number, std::string_view residue,
                                   std::string_view atom);

}  // namespace nbtwin::gromacs
