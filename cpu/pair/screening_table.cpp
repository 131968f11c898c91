#include "cpu/pair/screening_table.hpp"

#include <algorithm>

#include "physics/fitting.hpp"

namespace nbtwin::cpu {

ScreeningTable::ScreeningTable(const PairParameters& given)
    : pair(given), to_piece((pieces - 1) / given.coulomb_cutoff2) {
  for (int piece = 0; piece < pieces; ++piece) {
    const auto nodes = cubic_nodes(std::max(piece - 0.5, 0.0) / to_piece,
                                   std::min(piece + 0.5, pieces - 1.0) / to_piece);
    std::array<double, terms> force{};
    std::ranges::transform(nodes, force.begin(), [&](double r2) {
      return ScreenedCoulomb<any_degree>::screening_force<DoubleMath>(pair.screening, r2);
    });
    const std::array<double, terms> cubic = cubic_through(nodes, force);
    for (int k = 0; k < terms; ++k) coefficient[k][piece] = static_cast<float>(cubic[k]);
  }
}

}  // namespace nbtwin::cpu
