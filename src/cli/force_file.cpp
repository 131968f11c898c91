#include "cli/force_file.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "io/text.hpp"
#include "trajectory/trr.hpp"

namespace nbtwin::cli {

bool ends_in(const std::string& path, std::string_view extension) {
  return gromacs::lower_case(path).ends_with(extension);
}

void ForceFile::add(const trajectory::Frame& frame, const std::vector<Vec3>& forces,
                    const Engine& engine) {
  std::ostream& out = file_.stream();
  if (is_trr_) {
    const bool is_double = engine.info().backend == BackendKind::reference;
    trajectory::write_trr(out, frame, forces, is_double ? Precision::float64 : Precision::float32);
  } else {
    // Each number in the fewest digits that read back as the same double.
    std::array<char, 96> line{};
    for (const auto& [x, y, z] : forces) {
      const char* end = fmt::format_to(line.data(), FMT_COMPILE("{} {} {}\n"), x, y, z);
      out.write(line.data(), end - line.data());
    }
  }
  if (!out) commit();  // It throws with the cause, before more frames are computed in vain.
}

}  // namespace nbtwin::cli
