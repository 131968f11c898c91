#include "support/targets.hpp"

#include <optional>

#include "base/environment.hpp"

namespace nbtwin::test {
namespace {

std::string label(const Target& target) {
  std::string text(name(target.backend));
  if (target.backend == BackendKind::cpu) text.append("_").append(name(target.simd));
  return text;
}

/// Only making an engine is tried, so that a GPU whose kernels fault fails and does not skip.
std::optional<std::string> why_no_gpu() {
  Scene scene = empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::cutoff));
  scene.add_atom({}, 1, 0);
  scene.settings.backend = BackendKind::cuda;
  try {
    const Engine engine(scene.system, scene.settings);
    if (engine.info().backend != BackendKind::cuda) return engine.info().note;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device) throw;
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

std::string target_name(const testing::TestParamInfo<Target>& info) { return label(info.param); }
void PrintTo(const Target& target, std::ostream* out) { *out << label(target); }

std::vector<Target> cpu_targets() {
  std::vector<Target> targets;
  for (const Simd simd : available_simd()) targets.push_back({BackendKind::cpu, simd});
  return targets;
}

std::vector<Target> fast_targets() {
  std::vector<Target> targets = cpu_targets();
  targets.push_back({BackendKind::cuda});
  return targets;
}

std::vector<Target> all_targets() {
  std::vector<Target> targets = fast_targets();
  targets.insert(targets.begin(), {BackendKind::reference});
  return targets;
}

Engine narrowest_engine(const Scene& scene) {
  Settings settings = scene.settings;
  settings.backend = BackendKind::cpu;
  settings.simd = available_simd().front();
  settings.threads = 1;
  return {scene.system, settings};
}

void TargetTest::SetUp() {
  if (GetParam().backend != BackendKind::cuda) return;
  static const std::optional<std::string> reason = why_no_gpu();
  if (!reason) return;
  if (environment("NBTWIN_REQUIRE_GPU")) FAIL() << "NBTWIN_REQUIRE_GPU is set, but: " << *reason;
  GTEST_SKIP() << *reason;
}

Engine TargetTest::make_engine(const Scene& scene) {
  Settings settings = scene.settings;
  settings.backend = GetParam().backend;
  settings.simd = GetParam().simd;
  Engine engine(scene.system, settings);
  EXPECT_EQ(engine.info().backend, settings.backend);
  return engine;
}

Result TargetTest::run(const Scene& scene) {
  Engine engine = make_engine(scene);
  return compute(engine, scene);
}

testing::AssertionResult TargetTest::gives(Engine& engine, const Scene& scene,
                                           const Result& expected) {
  if (auto result = agree(compute(engine, scene), expected, scene, tolerance(scene)); !result) {
    return result;
  }
  return forces_agree(compute_forces(engine, scene), expected.forces, scene, tolerance(scene))
         << "\nin a step with forces alone";
}

testing::AssertionResult TargetTest::gives(const Scene& scene, const Result& expected) {
  Engine engine = make_engine(scene);
  return gives(engine, scene, expected);
}

}  // namespace nbtwin::test
