#include "gromacs/gro.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ostream>

#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::size_t name_width = 5;
constexpr std::size_t first_number = 4 * name_width;
constexpr std::size_t box_width = 10;
/// The {vector, axis} of each number on the box line.
constexpr std::array<std::array<int, 2>, 9> box_order{
    {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}}};

std::optional<Vec3> read_vector(std::string_view line, std::size_t start, std::size_t width) {
  Vec3 vector{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::optional<double> value = to_real(column(line, start + axis * width, width));
    if (!value) return std::nullopt;
    vector[axis] = *value;
  }
  return vector;
}

std::size_t read_count(LineReader& reader) {
  const std::optional<std::string_view> line = reader.next();
  if (!line) reader.where().fail("the file ends before the atom count");
  const Record record{reader.where(), split(without_comment(*line))};
  const std::int64_t count = record.integer(0, "the atom count of a .gro file");
  if (count < 0 || count > max_atoms) {
    record.where.fail(fmt::format("the atom count {} is outside 0 to {}", count, max_atoms));
  }
  return count;
}

/// The distance between the decimal points of the first atom's coordinates.
std::size_t number_width(std::string_view line, const Location& where) {
  constexpr std::size_t none = std::string_view::npos;
  const std::size_t x = line.find('.', first_number);
  const std::size_t y = x == none ? none : line.find('.', x + 1);
  const std::size_t z = y == none ? none : line.find('.', y + 1);
  if (z == none || y - x != z - y) {
    where.fail("expected x, y and z from column 21 on, with evenly spaced decimal points");
  }
  return y - x;
}

[[noreturn]] void refuse_columns(std::string_view line, std::size_t start, std::size_t width,
                                 const Location& where, std::size_t atom) {
  std::size_t axis = 0;
  for (; to_real(column(line, start, width)); start += width) ++axis;
  const std::string_view text = column(line, start, width);
  where.fail(fmt::format("{} of atom {}, in columns {} to {}, is {}", "xyz"[axis], atom + 1,
                         start + 1, start + width,
                         text.empty() ? "missing" : quote(text) + ", not a finite number"));
}

AtomLabel read_label(std::string_view line) {
  AtomLabel label;
  line.copy(label.residue_number.data(), name_width, 0);
  line.copy(label.residue.data(), name_width, name_width);
  line.copy(label.atom.data(), name_width, 2 * name_width);
  return label;
}

std::optional<Box> to_box(const Words& words) {
  Box box;
  std::size_t count = 0;
  for (; count < std::min(words.size(), box_order.size()); ++count) {
    const std::optional<double> value = to_real(words[count]);
    if (!value) break;
    box.vectors[box_order[count][0]][box_order[count][1]] = *value;
  }
  const bool ends = count == words.size() || is_letter(words[count].front());
  if (count == box_order.size() || (count == 3 && ends)) return box;
  return std::nullopt;
}

void read_atoms(LineReader& reader, std::size_t count, Frame& frame, Notes& notes) {
  std::size_t width = 0;
  std::size_t moving = 0;
  for (std::size_t atom = 0; atom < count; ++atom) {
    const std::optional<std::string_view> line = reader.next();
    if (!line) reader.where().fail(fmt::format("the file ends after {} of {} atoms", atom, count));
    if (atom == 0) width = number_width(*line, reader.where());

    const std::optional<Vec3> position = read_vector(*line, first_number, width);
    if (!position && read_box(*line, box_width)) {
      reader.where().fail(
          fmt::format("the box comes after {} atoms, but line 2 counts {}", atom, count));
    }
    if (!position) refuse_columns(*line, first_number, width, reader.where(), atom);
    frame.positions.push_back(*position);
    frame.labels.push_back(read_label(*line));

    if (const std::optional<Vec3> velocity = read_vector(*line, first_number + 3 * width, width)) {
      frame.velocities.reserve(frame.positions.capacity());
      frame.velocities.resize(atom);
      frame.velocities.push_back(*velocity);
      ++moving;
    }
  }
  if (moving > 0 && moving < count) {
    frame.velocities.resize(count);
    notes.add({reader.where().file},
              fmt::format("{} of {} atoms have no readable velocity and are taken to be at rest",
                          count - moving, count));
  }
}

std::string_view text(const std::array<char, name_width>& name) {
  const std::string_view whole(name.data(), name.size());
  return whole.substr(0, whole.find('\0'));
}

}  // namespace

Vec3 read_columns(std::string_view line, std::size_t start, std::size_t width,
                  const Location& where, std::size_t atom) {
  const std::optional<Vec3> vector = read_vector(line, start, width);
  if (!vector) refuse_columns(line, start, width, where, atom);
  return *vector;
}

std::optional<Box> read_box(std::string_view line, std::size_t width) {
  line = line.substr(0, line.find(';'));
  if (const std::optional<Box> box = to_box(split(line))) return box;
  // In fixed columns, the lengths of a large box touch.
  Words columns;
  for (std::size_t start = 0; !column(line, start, line.size()).empty(); start += width) {
    columns.push_back(column(line, start, width));
    if (columns.back().find('.') == std::string_view::npos) return std::nullopt;
  }
  return to_box(columns);
}

std::vector<double> box_numbers(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  std::vector<double> numbers(box == Box::rectangular(a[0], b[1], c[2]) ? 3 : 9);
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    numbers[k] = box.vectors[box_order[k][0]][box_order[k][1]];
  }
  return numbers;
}

std::string format_columns(const Vec3& vector, std::size_t width, int decimals, std::size_t atom,
                           std::string_view kind) {
  const auto& [x, y, z] = vector;
  std::string text = fmt::format("{0:{3}.{4}f}{1:{3}.{4}f}{2:{3}.{4}f}", x, y, z, width, decimals);
  if (text.size() != 3 * width || !std::isfinite(x + y + z)) {
    throw Error(
        ErrorKind::input,
        fmt::format("the position or velocity of atom {} does not fit the columns of a {} file",
                    atom + 1, kind));
  }
  return text;
}

Frame read_gro(const std::filesystem::path& path, Notes& notes) {
  LineReader reader(path);
  Frame frame;
  const std::optional<std::string_view> title = reader.next();
  if (!title) reader.where().fail("the file is empty");
  frame.title = trim(*title);
  const std::size_t count = read_count(reader);

  // The count is trusted only as far as the size of the file bears it out.
  constexpr std::size_t shortest_line = first_number + 12;
  std::error_code unknown;
  const std::uintmax_t bytes = std::filesystem::file_size(path, unknown);
  const std::size_t room = unknown ? 0 : std::min<std::uintmax_t>(count, bytes / shortest_line);
  frame.positions.reserve(room);
  frame.labels.reserve(room);
  read_atoms(reader, count, frame, notes);

  std::optional<std::string_view> line = reader.next();
  while (line && trim(*line).empty()) line = reader.next();
  if (!line) reader.where().fail("the file ends before the box");
  const std::optional<Box> box = read_box(*line, box_width);
  if (!box) {
    reader.where().fail(fmt::format(
        "expected a box of 3 or 9 numbers after the {} atoms that line 2 counts, not {}", count,
        quote(trim(*line))));
  }
  frame.box = *box;
  return frame;
}

Frame read_gro(const std::filesystem::path& path) {
  Notes notes;
  return read_gro(path, notes);
}

void write_gro(std::ostream& out, const Frame& frame) {
  const std::size_t count = frame.positions.size();
  const bool moving = !frame.velocities.empty();
  if (frame.labels.size() != count || (moving && frame.velocities.size() != count)) {
    throw Error(ErrorKind::input,
                fmt::format("a frame of {} positions has {} labels and {} velocities", count,
                            frame.labels.size(), frame.velocities.size()));
  }
  std::string title = frame.title;
  std::replace_if(title.begin(), title.end(), is_space, ' ');
  out << fmt::format("{}\n{:5}\n", title, count);

  fmt::memory_buffer line;
  for (std::size_t atom = 0; atom < count; ++atom) {
    line.clear();
    const AtomLabel& label = frame.labels[atom];
    for (const auto& name : {label.residue_number, label.residue, label.atom}) {
      line.append(text(name));
      std::fill_n(std::back_inserter(line), name_width - text(name).size(), ' ');
    }
    fmt::format_to(std::back_inserter(line), "{:5}", (atom + 1) % 100'000);
    line.append(format_columns(frame.positions[atom], 8, 3, atom, ".gro"));
    if (moving) line.append(format_columns(frame.velocities[atom], 8, 4, atom, ".gro"));
    line.push_back('\n');
    out.write(line.data(), static_cast<std::streamsize>(line.size()));
  }

  for (const double number : box_numbers(frame.box)) out << fmt::format(" {:9.5f}", number);
  out << '\n';
}

}  // namespace nbtwin::gromacs
