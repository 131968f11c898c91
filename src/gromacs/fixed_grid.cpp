#include "gromacs/fixed_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plan/pme_grid.hpp"

namespace nbtwin::gromacs {

void fix_grid(Settings& settings, const Box& box) {
  if (has_mesh(settings)) settings.coulomb.pme.grid = choose_pme_grid(settings.coulomb.pme, box);
}

std::string stretched_grid_note(const Settings& settings, const Box& fixed_in, const Box& used_in) {
  // At order 4 this doubles the error of the mesh. No ordinary barostat goes so far.
  constexpr double notable = 1.2;
  if (!has_mesh(settings)) return {};
  const auto length = [](const Vec3& v) { return std::hypot(v[0], v[1], v[2]); };
  double stretch = 0;
  for (std::size_t k = 0; k < 3; ++k) {
    stretch = std::max(stretch, length(used_in.vectors[k]) / length(fixed_in.vectors[k]));
  }
  if (stretch < notable) return {};
  return fmt::format(
      "as in GROMACS, the PME grid stays that of the input, so in this box it is {:.3g} times as "
      "coarse and less accurate",
      stretch);
}

}  // namespace nbtwin::gromacs
