// Cuts a user's table into the pieces that the kernels read.
#include "physics/potentials/tabulated.hpp"

#include <algorithm>
#include <tuple>

#include "base/refusal.hpp"
#include "physics/fitting.hpp"

namespace nbtwin {
namespace {

/// An octave of r^2 has from 2^3 to 2^14 pieces, and all tables together take up to 512 MiB.
constexpr unsigned least_bits = 3;
constexpr unsigned most_bits = 14;
constexpr std::size_t most_pieces = std::size_t{1} << 24U;

/// One table's pieces at one resolution, and the largest error of their force.
class Cut {
 public:
  Cut(const TableSpline& spline, const Truncation& truncation, float first2, unsigned bits)
      : spline_(spline),
        truncation_(truncation),
        offsets_(truncation.offsets(spline(truncation.cutoff()))) {
    const unsigned shift = 23 - bits;
    const auto last2 = static_cast<float>(truncation.cutoff() * truncation.cutoff());
    first_number = same_bits<std::uint32_t>(first2) >> shift;
    // Errors are averaged over about 2% of r, so that a kink costs no more than it matters.
    const std::uint32_t window = bits > 4 ? 1U << (bits - 4) : 1;
    double sum = 0;
    for (auto number = first_number; number <= same_bits<std::uint32_t>(last2) >> shift; ++number) {
      const double start = same_bits<float>(number << shift);
      const double width = same_bits<float>((number + 1) << shift) - start;
      if (number % window == 0) sum = 0;
      sum += add_piece(start + width / 2, width, first2, last2) / window;
      if (sum > error) error = sum, worst_distance = std::sqrt(start);
    }
  }

  std::vector<Float4> forces, energies;
  std::uint32_t first_number;
  double error = 0, worst_distance = 0;

 private:
  /// Returns its error. It is fitted only where it is used.
  double add_piece(double middle, double width, double first2, double last2) {
    double low = std::max((first2 - middle) / width, -0.5);
    double high = std::min((last2 - middle) / width, 0.5);
    // A sliver at either end of the table is widened into the table.
    if (high < 0) low = std::min(low, high - 0.01);
    high = std::max(high, low + 0.01);
    const std::array<double, 4> nodes = cubic_nodes(low, high);
    std::array<double, 4> force{};
    std::array<double, 4> energy{};
    for (std::size_t k = 0; k < 4; ++k) {
      const double r = std::sqrt(middle + width * nodes[k]);
      const VdwTerm<double> term = truncation_.modified(spline_(r), offsets_, r);
      force[k] = term.virial / r;
      energy[k] = term.energy;
    }
    const auto rounded = [](const std::array<double, 4>& c) {
      const auto f = [&](std::size_t k) { return static_cast<float>(c[k]); };
      return Float4{f(0), f(1), f(2), f(3)};
    };
    const std::array<double, 4> c = cubic_through(nodes, force);
    forces.push_back(rounded(c));
    energies.push_back(rounded(cubic_through(nodes, energy)));

    double largest = 0;
    for (const double share : {0.0, 0.15, 0.5, 0.85, 1.0}) {
      const double t = low + share * (high - low);
      const double r = std::sqrt(middle + width * t);
      const Radial v = spline_(r);
      const double inside = spline_(std::max(0.9 * r, std::sqrt(first2))).slope;
      const double nearby = std::max({std::abs(v.slope), std::abs(inside), 1.0});
      const double miss = c[0] + t * (c[1] + t * (c[2] + t * c[3])) -
                          truncation_.modified(v, offsets_, r).virial / r;
      largest = std::max(largest, std::abs(miss) / nearby);
    }
    return largest;
  }

  const TableSpline& spline_;
  const Truncation& truncation_;
  Offsets<double> offsets_;
};

/// A table may end early, or be steep just inside the cut-off. So its curvature counts as at least
/// that of the parabola which, for steps of a tenth of the cut-off, misses as much energy.
Radial strength_of(const TableSpline& spline, double first, double cutoff) {
  const Radial end = spline(cutoff);
  double missed = 0;
  double parabola = 0;
  for (int k = 1; k <= 30; ++k) {
    const double depth = 0.02 * k * cutoff;
    const double chance = elementary::exp_of_minus(0.02 * k * k);
    missed += chance * std::abs(spline(std::max(cutoff - depth, first)).value - end.value +
                                depth * end.slope);
    parabola += chance * depth * depth / 2;
  }
  return {std::abs(end.value), std::abs(end.slope),
          std::max(std::abs(end.curvature), missed / parabola)};
}

}  // namespace

Tabulated::Pairs::Pairs(const System& system, const Truncation& truncation)
    : truncation_(truncation) {
  const auto contents = [](const PairTable& table) {
    return std::tie(table.energies, table.distances, table.forces, table.accuracy);
  };
  std::map<decltype(contents({})), std::size_t> known;
  for (const PairTable& table : system.pair_tables) {
    const auto [place, is_new] = known.try_emplace(contents(table), entries_.size());
    tables_.emplace(key(table.types[0], table.types[1]), place->second);
    if (!is_new) continue;
    // The octaves cannot go on to 0.
    Entry entry{table, TableSpline(table),
                std::max(table.distances[0], 1e-4 * truncation.cutoff())};
    entry.strength = strength_of(entry.spline, entry.first, truncation.cutoff());
    entries_.push_back(std::move(entry));
  }
}

void Tabulated::Pairs::write(int s, int t, Coefficients<float>* to) {
  Entry& entry = entries_[tables_.at(key(s, t))];
  const auto first2 = static_cast<float>(entry.first * entry.first);
  const auto [type, other] = entry.table.types;
  for (unsigned bits = least_bits; entry.coefficients.first == 0; ++bits) {
    const Cut cut(entry.spline, truncation_, first2, bits);
    if (cut.error > entry.table.accuracy) {
      if (bits < most_bits) continue;
      refuse(
          "the table of types {} and {} does not reach the accuracy {}: it is not smooth near "
          "{:.4g} nm",
          type, other, entry.table.accuracy, cut.worst_distance);
    }
    if (forces_.size() + cut.forces.size() > most_pieces) {
      refuse(
          "with that of types {} and {}, the tables are too large: they need over {} pieces; ask "
          "for less accuracy",
          type, other, most_pieces);
    }
    const auto offset = static_cast<std::uint32_t>(forces_.size()) - cut.first_number;
    entry.coefficients = {first2, same_bits<float>(offset << 5U | (8 + bits))};
    forces_.insert(forces_.end(), cut.forces.begin(), cut.forces.end());
    energies_.insert(energies_.end(), cut.energies.begin(), cut.energies.end());
  }
  to[0] = entry.coefficients;
}

Tail Tabulated::Pairs::tail(int s, int t) const {
  const Entry& entry = of(s, t);
  return truncation_.tail([&](double r) { return entry.spline(r); }, entry.first);
}

Tabulated::Parameters Tabulated::Pairs::parameters() const {
  return {static_cast<float>(truncation_.cutoff() * truncation_.cutoff()),
          static_cast<int>(forces_.size())};
}

std::vector<Float4> Tabulated::Pairs::pieces() const {
  std::vector<Float4> all = forces_;
  all.insert(all.end(), energies_.begin(), energies_.end());
  return all;
}

}  // namespace nbtwin
