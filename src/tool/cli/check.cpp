// `nbtwin check`: every kernel against pinned results.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>

#include "base/output_file.hpp"
#include "tool/check/pins.hpp"
#include "tool/check/suite.hpp"
#include "tool/cli/junit.hpp"
#include "tool/cli/options.hpp"
#include "tool/cli/outputs.hpp"
#include "tool/cli/report.hpp"

namespace nbtwin::cli {
namespace {

using regression::Outcome;
using regression::Report;
using Status = JunitCase::Status;

constexpr int check_format = 1;
constexpr std::string_view junit_suite = "nbtwin check";

struct CheckOptions : BackendOptions {
  std::vector<std::string> cases;
  std::optional<std::string> junit;
  bool list = false;
};

Status status_of(const Outcome& outcome) {
  if (!outcome.failure.empty()) return Status::failed;
  return outcome.skipped.empty() ? Status::passed : Status::skipped;
}

const std::string& message_of(const Outcome& outcome) {
  return outcome.failure.empty() ? outcome.skipped : outcome.failure;
}

const char* status_text(const Outcome& outcome) {
  if (status_of(outcome) == Status::failed) return "failed";
  return status_of(outcome) == Status::passed ? "passed" : "skipped";
}

auto count(const Report& report, Status status) {
  return std::ranges::count(report.cases, status, status_of);
}

void list_cases(bool json) {
  Json cases = Json::array();
  for (const regression::Case& which : regression::all_cases()) {
    cases.push_back({{"name", which.name}, {"summary", which.summary}});
    if (!json) print_row(which.name, which.summary);
  }
  if (json) print_json({{"format", check_format}, {"version", version()}, {"cases", cases}});
}

Json to_json(const Report& report) {
  Json cases = Json::array();
  for (const Outcome& outcome : report.cases) {
    cases.push_back({{"name", outcome.name},
                     {"status", status_text(outcome)},
                     {"message", message_of(outcome)},
                     {"step", outcome.step ? Json(*outcome.step) : Json(nullptr)},
                     {"stage", outcome.stage ? Json(name(*outcome.stage)) : Json(nullptr)},
                     {"device_fault", outcome.device_fault},
                     {"fast_error", outcome.fast_error},
                     {"seconds", outcome.seconds}});
  }
  return {{"format", check_format},
          {"version", version()},
          {"backend", name(report.info.backend)},
          {"device", report.info.device},
          {"notes", report.info.note.empty() ? Json::array() : Json::array({report.info.note})},
          {"pins", regression::parse_pins(regression::built_in_pins_text()).origin},
          {"passed", count(report, Status::passed)},
          {"failed", count(report, Status::failed)},
          {"skipped", count(report, Status::skipped)},
          {"cases", cases}};
}

/// At once, so that a hang shows how far the run came.
void print_outcome(const Outcome& outcome) {
  const std::string detail = status_of(outcome) == Status::passed
                                 ? fmt::format("fast mode within {:.1e}", outcome.fast_error)
                                 : message_of(outcome);
  print_row(outcome.name,
            fmt::format("{:<7} {:5.2f} s  {}", status_text(outcome), outcome.seconds, detail));
  std::fflush(stdout);
}

void print_summary(const Report& report) {
  print_row("Backend", fmt::format("{} ({})", name(report.info.backend), report.info.device));
  print_row("Cases", fmt::format("{} passed, {} failed, {} skipped", count(report, Status::passed),
                                 count(report, Status::failed), count(report, Status::skipped)));
}

ExitStatus run_check(const CheckOptions& options) {
  if (options.list) {
    list_cases(options.json);
    return ExitStatus::success;
  }
  check_outputs({{"--junit", options.junit, ".xml"}}, {});
  std::optional<OutputFile> junit;
  if (options.junit) junit.emplace(*options.junit);
  std::vector<JunitCase> results;
  const auto write_results = [&] {
    if (!junit) return;
    write_junit(junit->stream(), junit_suite, results);
    junit->commit();
  };

  Settings where;
  apply(options, where);
  Report report;
  try {
    report = regression::run_cases(where, options.cases, [&](const Outcome& outcome) {
      results.push_back({outcome.name, status_of(outcome), message_of(outcome), outcome.seconds});
      if (!options.json) print_outcome(outcome);
    });
  } catch (const Error& error) {
    // A CI server must not find an earlier run's passes after the GPU has gone.
    if (error.kind() != ErrorKind::device) throw;
    results.push_back({"backend", Status::failed, error.what()});
    write_results();
    throw;
  }
  print_message(report.info.note);
  options.json ? print_json(to_json(report)) : print_summary(report);
  write_results();
  if (std::ranges::any_of(report.cases, &Outcome::device_fault)) return ExitStatus::device_fault;
  return count(report, Status::failed) > 0 ? ExitStatus::failed_check : ExitStatus::success;
}

}  // namespace

Command add_check(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App* parser =
      app.add_subcommand("check", "Run every kernel on built-in systems, against pinned results");
  add_backend_options(*parser, *options);
  CLI::Option* cases =
      parser->add_option("--case", options->cases, "Run only this case; may be repeated")
          ->allow_extra_args(false)
          ->option_text("NAME");
  CLI::Option* junit =
      parser->add_option("--junit", options->junit, "Also write a JUnit XML report")
          ->option_text("FILE");
  parser->add_flag("--list", options->list, "Name the cases, and run none")->excludes(cases, junit);
  return {parser, [options] { return run_check(*options); }};
}

}  // namespace nbtwin::cli
