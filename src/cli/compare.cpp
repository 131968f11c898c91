#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/comparison_report.hpp"
#include "cli/report.hpp"
#include "dynamics/integrator.hpp"
#include "io/output_file.hpp"

namespace nbtwin::cli {
namespace {

struct CompareOptions {
  CommonOptions common;
  std::vector<std::string> backends{"cuda", "cpu"};
  std::int64_t steps = 200;
  bool atom_values = false;
  std::string capture;
};

ExitStatus run_compare(const CompareOptions& options) {
  const std::array targets{parse_target(options.backends[0], options.common.simd),
                           parse_target(options.backends[1], options.common.simd)};
  if (!options.capture.empty()) {
    refuse_to_overwrite_input(options.common, options.capture);
    const OutputFile trial(options.capture);
  }
  gromacs::Input input = load_input(options.common);
  if (options.atom_values && dynamics::is_perturbed(input.system)) {
    throw Error(
        ErrorKind::input,
        "--atom-values: a perturbed system has no potentials, fields or energies for each atom");
  }
  const bool can_run_md = !dynamics::obstacle_to_md(input);
  if (can_run_md) gromacs::enable_sites(input);
  const dynamics::Plan plan = make_plan(
      input, can_run_md ? dynamics::Motion::md : dynamics::Motion::tethers, options.steps);
  input.settings.list.drift_tolerance = plan.drift_tolerance;
  input.settings.list.time_step = plan.dt;
  dynamics::Integrator integrator(input, plan, Memory::host);
  const Box& box = input.frame.box;
  verify::Comparison comparison(input.system, input.settings, targets,
                                integrator.snapshot().positions, box);

  ComparisonReport report{options.backends, comparison, can_run_md ? "md" : "tethers", input.notes};
  for (const std::string& note : report.notes) print_message("note: " + note);
  const Settings& chosen = report.engine().settings();
  const auto capture = [&](const std::string& finding) {
    try {
      report.capture = verify::write_capture(
          {finding, input.system, chosen, comparison.history().moments(), options.atom_values},
          options.capture);
    } catch (const Error& error) {
      print_message(error.what());  // The finding matters more.
    }
  };
  try {
    while (!report.divergence && comparison.steps() < options.steps) {
      const std::int64_t step = comparison.steps();
      if (step > 0) integrator.step(comparison.results().forces, comparison.results().energies);
      report.divergence =
          comparison.step(integrator.snapshot().positions, box,
                          {.totals = step % 2 == 0, .atom_values = options.atom_values});
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::input) throw;
    capture(error.what());
    if (!report.capture.empty())
      print_message(fmt::format("the step is in {}, for `nbtwin replay`", report.capture));
    throw explained(error, comparison);
  }
  if (report.divergence) {
    const auto& [step, stage, difference] = *report.divergence;
    capture(fmt::format("step {}, {} and {}, {}", step, comparison.engine(0).info().device,
                        comparison.engine(1).info().device, verify::describe(stage, difference)));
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
  parser->add_flag("--atom-values", options->atom_values,
                   "Also compare each atom's potential, field and energy");
  parser
      ->add_option("--capture", options->capture,
                   "Where a failing step goes (default: a new nbtwin-*.capture)")
      ->option_text("FILE");
  return {parser, [options] { return run_compare(*options); }};
}

}  // namespace nbtwin::cli
