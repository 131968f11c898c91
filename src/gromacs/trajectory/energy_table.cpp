#include "gromacs/trajectory/energy_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "nbtwin/engine.hpp"

namespace nbtwin::trajectory {
namespace {

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// Readers of .xvg agree on no way to escape anything.
std::string xvg_legend(std::string text) {
  const auto is_special = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  std::replace_if(text.begin(), text.end(), is_special, '_');
  return text;
}

}  // namespace

void write_table_header(std::ostream& out, TableFormat format, const Row& row) {
  if (format == TableFormat::csv) {
    out << "time";
    for (const Cell& cell : row) out << ',' << csv_field(cell.name);
    out << '\n';
    return;
  }
  out << "# nbtwin " << version() << R"xvg(
@    title "Nonbonded energies"
@    xaxis  label "Time (ps)"
@    yaxis  label "(kJ/mol)"
@TYPE xy
@ legend on
)xvg";
  for (std::size_t k = 0; k < row.size(); ++k) {
    out << fmt::format("@ s{} legend \"{}\"\n", k, xvg_legend(row[k].name));
  }
}

void write_table_row(std::ostream& out, TableFormat format, double time, const Row& row) {
  const char* separator = format == TableFormat::csv ? "," : " ";
  out << fmt::format("{}", time);
  for (const Cell& cell : row) out << fmt::format("{}{}", separator, cell.value);
  out << '\n';
}

}  // namespace nbtwin::trajectory
