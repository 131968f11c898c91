// Writes each frame's energies, as .xvg or CSV.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace nbtwin::trajectory {

struct Cell {
  std::string name;
  double value = 0;
};

/// What one frame gives, but for its time.
using Row = std::vector<Cell>;

enum class TableFormat { xvg, csv };

/// What precedes the rows. The first column is the time.
void write_table_header(std::ostream& out, TableFormat format, const Row& row);

/// Each number in the fewest digits that read back as the same double.
void write_table_row(std::ostream& out, TableFormat format, double time, const Row& row);

}  // namespace nbtwin::trajectory
