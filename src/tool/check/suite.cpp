#include "tool/check/suite.hpp"

#include <algorithm>

#include "tool/check/runner.hpp"

namespace nbtwin::regression {
namespace {

EngineInfo open_backend(const Settings& where) {
  if (where.backend == BackendKind::reference) {
    throw Error(ErrorKind::input, "the reference backend has no stages to check; use cuda or cpu");
  }
  const Scene scene = make_scene(all_cases().front().name);
  const Engine engine(scene.system, placed(scene.settings, where));
  if (where.backend == BackendKind::cuda && engine.info().backend != BackendKind::cuda) {
    throw Error(ErrorKind::device, "no GPU would be checked; " + engine.info().note);
  }
  return engine.info();
}

}  // namespace

const Case& find_case(std::string_view name) {
  const auto found = std::ranges::find(all_cases(), name, &Case::name);
  if (found != all_cases().end()) return *found;
  throw Error(ErrorKind::input,
              "there is no case '" + std::string(name) + "'; `nbtwin check --list` names them");
}

Scene make_scene(std::string_view case_name) {
  const Case& which = find_case(case_name);
  Trajectory trajectory(which.recipe);
  Configuration& first = trajectory.steps[0];
  return {std::move(trajectory.system), which.settings, std::move(first.positions), first.box};
}

Report run_cases(const Settings& where, const std::vector<std::string>& names,
                 const Progress& progress) {
  for (const std::string& name : names) static_cast<void>(find_case(name));
  const Pins pins = parse_pins(built_in_pins_text());
  Report report{open_backend(where), {}};
  // A GPU that opens and then fails is a finding, so no case may fall back.
  Settings chosen = where;
  chosen.backend = report.info.backend;
  for (const Case& which : all_cases()) {
    if (!names.empty() && std::ranges::find(names, which.name) == names.end()) continue;
    const auto pinned = pins.cases.find(which.name);
    report.cases.push_back(pinned != pins.cases.end()
                               ? run_case(which, chosen, pinned->second)
                               : Outcome{std::string(which.name), 0, "the case has no pins"});
    if (progress) progress(report.cases.back());
  }
  return report;
}

Report run_suite(const Settings& where, const Progress& progress) {
  return run_cases(where, {}, progress);
}

}  // namespace nbtwin::regression
