#include "engine/trial.hpp"

#include <cmath>
#include <sstream>

#include "base/float_environment.hpp"
#include "cpu/processor.hpp"
#include "step/pipeline.hpp"

namespace nbtwin::doctor {
namespace {

constexpr int edge = 8;
constexpr int atoms = edge * edge * edge;
constexpr double spacing = 0.3;
/// Of the largest force. Rounding, and a pair that one side alone puts inside the cut-off, stay
/// far below it.
constexpr double fast_tolerance = 1e-3;

struct Salt {
  System system{
      .types = std::vector<std::int32_t>(atoms), .type_count = 1, .lj_table = {{1e-3, 1e-6}}};
  std::vector<Vec3> positions;
  Box box = Box::rectangular(edge * spacing, edge* spacing, edge* spacing);

  Salt() {
    for (int atom = 0; atom < atoms; ++atom) {
      const std::array site{atom % edge, atom / edge % edge, atom / (edge * edge)};
      system.charges.push_back((site[0] + site[1] + site[2]) % 2 == 0 ? 0.5 : -0.5);
      Vec3& position = positions.emplace_back();
      // Off their sites, or the forces would cancel.
      for (int k = 0; k < 3; ++k)
        position[k] = spacing * site[k] + 1e-3 * (atom * (17 + 14 * k) % 61);
      if (atom % 4 == 1) system.exclusions.push_back({atom - 1, atom});
    }
  }

  [[nodiscard]] std::vector<Vec3> forces(Processor& processor,
                                         const std::shared_ptr<const Plan>& plan) const {
    std::vector<Vec3> result(atoms);
    Pipeline pipeline(processor, plan);
    pipeline.compute({positions, box, {.forces = result}, {}});
    pipeline.synchronize({});
    return result;
  }
};

}  // namespace

std::string try_against_twin(Processor& gpu, bool exact, int grid_edge) {
  const FloatEnvironment modes;
  const Salt salt;
  Settings settings{.threads = 1, .exact = exact};
  settings.coulomb.pme.grid.fill(grid_edge);
  const std::shared_ptr<const Plan> plan =
      make_plan(std::make_shared<const Topology>(salt.system, settings), settings, salt.box);
  const std::vector<Vec3> expected = salt.forces(*cpu::open_processor(settings), plan);
  std::vector<Vec3> found;
  try {
    found = salt.forces(gpu, plan);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device) throw;
    return std::string("a trial step that the twin takes was refused: ") + error.what();
  }

  double largest = 0;
  for (const Vec3& force : expected) {
    for (const double part : force) largest = std::max(largest, std::abs(part));
  }
  const double tolerance = exact ? 0 : fast_tolerance * largest;
  for (int atom = 0; atom < atoms; ++atom) {
    for (int k = 0; k < 3; ++k) {
      if (std::abs(found[atom][k] - expected[atom][k]) <= tolerance) continue;
      std::ostringstream text;
      text.precision(9);
      text << "in a trial step the force on atom " << atom << " is " << found[atom][k]
           << ", and the twin's is " << expected[atom][k];
      return text.str();
    }
  }
  return {};
}

}  // namespace nbtwin::doctor
