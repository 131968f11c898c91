// The energies and the virial, as the ranks add them up.
#pragma once

#include <array>

#include "layout/sums.hpp"

namespace nbtwin::mpi {

/// One rank's share of the energies and the virial, as tallies that add up over the ranks.
struct Totals {
  std::array<double, tally_count> sum{};

  /// For `for_each_tally`.
  [[nodiscard]] auto adder() {
    return [this](Tally tally, double term) { sum[tally] += term; };
  }

  void add(const Energies& e, const Virial& v) {
    for (std::size_t k = 0; k < energy_terms.size(); ++k) sum[k] += e.*energy_terms[k].member;
    for_each_tally(Symmetric<double>{v[0][0], v[0][1], v[0][2], v[1][1], v[1][2], v[2][2]},
                   [&](Tally tally, double virial) { sum[tally] -= 2 * virial; });
  }
};

}  // namespace nbtwin::mpi
