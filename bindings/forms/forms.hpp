// Finds out from its values whether a function of the distance is one of the engine's potentials,
// and else makes a table of it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "nbtwin/system.hpp"

namespace nbtwin::forms {

/// It stands for no cut-off, in nm.
inline constexpr double endless_cutoff = 1000;

using Values = std::vector<double>;
using Potential = std::function<double(double)>;

/// Compares functions with LJ under one cut-off and modifier.
class LjFit {
 public:
  /// With `quick`, it compares at a quarter of the distances.
  LjFit(const LjSettings& lj, bool quick);

  [[nodiscard]] std::optional<LjPair> operator()(const Potential& potential) const;
  /// The largest difference from the nearest LJ, over the size of that LJ's two terms.
  [[nodiscard]] double misfit(const Values& energies, LjPair& nearest) const;
  [[nodiscard]] Values energies_of(const Potential& potential) const;
  [[nodiscard]] const Values& distances() const { return distances_; }

 private:
  Values distances_;  ///< The first two decide c6 and c12.
  Values of_c6_, of_c12_;
};

/// The modifier under which the function is LJ, with the start of its switch; or else none.
[[nodiscard]] LjSettings find_modifier(const Potential& potential, double cutoff);

[[nodiscard]] std::optional<BuckinghamPair> fit_buckingham(const Potential& potential,
                                                           const Values& distances);

/// The distance past which the function is 0, up to the cut-off.
[[nodiscard]] double range_of(const Potential& potential, double cutoff);

/// Throws an input error for a function that is not smooth.
[[nodiscard]] PairTable table_of(std::array<std::int32_t, 2> types, const Potential& potential,
                                 double cutoff);

}  // namespace nbtwin::forms
