// Reads and writes .g96 files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "gromacs/coordinates.hpp"
#include "gromacs/gro.hpp"
#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::size_t label_width = 24;
constexpr std::size_t g96_number_width = 15;

/// Calls `visit` with each line of a block, up to its END.
template <class Visit>
void for_each_line(LineReader& reader, std::string_view block, const Visit& visit) {
  while (const std::optional<std::string_view> line = reader.next()) {
    if (trim(*line) == "END") return;
    if (!line->starts_with('#') && !trim(*line).empty()) visit(*line);
  }
  reader.where().fail(fmt::format("the file ends before the END of {}", quote(block)));
}

/// The numbers need not keep to their columns, unless they touch.
Vec3 read_vector(std::string_view line, std::size_t start, const Location& where,
                 std::size_t atom) {
  const Words words = split(column(line, start, line.size()));
  Vec3 vector{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::optional<double> value = axis < words.size() ? to_real(words[axis]) : std::nullopt;
    if (!value) return read_columns(line, start, g96_number_width, where, atom);
    vector[axis] = *value;
  }
  return vector;
}

void read_atoms(LineReader& reader, const std::string& block, Frame& frame) {
  const bool has_labels = !block.ends_with("RED");
  const bool are_positions = block.starts_with("POSITION");
  std::vector<Vec3>& vectors = are_positions ? frame.positions : frame.velocities;
  for_each_line(reader, block, [&](std::string_view line) {
    if (vectors.size() == max_atoms) {
      reader.where().fail(fmt::format("more atoms than the limit of {}", max_atoms));
    }
    vectors.push_back(
        read_vector(line, has_labels ? label_width : 0, reader.where(), vectors.size()));
    if (!are_positions) return;
    const std::string_view label = has_labels ? line : "";
    frame.labels.push_back(make_label(to_integer(column(label, 0, 5)).value_or(0),
                                      column(label, 6, 5), column(label, 12, 5)));
  });
}

}  // namespace

Coordinates read_g96(const std::filesystem::path& path) {
  LineReader reader(path);
  Coordinates result;
  Frame& frame = result.frame;
  while (const std::optional<std::string_view> header = reader.next()) {
    const std::string block(trim(*header));
    if (block.empty() || block.starts_with('#')) continue;
    const bool are_positions = block == "POSITION" || block == "POSITIONRED";
    if (!frame.positions.empty() && (are_positions || block == "TIMESTEP")) break;

    if (are_positions || block == "VELOCITY" || block == "VELOCITYRED") {
      read_atoms(reader, block, frame);
    } else if (block == "BOX") {
      for_each_line(reader, block, [&](std::string_view line) {
        const std::optional<Box> box = read_box(line, g96_number_width);
        if (!box || result.box_line != 0) {
          reader.where().fail("expected one line of 3 or 9 numbers for the box");
        }
        frame.box = *box;
        result.box_line = reader.where().line;
      });
    } else {
      for_each_line(reader, block, [&](std::string_view line) {
        if (block == "TITLE" && frame.title.empty()) frame.title = trim(line);
      });
    }
  }

  const Location file{reader.where().file};
  if (frame.positions.empty()) file.fail("there is no POSITION or POSITIONRED block with atoms");
  if (!frame.velocities.empty() && frame.velocities.size() != frame.positions.size()) {
    file.fail(fmt::format("there are {} positions and {} velocities", frame.positions.size(),
                          frame.velocities.size()));
  }
  return result;
}

void write_g96(std::ostream& out, const Frame& frame) {
  const auto write_block = [&](std::string_view block, const std::vector<Vec3>& vectors) {
    out << block << '\n';
    for (std::size_t atom = 0; atom < vectors.size(); ++atom) {
      const AtomLabel& label = frame.labels[atom];
      out << fmt::format("{:>5} {:5} {:5}{:7}{}\n", label_text(label.residue_number),
                         label_text(label.residue), label_text(label.atom), (atom + 1) % 10'000'000,
                         format_columns(vectors[atom], g96_number_width, 9, atom, ".g96"));
    }
    out << "END\n";
  };
  // A title must not pass for the end of its block.
  const Words title = split(frame.title);
  out << fmt::format("TITLE\n{}{}\nEND\n", fmt::join(title, " "), title == Words{"END"} ? "." : "");
  write_block("POSITION", frame.positions);
  if (!frame.velocities.empty()) write_block("VELOCITY", frame.velocities);
  out << fmt::format("BOX\n {:14.9f}\nEND\n", fmt::join(box_numbers(frame.box), " "));
}

}  // namespace nbtwin::gromacs
