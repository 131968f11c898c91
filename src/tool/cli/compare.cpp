// `nbtwin compare`: two backends in lockstep.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "base/output_file.hpp"
#include "gromacs/atom_numbers.hpp"
#include "tool/cli/comparison_report.hpp"
#include "tool/cli/frames.hpp"
#include "tool/cli/outputs.hpp"
#include "tool/cli/report.hpp"
#include "tool/md/integrator.hpp"

namespace nbtwin::cli {
namespace {

struct CompareOptions {
  CommonOptions common;
  RerunOptions rerun;
  std::vector<std::string> backends{"cuda", "cpu"};
  std::int64_t steps = 200;
  bool atom_values = false;
  std::size_t replicas = 1;
  std::optional<std::string> capture;
};

void print_notes(const gromacs::Input& input) {
  for (const std::string& note : input.notes) print_message("note: " + note);
}

/// The positions of each step: a trajectory's, or those that the first backend's forces lead to.
class Course {
 public:
  Course(const CompareOptions& options, gromacs::Input& input)
      : steps_(options.steps), atom_values_(options.atom_values) {
    if (options.rerun.trajectory) {
      frames_ = std::make_unique<Frames>(options.rerun, input);
      steps_ = frames_->count();
      if (input.lambda_schedule.per_step != 0) {
        input.notes.emplace_back("both backends keep the lambdas of init-step for every frame");
      }
      print_notes(input);
      frame_ = frames_->next();
      return;
    }
    const bool can_run_md = !dynamics::obstacle_to_md(input);
    if (can_run_md) gromacs::enable_sites(input);
    print_notes(input);
    motion_ = can_run_md ? "md" : "tethers";
    dynamics::Plan plan =
        make_plan(input, can_run_md ? dynamics::Motion::md : dynamics::Motion::tethers, steps_);
    replicate(plan, input, options.replicas);
    input.settings.list.drift_tolerance = plan.drift_tolerance;
    input.settings.list.time_step = plan.dt;
    frame_.box = input.frame.box;
    frame_.positions = integrator_.emplace(input, plan, Memory::host).snapshot().positions;
  }

  [[nodiscard]] const char* motion() const { return motion_; }
  [[nodiscard]] const trajectory::SavedStep& frame() const { return frame_; }

  /// Takes steps up to the last, or to a divergence.
  std::optional<verify::Divergence> follow(verify::EngineComparison& comparison) {
    const std::unique_ptr<Frames> frames = std::move(frames_);  // Its line is wiped on return.
    std::optional<verify::Divergence> divergence;
    while (!divergence && comparison.steps() < steps_) {
      const std::int64_t step = comparison.steps();
      if (step > 0 && frames) frame_ = frames->next();
      if (step > 0 && integrator_) {
        std::vector<Vec3> forces;
        for (std::size_t k = 0; k < comparison.system_count(); ++k)
          std::ranges::copy(comparison.results(k).forces, std::back_inserter(forces));
        integrator_->step(forces);
        frame_.positions = integrator_->snapshot().positions;
      }
      const auto compare = [&] {
        divergence = gromacs::call_engine([&] {
          return comparison.step(frame_.positions, frame_.box,
                                 {.totals = step % 2 == 0, .atom_values = atom_values_});
        });
      };
      frames ? frames->blame(compare) : compare();
    }
    return divergence;
  }

 private:
  std::int64_t steps_;
  bool atom_values_;
  const char* motion_ = "rerun";
  std::unique_ptr<Frames> frames_;
  std::optional<dynamics::Integrator> integrator_;
  trajectory::SavedStep frame_;
};

ExitStatus run_compare(const CompareOptions& options) {
  const std::array targets{parse_target(options.backends[0], options.common.simd),
                           parse_target(options.backends[1], options.common.simd)};
  gromacs::Input input = load_input(options.common);
  if (options.rerun.trajectory) input.files.emplace_back(*options.rerun.trajectory);
  check_outputs({{"--capture", options.capture, ".capture"}}, input.files);
  if (options.capture) const OutputFile trial(*options.capture);
  if (options.atom_values && dynamics::is_perturbed(input.system)) {
    throw Error(
        ErrorKind::input,
        "--atom-values: a perturbed system has no potentials, fields or energies for each atom");
  }
  Course course(options, input);
  verify::EngineComparison comparison = gromacs::call_engine([&] {
    return verify::EngineComparison(input.system, input.settings, targets, course.frame().positions,
                                    course.frame().box, options.replicas);
  });

  ComparisonReport report{options.backends, comparison, course.motion(), input.notes};
  report.is_from_files = true;
  const Settings& chosen = report.engine().settings();
  const auto capture = [&](const std::string& finding, std::size_t system = 0) {
    try {
      report.capture = verify::write_capture(
          {finding, input.system, chosen, comparison.history(system).inputs(), options.atom_values},
          options.capture.value_or(""));
    } catch (const Error& error) {
      print_message(error.what());  // The finding matters more.
    }
  };
  try {
    report.divergence = course.follow(comparison);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::input) throw;
    capture(error.what());
    if (!report.capture.empty())
      print_message(fmt::format("the step is in {}, for `nbtwin replay`", report.capture));
    throw explained(error, comparison);
  }
  if (report.divergence) {
    const auto& [step, stage, difference, system] = *report.divergence;
    capture(fmt::format("step {}, {} and {}, {}", step, comparison.engine(0).info().device,
                        comparison.engine(1).info().device, verify::describe(stage, difference)),
            system);
  }
  return report.print(options.common.json);
}

}  // namespace

Command add_compare(CLI::App& app) {
  const auto options = std::make_shared<CompareOptions>();
  CLI::App* parser =
      app.add_subcommand("compare", "Run two backends in lockstep and compare every stage");
  add_common_options(*parser, options->common);
  parser->remove_option(parser->get_option("--backend"));
  parser
      ->add_option("--backends", options->backends,
                   "Two of cuda, cpu, cpu:LEVEL and reference (default: cuda,cpu)")
      ->delimiter(',')
      ->expected(2)
      ->option_text("A,B");
  parser->add_option("--nsteps", options->steps, "Steps to compare (default: 200)")
      ->check(CLI::Range(std::int64_t{1}, dynamics::max_steps));
  add_rerun_options(*parser, options->rerun);
  add_replica_option(*parser, options->replicas);
  parser->get_option("--rerun")->excludes("--nsteps", "--replicas");
  parser->add_flag("--atom-values", options->atom_values,
                   "Also compare each atom's potential, field and energy");
  parser
      ->add_option("--capture", options->capture,
                   "Where a failing step goes (default: a new nbtwin-*.capture)")
      ->option_text("FILE");
  return {parser, [options] { return run_compare(*options); }};
}

}  // namespace nbtwin::cli
