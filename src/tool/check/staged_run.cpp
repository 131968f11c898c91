#include "tool/check/staged_run.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/float_environment.hpp"
#include "plan/open_space.hpp"
#include "plan/validation.hpp"

namespace nbtwin::regression {
namespace {

/// Takes a word at a time, since a large case has some hundred million. Every round can be undone,
/// so a change in one number always changes the sum. Both zeros count as +0.
class WordChecksum {
 public:
  void add(double value) {
    sum_ = (sum_ ^ std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : value)) * 0x9E3779B97F4A7C15;
    sum_ ^= sum_ >> 32U;
  }
  template <class Values>
  void add_all(const Values& values) {
    add(static_cast<double>(values.size()));
    for (const double value : values) add(value);
  }
  template <class... Numbers>
  void add_each(Numbers... numbers) {
    (add(numbers), ...);
  }
  [[nodiscard]] std::uint64_t value() const { return sum_; }

 private:
  std::uint64_t sum_ = 1;
};

}  // namespace

StagedRun::StagedRun(const Trajectory& trajectory, Settings settings) : trajectory_(trajectory) {
  const FloatEnvironment modes;
  settings.exact = true;
  validate(trajectory.system, settings);
  const Configuration& first = trajectory.steps[0];
  const UprightBox box = enclosing(first.box, first.positions, settings);
  selection_ = select_backend(settings);
  pipeline_ = std::make_unique<Pipeline>(
      *selection_.processor,
      make_plan(std::make_shared<Topology>(trajectory.system, settings), settings, box_of(box)));
  results_.forces.resize(trajectory.system.charges.size());
}

void StagedRun::run(int step, Stage stage) {
  const FloatEnvironment modes;
  const auto& [positions, box, charges] = trajectory_.steps[step];
  if (stage == Stage::load && !charges.empty()) pipeline_->set_charges(charges, {});
  const Outputs outputs = results_.outputs(pipeline_->plan());
  if (stage == Stage::load) poison(results_);
  pipeline_->run({positions, box, outputs, {}}, {stage, stage});
}

std::vector<verify::Field> StagedRun::output(Stage stage) {
  const FloatEnvironment modes;
  return stage == Stage::reduce ? verify::fields_of(results_)
                                : verify::read_output(*pipeline_, stage);
}

std::optional<std::uint64_t> checksum_of(const std::vector<verify::Field>& output) {
  if (output.empty()) return std::nullopt;
  const FloatEnvironment modes;
  WordChecksum sum;
  for (const verify::Field& field : output) sum.add_all(field.values);
  return sum.value();
}

std::uint64_t checksum_of(const System& system, const Configuration& configuration) {
  WordChecksum sum;
  sum.add_all(system.charges);
  sum.add_all(system.types);
  for (const auto [c6, c12] : system.lj_table) sum.add_each(c6, c12);
  for (const auto [i, j] : system.exclusions) sum.add_each(i, j);
  for (const ScaledPair& pair : system.pairs)
    sum.add_each(pair.i, pair.j, pair.charge_product, pair.lj.c6, pair.lj.c12);
  for (const Vec3& position : configuration.positions) sum.add_all(position);
  for (const Vec3& vector : configuration.box.vectors) sum.add_all(vector);
  for (const auto [a, b, c6] : system.buckingham_table) sum.add_each(a, b, c6);
  for (const PairTable& table : system.pair_tables) sum.add_all(table.energies);
  for (const PerturbedAtom& b : system.perturbed_atoms) sum.add_each(b.atom, b.type, b.charge);
  for (const VirtualSite& site : system.sites)
    sum.add_each(site.site, site.from[0], site.parameters[0]);
  for (const double charge : configuration.charges) sum.add(charge);
  return sum.value();
}

void poison(verify::Results& results) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  std::ranges::fill(results.forces, Vec3{nan, nan, nan});
  for (const EnergyTerm& term : energy_terms) results.energies.*term.member = nan;
  results.virial.fill({nan, nan, nan});
  std::ranges::fill(results.atom_virials, results.virial);
  std::ranges::fill(results.fields, Vec3{nan, nan, nan});
  std::ranges::fill(results.groups, GroupEnergies{nan, nan, nan, nan});
  std::ranges::fill(results.dv_dlambda, Lambdas{nan, nan});
  for (auto* values : {&results.potentials, &results.atom_energies, &results.other_energies}) {
    std::ranges::fill(*values, nan);
  }
}

CasePins measure_pins(const Trajectory& trajectory, const Settings& settings) {
  StagedRun run(trajectory, settings);
  CasePins pins;
  for (int step = 0; step < step_count; ++step) {
    pins[step].input = checksum_of(trajectory.system, trajectory.steps[step]);
    for (int index = 0; index < stage_count; ++index) {
      const auto stage = static_cast<Stage>(index);
      run.run(step, stage);
      pins[step].stages[index] = checksum_of(run.output(stage));
    }
    pins[step].energies = run.results().energies;
    pins[step].virial = run.results().virial;
  }
  return pins;
}

}  // namespace nbtwin::regression
