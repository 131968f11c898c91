// What the Python module calls. Each function passes its results to `give`, by kind.
#include "conversion.hpp"
#include "impls.hpp"
#include "replacement.hpp"
#include "survey.hpp"

namespace nbtwin::openmm {
namespace {

using Give = void (*)(const char* kind, const void* value);

template <class Work>
void reporting(Give give, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    give("error", error.what());
  }
}

/// Each has one text of each of these kinds.
void give_reports(Give give, const std::vector<ForceReport>& reports) {
  for (const auto& [place, name, verdict] : reports) {
    std::string indices;
    for (const int index : place) indices += std::to_string(index) + " ";
    give("place", indices.c_str());
    give("name", name.c_str());
    give("verdict", verdict.is_taken ? "taken" : (verdict.is_costly ? "costly" : "left"));
    give("detail", verdict.detail.c_str());
  }
}

}  // namespace

extern "C" {

NBTWIN_API void nbtwin_openmm_start(Warn warn) {
  register_proxies();
  set_warning_handler(warn);
}

NBTWIN_API void nbtwin_openmm_replace(Give give, OpenMM::System* system, bool tune,
                                      double drift_tolerance) {
  reporting(give, [&] { give_reports(give, replace_forces(*system, {tune, drift_tolerance})); });
}

NBTWIN_API void nbtwin_openmm_convert(Give give, const OpenMM::System* system) {
  reporting(give, [&] {
    const Conversion conversion = convert(*system);
    give("system", &conversion.system);
    give("settings", &conversion.settings);
    for (const std::string& name : conversion.left_out) give("name", name.c_str());
  });
}

NBTWIN_API void nbtwin_openmm_describe(Give give, OpenMM::Context* context) {
  reporting(give, [&] {
    const ContextReport report = describe(*context);
    give_reports(give, report.forces);
    for (const EngineDescription& engine : report.engines) {
      give("info", &engine.info);
      give("settings", &engine.settings);
      give("statistics", &engine.statistics);
    }
  });
}
}

}  // namespace nbtwin::openmm
