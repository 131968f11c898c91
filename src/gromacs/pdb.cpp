// Reads and writes .pdb files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <ostream>

#include "gromacs/coordinates.hpp"
#include "gromacs/gro.hpp"
#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr double angstroms_per_nm = 10;

/// Lengths a, b, c, and the angles alpha, beta, gamma in degrees.
using Cell = std::array<double, 6>;

std::optional<Cell> to_cell(const Words& words) {
  Cell cell{};
  for (std::size_t k = 0; k < cell.size(); ++k) {
    const std::optional<double> value = k < words.size() ? to_real(words[k]) : std::nullopt;
    if (!value) return std::nullopt;
    cell[k] = *value;
  }
  return cell;
}

Box read_box(std::string_view line, const Location& where) {
  std::optional<Cell> cell = to_cell(split(line.substr(6)));
  if (!cell) {  // In fixed columns, the lengths of a large box touch.
    cell = to_cell({column(line, 6, 9), column(line, 15, 9), column(line, 24, 9),
                    column(line, 33, 7), column(line, 40, 7), column(line, 47, 7)});
  }
  if (!cell) where.fail("expected three lengths and three angles after CRYST1");
  // The format's way of saying that there is no cell.
  if (*cell == Cell{1, 1, 1, 90, 90, 90} || (*cell)[0] + (*cell)[1] + (*cell)[2] == 0) return {};

  const auto length = [&](int k) { return (*cell)[k] / angstroms_per_nm; };
  const auto cosine = [&](int k) {
    return (*cell)[k] == 90 ? 0 : std::cos((*cell)[k] * std::numbers::pi / 180);
  };
  const double sin_gamma = std::sqrt(1 - cosine(5) * cosine(5));
  const double x = cosine(4);
  const double y = (cosine(3) - cosine(4) * cosine(5)) / sin_gamma;
  const double z = std::sqrt(1 - x * x - y * y);
  if (!(length(0) > 0 && length(1) > 0 && length(2) > 0 && sin_gamma > 0 && z > 0)) {
    where.fail("the lengths and angles of CRYST1 make no cell");
  }
  return {{{{length(0), 0, 0},
            {length(1) * cosine(5), length(1) * sin_gamma, 0},
            {length(2) * x, length(2) * y, length(2) * z}}}};
}

void add_atom(std::string_view line, const Location& where, Frame& frame) {
  if (frame.positions.size() == max_atoms) {
    where.fail(fmt::format("more atoms than the limit of {}", max_atoms));
  }
  Vec3 position = read_columns(line, 30, 8, where, frame.positions.size());
  for (double& value : position) value /= angstroms_per_nm;
  frame.positions.push_back(position);
  // Past 9,999, some programs write residue numbers with letters.
  frame.labels.push_back(make_label(to_integer(column(line, 22, 4)).value_or(0),
                                    column(line, 17, 4), column(line, 12, 4)));
}

/// Joined files may each have a cell. As in grompp the last counts, but one of 1 A is none.
void set_box(const Box& box, const Location& where, Coordinates& result, Notes& notes) {
  if (result.frame.box != Box{}) {
    if (box == Box{}) return;
    if (box != result.frame.box) {
      notes.add(where,
                fmt::format("as in grompp, this cell replaces that of line {}", result.box_line));
    }
  }
  result.frame.box = box;
  result.box_line = where.line;
}

void write_box(std::ostream& out, const Box& box) {
  const auto& [a, b, c] = box.vectors;
  const auto length = [](const Vec3& v) { return std::hypot(v[0], v[1], v[2]); };
  const auto angle = [&](const Vec3& v, const Vec3& w) {
    const double dot = v[0] * w[0] + v[1] * w[1] + v[2] * w[2];
    return std::acos(dot / (length(v) * length(w))) * 180 / std::numbers::pi;
  };
  out << fmt::format("CRYST1 {:8.3f} {:8.3f} {:8.3f}{:7.2f}{:7.2f}{:7.2f} P 1           1\n",
                     angstroms_per_nm * length(a), angstroms_per_nm * length(b),
                     angstroms_per_nm * length(c), angle(b, c), angle(a, c), angle(a, b));
}

}  // namespace

Coordinates read_pdb(const std::filesystem::path& path, std::int64_t atoms, Notes& notes) {
  LineReader reader(path);
  Coordinates result;
  Frame& frame = result.frame;
  std::optional<std::string> model;
  while (const std::optional<std::string_view> line = reader.next()) {
    // An atom's number may have grown into the columns of the record's name.
    if (line->starts_with("ATOM") || line->starts_with("HETATM")) {
      add_atom(*line, reader.where(), frame);
    } else if (line->starts_with("CRYST1")) {
      set_box(read_box(*line, reader.where()), reader.where(), result, notes);
    } else if (line->starts_with("TITLE") && frame.title.empty()) {
      frame.title = column(*line, 10, line->size());
    } else if (line->starts_with("MODEL")) {
      // Joined files repeat the number of their model, and frames count on.
      const std::string_view number = column(*line, 5, line->size());
      if (model && *model != number && !frame.positions.empty()) break;
      model = number;
    } else if (line->starts_with("END") && std::ssize(frame.positions) >= atoms) {
      break;
    }
  }
  if (frame.positions.empty())
    Location{reader.where().file}.fail("there is no ATOM or HETATM line");
  return result;
}

void write_pdb(std::ostream& out, const Frame& frame) {
  out << fmt::format("TITLE     {}\n", fmt::join(split(frame.title), " "));
  if (frame.box != Box{}) write_box(out, frame.box);
  for (std::size_t atom = 0; atom < frame.positions.size(); ++atom) {
    const AtomLabel& label = frame.labels[atom];
    // A name begins in its second column, unless it needs all four.
    const std::string_view name = label_text(label.atom).substr(0, 4);
    Vec3 position = frame.positions[atom];
    for (double& value : position) value *= angstroms_per_nm;
    out << fmt::format("ATOM  {:5} {:4} {:4} {:4}    {}  1.00  0.00\n", (atom + 1) % 100'000,
                       fmt::format("{}{}", name.size() < 4 ? " " : "", name),
                       fmt::format("{:>3}", label_text(label.residue).substr(0, 4)),
                       std::abs(to_integer(label_text(label.residue_number)).value_or(0)) % 10'000,
                       format_columns(position, 8, 3, atom, ".pdb"));
  }
  out << "END\n";
}

}  // namespace nbtwin::gromacs
