// Buckingham and the tables, which act between two types beside LJ.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "reference/potentials.hpp"

namespace nbtwin::reference {

/// The cubic spline through some points, with the end slopes of the cubics through the outermost
/// four.
class Spline {
 public:
  Spline(std::vector<double> x, std::vector<double> y);
  [[nodiscard]] Ending operator()(double r) const;

 private:
  std::vector<double> x_, y_, curvature_;
};

class FurtherPotential {
 public:
  /// Cut and modified.
  [[nodiscard]] Radial operator()(double r, const LjSettings& lj) const;
  /// What the dispersion correction counts of the difference to the bare potential.
  [[nodiscard]] Radial removed(double r, const LjSettings& lj, bool with_repulsion) const;

  BuckinghamPair buckingham;
  struct Table {
    explicit Table(const PairTable& given);
    [[nodiscard]] Ending bare(double r) const;

    double first, last;
    Spline energy;
    std::optional<Spline> force;
  };
  std::optional<Table> table;
};

/// For each pair of types that has any, with the lower type first.
using FurtherPotentials = std::map<std::pair<int, int>, FurtherPotential>;
[[nodiscard]] FurtherPotentials further_potentials(const System& system);

}  // namespace nbtwin::reference
