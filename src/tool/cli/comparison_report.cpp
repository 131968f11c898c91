#include "tool/cli/comparison_report.hpp"

#include <fmt/format.h>

#include "engine/debugging.hpp"
#include "engine/selection.hpp"
#include "gromacs/atom_numbers.hpp"
#include "tool/cli/report.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::cli {
namespace {

/// Of the first backend's last forces.
std::string checksum(const ComparisonReport& outcome) {
  verify::Checksum sum;
  for (std::size_t k = 0; k < outcome.comparison.system_count(); ++k)
    sum.add(outcome.comparison.results(k).forces);
  return fmt::format("{:016x}", sum.value());
}

Json to_json(const ComparisonReport& outcome) {
  Json report = report_header(outcome.engine(), outcome.notes);
  report["backends"] = outcome.backends;
  report["motion"] = outcome.motion;
  report["steps"] = outcome.comparison.steps();
  if (outcome.comparison.system_count() > 1) report["replicas"] = outcome.comparison.system_count();
  report["stages"] = Json::object();
  for (std::size_t k = 0; k < stage_count; ++k) {
    const auto [runs, error] = outcome.comparison.records()[k];
    if (runs > 0)
      report["stages"][std::string(stage_names[k])] = {{"runs", runs}, {"error", error}};
  }
  report["divergence"] = nullptr;
  if (outcome.divergence) {
    const auto& [step, stage, d, system] = *outcome.divergence;
    report["divergence"] = {{"step", step},
                            {"stage", name(stage)},
                            {"quantity", d.quantity},
                            {"place", d.place.text},
                            {"atom", d.place.atom == no_atom ? Json(nullptr) : Json(d.place.atom)},
                            {"values", {d.first, d.second}}};
    if (outcome.comparison.system_count() > 1) report["divergence"]["system"] = system;
  }
  report["checksum"] = outcome.divergence ? Json(nullptr) : Json(checksum(outcome));
  report["capture"] = outcome.capture.empty() ? Json(nullptr) : Json(outcome.capture);
  return report;
}

void print_table(const ComparisonReport& outcome) {
  const std::vector<std::string>& backends = outcome.backends;
  print_header(outcome.engine());
  print_row("Compared", fmt::format("{} ({}) and {} ({})", backends[0],
                                    outcome.comparison.engine(0).info().device, backends[1],
                                    outcome.comparison.engine(1).info().device));
  print_row("Steps", fmt::format("{}, moved by {}", outcome.comparison.steps(), outcome.motion));
  print_row("Stage", "    runs  largest relative error");
  for (std::size_t k = 0; k < stage_count; ++k) {
    const auto [runs, error] = outcome.comparison.records()[k];
    if (runs == 0) continue;
    print_row(
        fmt::format("  {}", stage_names[k]),
        fmt::format("{:8}  {}", runs, error == 0 ? "identical" : fmt::format("{:.1e}", error)));
  }
  if (!outcome.capture.empty()) print_row("Capture", outcome.capture);
  if (!outcome.divergence) {
    print_row("Checksum", checksum(outcome));
    return print_row("Divergence", "none");
  }
  const auto& [step, stage, d, system] = *outcome.divergence;
  const std::string place =
      outcome.is_from_files ? gromacs::with_file_numbers(d.place.text) : d.place.text;
  const bool names_index = !outcome.is_from_files && d.place.atom != no_atom;
  print_row("Divergence", fmt::format("step {}, stage {}: {}, {}{}", step, name(stage), d.quantity,
                                      place, names_index ? " (atoms count from 0)" : ""));
  if (outcome.comparison.system_count() > 1) print_row("  system", std::to_string(system));
  print_row("  " + backends[0], fmt::format("{}", d.first));
  print_row("  " + backends[1], fmt::format("{}", d.second));
}

}  // namespace

verify::Target parse_target(const std::string& text, Simd simd) {
  for (const BackendKind backend : {BackendKind::cuda, BackendKind::cpu, BackendKind::reference}) {
    if (text == name(backend)) return {backend, simd};
  }
  for (const Simd level : {Simd::sse2, Simd::avx2, Simd::avx512, Simd::neon}) {
    if (text == fmt::format("cpu:{}", name(level))) return {BackendKind::cpu, level};
  }
  throw Error(ErrorKind::input, fmt::format("the backend '{}' is none of cuda, cpu, cpu:sse2, "
                                            "cpu:avx2, cpu:avx512, cpu:neon and reference",
                                            text));
}

Error explained(const Error& error, const verify::EngineComparison& comparison) {
  if (error.kind() != ErrorKind::device) return error;
  const Engine& gpu =
      comparison.engine(comparison.engine(0).info().backend == BackendKind::cuda ? 0 : 1);
  return with_sentence(diagnosed(error, gpu.info()), next_commands(error, {.checks = true}));
}

ExitStatus ComparisonReport::print(bool json) const {
  if (json) {
    print_json(to_json(*this));
  } else {
    print_table(*this);
  }
  return divergence ? ExitStatus::failed_check : ExitStatus::success;
}

}  // namespace nbtwin::cli
