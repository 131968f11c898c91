// `nbtwin replay`: a captured step, on any backend.
#include <CLI/CLI.hpp>
#include <memory>

#include "tool/cli/comparison_report.hpp"
#include "tool/cli/report.hpp"

namespace nbtwin::cli {
namespace {

struct ReplayOptions {
  BackendOptions where;
  std::string file;
  std::string against;
};

/// `auto` becomes what an engine would take.
BackendKind resolve(const Settings& settings) {
  if (settings.backend != BackendKind::automatic) return settings.backend;
  const Engine engine({.charges = {0}, .types = {0}, .type_count = 1, .lj_table = {{}}}, settings);
  print_message(engine.info().note);
  return engine.info().backend;
}

std::optional<verify::Divergence> replay(verify::EngineComparison& comparison,
                                         const verify::Capture& capture) {
  verify::StepOptions options{.atom_values = capture.atom_values, .terms = capture.terms};
  for (const verify::StepInput& input : capture.inputs) {
    options.renewal = input.renewal;
    // The capture does not say whether totals were wanted, and they take different kernels.
    for (const bool totals : {true, false}) {
      options.totals = totals;
      if (auto found = comparison.step(input.positions, input.box, options)) return found;
    }
  }
  // With fused kernels, and the second time as a CUDA graph.
  options.renewal.reset();
  options.whole = true;
  for (const bool totals : {true, true, false, false}) {
    const verify::StepInput& last = capture.inputs.back();
    options.totals = totals;
    if (auto found = comparison.step(last.positions, last.box, options)) return found;
  }
  return std::nullopt;
}

ExitStatus run_replay(const ReplayOptions& options) {
  verify::Capture capture = verify::read_capture(options.file);
  Settings& settings = capture.settings;
  apply(options.where, settings);
  const std::string finding = "captured because: " + capture.finding;
  print_message(finding);
  try {
    const BackendKind backend = resolve(settings);
    const std::string twin =
        backend == BackendKind::cpu ? "cpu:" + std::string(name(available_simd().front())) : "cpu";
    const std::vector backends{std::string(name(backend)),
                               options.against.empty() ? twin : options.against};
    const verify::StepInput& first = capture.inputs.front();
    verify::EngineComparison comparison(
        capture.system, settings,
        {verify::Target{backend, settings.simd}, parse_target(backends[1], settings.simd)},
        first.positions, first.box);
    ComparisonReport report{backends,  comparison,   "the capture",
                            {finding}, std::nullopt, options.file};
    try {
      report.divergence = replay(comparison, capture);
    } catch (const Error& error) {
      throw explained(error, comparison);
    }
    return report.print(options.where.json);
  } catch (const Error& error) {
    throw Error(error.kind(), options.file + ": " + error.what(), error.cuda_code());
  }
}

}  // namespace

Command add_replay(CLI::App& app) {
  const auto options = std::make_shared<ReplayOptions>();
  CLI::App* parser =
      app.add_subcommand("replay", "Run a captured step on any backend, beside the CPU twin");
  parser->add_option("FILE", options->file, "From `nbtwin compare` or NBTWIN_CHECK_EVERY")
      ->required();
  add_backend_options(*parser, options->where);
  parser
      ->add_option("--against", options->against,
                   "The other backend: cuda, cpu, cpu:LEVEL or reference (default: the twin)")
      ->option_text("B");
  return {parser, [options] { return run_replay(*options); }};
}

}  // namespace nbtwin::cli
