#include "io/coordinates.hpp"

#include <fmt/format.h>

#include "io/gro.hpp"

namespace nbtwin::gromacs {

Coordinates read_coordinates(const std::filesystem::path& path, Notes& notes) {
  const std::string kind = lower_case(path.extension().string());
  if (kind == ".pdb" || kind == ".ent" || kind == ".brk") return read_pdb(path);
  if (kind == ".g96") return read_g96(path);
  Coordinates coordinates{read_gro(path, notes), 2, gro_line(0)};
  coordinates.box_line = gro_line(coordinates.frame.positions.size());
  return coordinates;
}

AtomLabel make_label(std::int64_t residue_number, std::string_view residue, std::string_view atom) {
  AtomLabel label;
  constexpr std::size_t width = std::tuple_size_v<decltype(label.atom)>;
  fmt::format_to_n(label.residue_number.data(), width, "{:5}", residue_number % 100'000);
  label.residue.fill(' ');
  residue.copy(label.residue.data(), width);
  label.atom.fill(' ');
  atom = atom.substr(0, width);
  atom.copy(label.atom.data() + width - atom.size(), width);
  return label;
}

}  // namespace nbtwin::gromacs
