#include "tool/doctor/device_tests.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <future>
#include <set>

#include "base/clock.hpp"
#include "diagnosis/diagnosis.hpp"
#include "engine/comparison.hpp"
#include "engine/survey.hpp"
#include "engine/trial.hpp"
#include "tool/check/suite.hpp"

// Each test returns what it found right. It throws a device error, or a mismatch for wrong numbers.
namespace nbtwin::doctor {
namespace {

void require_none(const std::string& difference) {
  if (!difference.empty()) throw Error(ErrorKind::mismatch, difference);
}

std::string judge(const MemoryErrors& errors) {
  const std::string size = mebibytes(static_cast<std::int64_t>(errors.bytes));
  if (errors.bad_words == 0) return size + " came back unchanged";
  throw Error(ErrorKind::mismatch,
              fmt::format("{} wrong words in {}; at offset {:#x}, {:016x} was read as {:016x}",
                          errors.bad_words, size, errors.offset, errors.expected, errors.found));
}

std::string blame(const std::vector<int>& multiprocessors) {
  if (multiprocessors.empty()) return {};
  return fmt::format("a known sum came out wrong on multiprocessor {}",
                     fmt::join(multiprocessors, ", "));
}

Settings on_card(Settings settings, const Card& card) {
  settings.backend = BackendKind::cuda;
  settings.device = std::to_string(card.cuda);
  return settings;
}

/// The suite keeps an error's text alone, which ends in "(cudaErrorName, 700)".
int code_in(const std::string& text) {
  constexpr int out_of_memory = 2;
  if (text.find("out of GPU memory") != std::string::npos) return out_of_memory;
  const std::size_t comma = text.find(", ", text.find("(cudaError"));
  if (comma == std::string::npos) return 0;
  return static_cast<int>(std::strtol(text.c_str() + comma + 2, nullptr, 10));
}

std::string run_suite(const Card& card) {
  std::vector<std::string> failed;
  std::string first;
  int passed = 0;
  const auto note = [&](const regression::Outcome& outcome) {
    const std::string text = fmt::format("case {}, {}", outcome.name, outcome.failure);
    if (outcome.device_fault) throw Error(ErrorKind::device, text, code_in(text));
    if (!outcome.failure.empty()) failed.push_back(outcome.name);
    if (!outcome.failure.empty() && first.empty()) first = text;
    if (outcome.failure.empty() && outcome.skipped.empty()) ++passed;
  };
  const std::size_t cases = regression::run_suite(on_card({}, card), note).cases.size();
  if (!failed.empty()) {
    require_none(fmt::format("{} of {} cases failed; {}", failed.size(), cases, first));
  }
  return fmt::format("{} of {} cases ran and matched their pins", passed, cases);
}

regression::Scene exact_scene(std::string_view case_name, const Card& card) {
  regression::Scene scene = regression::make_scene(case_name);
  scene.settings = on_card(scene.settings, card);
  scene.settings.exact = true;
  return scene;
}

std::string compare_with_twin(const Card& card) {
  const auto [system, settings, positions, box] = exact_scene("pme", card);
  verify::EngineComparison comparison(system, settings, {{{BackendKind::cuda}, {BackendKind::cpu}}},
                                      positions, box);
  if (const auto divergence = comparison.step(positions, box)) {
    const verify::Difference& d = divergence->difference;
    require_none(fmt::format("stage {}: {}, {}, is {}, and the twin's is {}",
                             nbtwin::name(divergence->stage), d.quantity, d.place.text, d.first,
                             d.second));
  }
  return fmt::format("every stage of a step of {} atoms has the twin's bits", positions.size());
}

std::string changed_bits(const std::vector<Vec3>& found, const std::vector<Vec3>& expected) {
  const auto [here, there] = std::ranges::mismatch(found, expected);
  if (here == found.end()) return {};
  const auto [value, wanted] = std::ranges::mismatch(*here, *there);
  return fmt::format("the force on atom {} is {}, and the twin's is {} (bits {:016x} differ)",
                     here - found.begin(), *value, *wanted,
                     std::bit_cast<std::uint64_t>(*value) ^ std::bit_cast<std::uint64_t>(*wanted));
}

/// Keeps every multiprocessor busy with a known sum, beside the steps.
class Load {
 public:
  Load(CudaModule& module, int device)
      : wrong_(std::async(std::launch::async, [this, &module, device] {
          std::set<int> wrong;
          do {
            for (const int multiprocessor : module.test_arithmetic(device)) {
              wrong.insert(multiprocessor);
            }
          } while (!stop_);
          return std::vector(wrong.begin(), wrong.end());
        })) {}
  ~Load() { stop_ = true; }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  /// The multiprocessors that got it wrong.
  std::vector<int> finish() {
    stop_ = true;
    return wrong_.get();
  }

 private:
  std::atomic<bool> stop_ = false;
  std::future<std::vector<int>> wrong_;
};

std::string soak(CudaModule& module, Card& card, double seconds) {
  regression::Scene scene = exact_scene("large", card);
  // The jump between two frames is far past the list's buffer, so the search repeats too.
  std::array frames{scene.positions, scene.positions};
  for (Vec3& position : frames[1]) position = {position[0] + 0.7, position[1] + 0.5, position[2]};
  Engine gpu(scene.system, scene.settings);
  scene.settings.backend = BackendKind::cpu;
  Engine twin(scene.system, scene.settings);
  std::array expected = frames;
  for (const int k : {0, 1}) twin.compute(frames[k], scene.box, {.forces = expected[k]});

  std::vector<Vec3> forces(scene.positions.size());
  std::int64_t steps = 0;
  std::int64_t wrong_steps = 0;
  std::string first;
  const auto take_step = [&] {
    const std::size_t frame = steps / 8 % 2;
    gpu.compute(frames[frame], scene.box, {.forces = forces});
    const std::string change = changed_bits(forces, expected[frame]);
    if (!change.empty() && wrong_steps++ == 0) first = fmt::format("in step {} {}", steps, change);
    ++steps;
  };
  take_step();
  Load load(module, card.cuda);
  for (const auto start = Clock::now(); seconds_since(start) < seconds;) take_step();
  Evidence under_load{.cards = {card}};
  read_nvml(under_load);
  card.health.throttle |= under_load.cards.front().health.throttle;
  const std::string culprits = blame(load.finish());

  if (wrong_steps == 0 && culprits.empty()) {
    return fmt::format("{} exact steps under load had the twin's bits", steps);
  }
  throw Error(ErrorKind::mismatch,
              fmt::format("{} of {} steps were wrong; {}{}", wrong_steps, steps,
                          first.empty() ? "" : first + "; ",
                          culprits.empty() ? "no multiprocessor failed by itself" : culprits));
}

std::string run(DeviceTest kind, CudaModule& module, Card& card, double soak_seconds) {
  const int device = card.cuda;
  switch (kind) {
    case DeviceTest::context:
      card.free_bytes = module.free_bytes(device);
      return mebibytes(card.free_bytes) + " are free";
    case DeviceTest::copies:
      return judge(module.test_copies(device));
    case DeviceTest::image:
      return "the kernels load on " + module.open(device)->description();
    case DeviceTest::launch:
      require_none(blame(module.test_arithmetic(device)));
      require_none(try_against_twin(*module.open(device), false));
      return "a known sum and a small step came out right";
    case DeviceTest::cufft: {
      std::string library = module.find_cufft();
      require_none(try_against_twin(*module.open(device), false, 2 * 17));
      return library;
    }
    case DeviceTest::suite:
      return run_suite(card);
    case DeviceTest::twin:
      return compare_with_twin(card);
    case DeviceTest::memtest:
      return judge(module.test_memory(device));
    case DeviceTest::soak:
      return soak(module, card, soak_seconds);
    default:
      throw std::logic_error("not a test of a card");
  }
}

}  // namespace

Test run_test(DeviceTest kind, CudaModule& module, Card& card, double soak_seconds) {
  const auto start = Clock::now();
  Test test{kind};
  try {
    test.detail = run(kind, module, card, soak_seconds);
  } catch (const Error& error) {
    // The input is known to be good, so an input error is a wrong result too.
    test = {kind, error.kind() == ErrorKind::device ? Status::failed : Status::wrong,
            error.cuda_code(), without_diagnosis(error.what())};
  } catch (const std::exception& error) {
    test = {kind, Status::crashed, 0, error.what()};
  }
  test.seconds = seconds_since(start);
  return test;
}

}  // namespace nbtwin::doctor
