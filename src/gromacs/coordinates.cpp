#include "gromacs/coordinates.hpp"

#include <fmt/format.h>

#include "gromacs/gro.hpp"

namespace nbtwin::gromacs {
namespace {

bool is_pdb(std::string_view kind) { return kind == ".pdb" || kind == ".ent" || kind == ".brk"; }

}  // namespace

Coordinates read_coordinates(const std::filesystem::path& path, std::int64_t atoms, Notes& notes) {
  const std::string kind = lower_case(path.extension().string());
  if (is_pdb(kind)) return read_pdb(path, atoms, notes);
  if (kind == ".g96") return read_g96(path);
  Coordinates coordinates{read_gro(path, notes), 2, gro_line(0)};
  coordinates.box_line = gro_line(coordinates.frame.positions.size());
  return coordinates;
}

void write_coordinates(std::ostream& out, const std::filesystem::path& name, const Frame& frame) {
  const std::string kind = lower_case(name.extension().string());
  if (is_pdb(kind)) return write_pdb(out, frame);
  if (kind == ".g96") return write_g96(out, frame);
  write_gro(out, frame);
}

std::string_view label_text(const std::array<char, 5>& column) {
  const std::string_view whole(column.data(), column.size());
  return trim(whole.substr(0, whole.find('\0')));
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
