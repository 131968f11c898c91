#include "tool/check/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "base/clock.hpp"
#include "tool/check/staged_run.hpp"
#include "verify/joined_outputs.hpp"
#include "verify/judge.hpp"

namespace nbtwin::regression {
namespace {

using verify::Field;
using verify::Results;

[[noreturn]] void fail(const std::string& message) { throw Error(ErrorKind::mismatch, message); }

/// The expected value comes first in a difference.
std::string describe(const verify::Difference& d) {
  return fmt::format("{}{}{} is {}, not {}", d.quantity, d.place.text.empty() ? "" : ", ",
                     d.place.text, d.second, d.first);
}

std::vector<Field> judged_fields(const Results& results, bool totals) {
  std::vector<Field> fields = verify::fields_of(results);
  if (!totals) fields.resize(1);
  return fields;
}

/// An engine with buffers that stay in place, as a program's do, so that the GPU replays its steps.
class Program {
 public:
  Program(const System& system, const Settings& settings)
      : engine_(system, settings),
        atoms_(system.charges.size()),
        float_positions_(stride * atoms_),
        float_forces_(stride * atoms_) {}

  /// With `split`, the forces are the sum of a call for the pairs and one for the mesh.
  Results& step(const Plan& plan, const Configuration& now, bool totals, bool split) {
    const Outputs all = results_.outputs(plan);
    poison(results_);
    if (!now.charges.empty()) engine_.set_charges(now.charges);
    if (totals) {
      positions_ = now.positions;
      engine_.compute(positions_, now.box, all);
      return results_;
    }
    std::ranges::fill(float_forces_, std::numeric_limits<float>::quiet_NaN());
    for (std::size_t k = 0; k < 3 * atoms_; ++k) {
      float_positions_[k / 3 * stride + k % 3] = static_cast<float>(now.positions[k / 3][k % 3]);
    }
    const auto compute = [&](Terms terms) {
      engine_.compute({float_positions_.data(), atoms_, Memory::host, stride}, now.box,
                      {.forces = {float_forces_.data(), atoms_, Memory::host, stride},
                       .add_forces = terms == Terms::mesh,
                       .terms = terms});
    };
    compute(split ? Terms::short_range : Terms::all);
    if (split) compute(Terms::mesh);
    for (std::size_t k = 0; k < 3 * atoms_; ++k) {
      results_.forces[k / 3][k % 3] = float_forces_[k / 3 * stride + k % 3];
    }
    return results_;
  }

 private:
  static constexpr int stride = 4;

  Engine engine_;
  std::size_t atoms_;
  std::vector<Vec3> positions_;
  std::vector<float> float_positions_, float_forces_;
  Results results_;
};

/// Keeps `outcome` at the step and stage in hand, and throws at the first failure.
class CaseRun {
 public:
  CaseRun(const Case& which, const Settings& where, const CasePins& pins, const Hooks& hooks,
          Outcome& outcome, std::string& doing)
      : case_(which),
        settings_(placed(which.settings, where)),
        trajectory_(which.recipe),
        pins_(pins),
        hooks_(hooks),
        outcome_(outcome),
        doing_(doing) {}

  void run_stages() {
    StagedRun run(trajectory_, settings_);
    plan_ = run.pipeline().plan();
    for (int step = 0; step < step_count; ++step) {
      enter(step, std::nullopt, "input");
      if (checksum_of(trajectory_.system, trajectory_.steps[step]) != pins_[step].input) {
        fail("the generated system is not the pinned one");
      }
      for (int index = 0; index < stage_count; ++index) {
        const auto stage = static_cast<Stage>(index);
        enter(step, stage, fmt::format("stage {}", name(stage)));
        run.run(step, stage);
        if (hooks_.after_stage) hooks_.after_stage(step, stage, run.pipeline(), run.results());
        const std::vector<Field> output = run.output(stage);
        if (checksum_of(output) != pins_[step].stages[index]) fail(explain(step, stage, output));
      }
      // The checksum of `reduce` has vouched for every bit of these forces.
      expected_[step] = run.results();
      expected_[step].energies = pins_[step].energies;
      expected_[step].virial = pins_[step].virial;
    }
  }

  void run_whole_steps(bool exact) {
    enter(std::nullopt, std::nullopt, exact ? "exact mode" : "fast mode");
    Settings settings = settings_;
    settings.exact = plan_.settings.exact = exact;
    if (!exact && case_.fast_grid[0] != 0) settings.coulomb.pme.grid = case_.fast_grid;
    Program program(trajectory_.system, settings);
    for (int step = 0; step < step_count; ++step) {
      // The first call of a step renews the lists, so both kinds take turns at that.
      for (const bool totals : {step % 2 == 0, step % 2 != 0}) {
        enter(step, std::nullopt,
              fmt::format("whole {} step {} totals", exact ? "exact" : "fast",
                          totals ? "with" : "without"));
        Results& results =
            program.step(plan_, trajectory_.steps[step], totals, !exact && step == step_count - 1);
        if (hooks_.after_call) hooks_.after_call(step, {exact, totals}, results);
        judge_call(step, totals, results, !totals);
      }
    }
  }

  void run_batch(bool exact) {
    enter(std::nullopt, std::nullopt, exact ? "exact batch" : "fast batch");
    Settings settings = settings_;
    settings.exact = plan_.settings.exact = exact;
    const System& system = trajectory_.system;
    const System lone{.charges = {0.5},
                      .types = {0},
                      .type_count = 1,
                      .lj_table = {{}},
                      .charge_limit = system.charge_limit};
    Batch batch({&system, &lone, &system}, settings);
    const Configuration& still = trajectory_.steps[0];
    for (int step = 0; step < step_count; ++step) {
      const Configuration& now = trajectory_.steps[step];
      const auto joined = [](auto first, const auto& middle, const auto& last) {
        first.push_back(middle);
        first.insert(first.end(), last.begin(), last.end());
        return first;
      };
      const std::vector<Vec3> positions = joined(now.positions, Vec3{}, still.positions);
      const std::vector<double> charges = joined(now.charges, 0.5, still.charges);
      if (!now.charges.empty()) batch.set_charges(charges);
      for (const bool totals : {step % 2 == 0, step % 2 != 0}) {
        enter(step, std::nullopt,
              fmt::format("{} batch {} totals", exact ? "exact" : "fast",
                          totals ? "with" : "without"));
        std::array<Results, 2> results;
        std::vector<Vec3> lone_force(1);
        const std::vector<Outputs> parts{
            results[0].outputs(plan_, {totals}), {lone_force}, results[1].outputs(plan_, {totals})};
        for (Results& one : results) poison(one);
        const auto groups = static_cast<std::size_t>(system.group_count);
        const verify::JoinedOutputs outputs(parts, {groups, 0, groups},
                                            settings.free_energy.other_states.size());
        batch.compute(positions, std::vector{now.box, now.box, still.box}, outputs.whole());
        outputs.share_out();
        if (hooks_.after_call) hooks_.after_call(step, {exact, totals, true}, results[1]);
        judge_call(step, totals, results[0], false);
        judge_call(0, totals, results[1], false);
      }
    }
  }

 private:
  void enter(std::optional<int> step, std::optional<Stage> stage, const std::string& what) {
    outcome_.step = step;
    outcome_.stage = stage;
    doing_ = step ? fmt::format("step {}, {}", *step, what) : what;
  }

  [[nodiscard]] verify::Verdict judge(int step, Stage stage, const std::vector<Field>& expected,
                                      const std::vector<Field>& found) const {
    const Configuration& now = trajectory_.steps[step];
    return verify::Judge(plan_, now.box, now.positions, false)(stage, expected, found);
  }

  void judge_call(int step, bool totals, const Results& results, bool in_floats) {
    std::vector<Field> expected = judged_fields(expected_[step], totals);
    if (in_floats) {
      for (double& force : expected[0].values) force = static_cast<float>(force);
    }
    const verify::Verdict verdict =
        judge(step, Stage::reduce, expected, judged_fields(results, totals));
    if (!plan_.settings.exact) outcome_.fast_error = std::max(outcome_.fast_error, verdict.error);
    if (verdict.difference) fail(describe(*verdict.difference));
  }

  /// A checksum cannot say which number is wrong. The twin can, if it meets the pin itself.
  [[nodiscard]] std::string explain(int step, Stage stage, const std::vector<Field>& found) const {
    Settings narrowest = case_.settings;
    narrowest.backend = BackendKind::cpu;
    narrowest.simd = available_simd().front();
    narrowest.threads = settings_.threads;
    StagedRun twin(trajectory_, narrowest);
    for (int k = 0; k <= step * stage_count + static_cast<int>(stage); ++k) {
      twin.run(k / stage_count, static_cast<Stage>(k % stage_count));
    }
    const std::vector<Field> expected = twin.output(stage);
    const auto pin = pins_[step].stages[static_cast<std::size_t>(stage)];
    if (checksum_of(expected) == pin) {
      if (const auto d = judge(step, stage, expected, found).difference) return describe(*d);
    }
    return fmt::format(
        "the checksum is {}, not {}; the CPU twin gives {}, so suspect the build, not the machine",
        checksum_text(checksum_of(found)), checksum_text(pin),
        checksum_text(checksum_of(expected)));
  }

  const Case& case_;
  Settings settings_;
  Trajectory trajectory_;
  const CasePins& pins_;
  const Hooks& hooks_;
  Outcome& outcome_;
  std::string& doing_;
  Plan plan_{};  ///< Tells the judge the mode and the system's scale.
  std::array<Results, step_count> expected_;
};

/// cuFFT is optional: only unusual grids need it.
bool lacks_cufft(const Error& error) {
  return error.kind() == ErrorKind::device &&
         std::string_view(error.what()).find("needs cuFFT") != std::string_view::npos;
}

}  // namespace

Settings placed(Settings settings, const Settings& where) {
  settings.backend = where.backend;
  settings.device = where.device;
  settings.threads = where.threads;
  settings.simd = where.simd;
  settings.debug = where.debug;
  return settings;
}

Outcome run_case(const Case& which, const Settings& where, const CasePins& pins,
                 const Hooks& hooks) {
  const Clock::time_point start = Clock::now();
  Outcome outcome{std::string(which.name)};
  std::string doing = "set-up";
  try {
    CaseRun run(which, where, pins, hooks, outcome, doing);
    run.run_stages();
    run.run_whole_steps(true);
    run.run_whole_steps(false);
    if (which.in_batch) run.run_batch(true);
    if (which.in_batch) run.run_batch(false);
  } catch (const Error& error) {
    // The input is known to be good, so an input error is a wrong result too.
    if (which.fast_grid[0] != 0 && lacks_cufft(error)) {
      outcome.skipped = error.what();
    } else {
      outcome.failure = fmt::format("{}: {}", doing, error.what());
      outcome.device_fault = error.kind() == ErrorKind::device;
    }
  }
  if (outcome.failure.empty()) outcome.step.reset();
  outcome.seconds = seconds_since(start);
  return outcome;
}

}  // namespace nbtwin::regression
