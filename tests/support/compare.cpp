#include "support/compare.hpp"

#include <algorithm>
#include <limits>
#include <sstream>

#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

constexpr Vec3 nan_vector{nan, nan, nan};

/// The energy of every charge with its like at the cut-off. Self, exclusion and mesh terms are of
/// this size and largely cancel, so it sets their rounding even where the result is zero.
double self_energy_scale(const Scene& scene) {
  const CoulombSettings& coulomb = scene.settings.coulomb;
  if (coulomb.epsilon_r == 0) return 0;
  double sum = 0;
  for (const double q : scene.system.charges) sum += q * q;
  return coulomb_constant / coulomb.epsilon_r * sum / coulomb.cutoff;
}

/// The largest LJ energy at the cut-off before a modifier cancels it.
double lj_shift_scale(const Scene& scene) {
  const double inverse6 = std::pow(scene.settings.lj.cutoff, -6);
  double largest = 0;
  for (const auto [c6, c12] : scene.system.lj_table) {
    largest = std::max(largest, (std::abs(c6) + std::abs(c12) * inverse6) * inverse6);
  }
  return largest;
}

double root_sum_of_squares(const std::vector<Vec3>& vectors) {
  double sum = 0;
  for (const Vec3& v : vectors) sum += dot(v, v);
  return std::sqrt(sum);
}

/// Collects what is out of bounds. NaN always is.
class Faults {
 public:
  void check(const std::string& what, double actual, double expected, double limit) {
    if (std::abs(actual - expected) <= limit) return;
    std::ostringstream line;
    line.precision(10);
    line << '\n' << what << " is " << actual << ", not " << expected << " +- " << limit;
    text_ += line.str();
  }
  void add(const testing::AssertionResult& result) {
    if (!result) text_ += result.message();
  }
  [[nodiscard]] testing::AssertionResult verdict() const {
    return text_.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << text_;
  }

 private:
  std::string text_;
};

}  // namespace

Result compute(Engine& engine, const Scene& scene) {
  Result result{
      std::vector(scene.positions.size(), nan_vector), {}, {nan_vector, nan_vector, nan_vector}};
  for (const EnergyTerm& term : energy_terms) result.energies.*term.member = nan;
  engine.compute(scene.positions, scene.box, {result.forces, &result.energies, &result.virial});
  return result;
}

std::vector<Vec3> compute_forces(Engine& engine, const Scene& scene) {
  std::vector forces(scene.positions.size(), nan_vector);
  engine.compute(scene.positions, scene.box, {forces});
  return forces;
}

double tolerance_for(const Box& box, double roundoff) {
  return roundoff * extent(box) * 13 / contact_distance;
}

testing::AssertionResult forces_agree(const std::vector<Vec3>& actual,
                                      const std::vector<Vec3>& expected, const Scene& scene,
                                      double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "sizes differ";
  const auto atoms = static_cast<double>(std::max<std::size_t>(actual.size(), 1));
  const double typical = root_sum_of_squares(expected) / std::sqrt(atoms) +
                         self_energy_scale(scene) / atoms / scene.settings.coulomb.cutoff;
  double squares = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = norm(actual[i] - expected[i]);
    const double limit = 5 * tolerance * std::max(typical, norm(expected[i]));
    if (!(error <= limit)) {
      return testing::AssertionFailure()
             << "\nthe force on atom " << i << " is " << testing::PrintToString(actual[i])
             << ", not " << testing::PrintToString(expected[i]) << ": off by " << error
             << ", with a limit of " << limit;
    }
    squares += error * error;
  }
  Faults faults;
  faults.check("the rms force error", std::sqrt(squares / atoms), 0, tolerance * typical);
  return faults.verdict();
}

testing::AssertionResult agree(const Result& actual, const Result& expected, const Scene& scene,
                               double tolerance) {
  Faults faults;
  faults.add(forces_agree(actual.forces, expected.forces, scene, tolerance));

  // Terms of both signs cancel in a sum, but their errors do not; those grow with the forces.
  const double pair_scale = contact_distance * root_sum_of_squares(expected.forces);
  const double coulomb_scale = pair_scale + self_energy_scale(scene);
  const double of_pairs = scene.system.pairs.empty() ? 0 : pair_scale;
  const Energies scales{pair_scale + lj_shift_scale(scene), of_pairs, 0, coulomb_scale,
                        self_energy_scale(scene),           of_pairs, 0};
  for (const auto& [name, member] : energy_terms) {
    const double value = expected.energies.*member;
    faults.check(name, actual.energies.*member, value,
                 tolerance * (std::abs(value) + scales.*member));
  }

  const double virial_scale =
      coulomb_scale + root_sum_of_squares({expected.virial.begin(), expected.virial.end()});
  for (int row = 0; row < 3; ++row) {
    for (int col = 0; col < 3; ++col) {
      faults.check(std::string("virial ") + "xyz"[row] + "xyz"[col], actual.virial[row][col],
                   expected.virial[row][col], tolerance * virial_scale);
    }
  }
  return faults.verdict();
}

testing::AssertionResult identical(const Result& actual, const Result& expected) {
  if (actual.forces.size() != expected.forces.size()) {
    return testing::AssertionFailure() << "sizes differ";
  }
  std::ostringstream faults;
  faults.precision(17);
  const auto check = [&](const std::string& what, double a, double b) {
    const bool same = a == b && std::signbit(a) == std::signbit(b);
    if (!same) faults << '\n' << what << " is " << a << ", not " << b;
  };
  for (std::size_t i = 0; i < actual.forces.size() && faults.tellp() == 0; ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      check("the force on atom " + std::to_string(i) + " along " + "xyz"[axis],
            actual.forces[i][axis], expected.forces[i][axis]);
    }
  }
  for (const auto& [name, member] : energy_terms)
    check(name, actual.energies.*member, expected.energies.*member);
  for (int row = 0; row < 3; ++row) {
    for (int col = 0; col < 3; ++col) {
      check(std::string("virial ") + "xyz"[row] + "xyz"[col], actual.virial[row][col],
            expected.virial[row][col]);
    }
  }
  if (faults.tellp() == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << faults.str();
}

testing::AssertionResult refuses(const std::function<void()>& action,
                                 std::initializer_list<std::string> words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.kind() != ErrorKind::input) {
      return testing::AssertionFailure() << "not an input error: " << message;
    }
    for (const std::string& word : words) {
      if (message.find(word) == std::string::npos) {
        return testing::AssertionFailure() << '"' << word << "\" is missing from: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace nbtwin::test
