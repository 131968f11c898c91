#include "tool/doctor/examination.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "diagnosis/cards.hpp"
#include "diagnosis/diagnosis.hpp"
#include "engine/survey.hpp"
#include "tool/doctor/child.hpp"
#include "tool/doctor/device_tests.hpp"
#include "tool/doctor/report_file.hpp"

namespace nbtwin::doctor {
namespace {

/// A child publishes the evidence before each test, with that test as timed out.
class Examiner {
 public:
  explicit Examiner(const Examination& examination) : asked_(examination) {
    evidence.asked = examination.device;
  }

  void survey() {
    const bool ended = in_child([&] {
      evidence.machine = read_machine();
      // Unlike the library's list, this has every variable of CUDA's, and the empty ones too.
      for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        const std::size_t sign = text.find('=');
        if (!text.starts_with("CUDA_") || sign == std::string::npos) continue;
        evidence.machine.variables[text.substr(0, sign)] = text.substr(sign + 1);
      }
      CudaModule* module = load_module(evidence.build);
      if (module != nullptr) timed(evidence.driver.start, [&] { start_driver(*module, evidence); });
      read_health();
    });
    if (!ended) refresh();
  }

  /// After a failure the context may be dead, so the kinds that are left get a new process.
  void test(std::size_t index) {
    std::vector<DeviceTest> kinds;
    for (int k = static_cast<int>(DeviceTest::context); k <= static_cast<int>(asked_.last); ++k) {
      kinds.push_back(static_cast<DeviceTest>(k));
    }
    if (asked_.memtest) kinds.push_back(DeviceTest::memtest);
    if (asked_.soak_seconds > 0) kinds.push_back(DeviceTest::soak);

    bool stale = asked_.memtest || asked_.soak_seconds > 0;
    while (!kinds.empty()) {
      in_child([&] { climb_until_failure(evidence.cards[index], kinds); });
      const Test& last = evidence.cards[index].tests.back();
      stale = stale || !last.passed();
      std::erase_if(kinds, [&](DeviceTest kind) { return !is_worth_trying(kind, last); });
    }
    if (stale) refresh();
  }

  Evidence evidence;

 private:
  static bool is_worth_trying(DeviceTest kind, const Test& after) {
    if (kind <= after.kind || after.status == Status::timed_out) return false;
    if (after.status == Status::wrong || after.kind == DeviceTest::cufft) return true;
    return after.kind >= DeviceTest::launch && kind >= DeviceTest::memtest;
  }

  void climb_until_failure(Card& card, const std::vector<DeviceTest>& kinds) {
    // These would put the tests on the CPU, slow them or write files.
    for (const char* variable :
         {"NBTWIN_EMULATE_GPU", "NBTWIN_DEBUG", "NBTWIN_CHECK_EVERY", "NBTWIN_CAPTURE"}) {
      unsetenv(variable);  // NOLINT(concurrency-mt-unsafe): there are no threads yet
    }
    for (const DeviceTest kind : kinds) {
      card.tests.push_back({kind, Status::timed_out});
      publish(kind == DeviceTest::soak ? asked_.soak_seconds : 0);
      CudaModule* module = load_module(evidence.build);
      if (module == nullptr) throw std::runtime_error(evidence.build.module_error);
      card.tests.back() = run_test(kind, *module, card, asked_.soak_seconds);
      if (!card.tests.back().passed()) return;
    }
  }

  void read_health() {
    timed(evidence.driver.nvml, [&] {
      read_kernel(evidence);
      publish();
      read_nvml(evidence);
    });
  }

  /// The tests may have left marks in the kernel log and in the counters.
  void refresh() {
    if (!evidence.driver.nvml.passed()) return;
    in_child([&] {
      const std::vector<Card> before = evidence.cards;
      read_health();
      for (std::size_t k = 0; k < before.size(); ++k) {
        evidence.cards[k].health.throttle |= before[k].health.throttle;
      }
    });
  }

  template <class Work>
  void timed(Test& test, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    test.status = Status::timed_out;
    publish();
    work();
    if (test.status == Status::timed_out) test.status = Status::passed;
    test.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void publish(double extra_seconds = 0) const {
    publish_(write_report(evidence, {}, false), asked_.timeout + extra_seconds);
  }

  /// Takes over the child's evidence. Returns whether the child finished every test that it began.
  bool in_child(const std::function<void()>& work) {
    const ChildEnd end = run_in_child(asked_.timeout, [&](const Publish& to_parent) {
      publish_ = to_parent;
      work();
      publish();
    });
    if (end.last_line.empty()) {
      throw Error(ErrorKind::device, "the examination did not start: " + end.how);
    }
    evidence = parse_report(end.last_line);
    bool finished = true;
    const auto close = [&](Test& test) {
      if (test.status != Status::timed_out || !test.detail.empty()) return;
      test = {test.kind, end.timed_out ? Status::timed_out : Status::crashed, 0, end.how,
              end.seconds};
      finished = false;
    };
    close(evidence.driver.start);
    close(evidence.driver.nvml);
    for (Card& card : evidence.cards) std::ranges::for_each(card.tests, close);
    return finished;
  }

  Examination asked_;
  Publish publish_;
};

}  // namespace

Evidence examine(const Examination& examination) {
  std::optional<CardName> name;
  if (!examination.device.empty()) name.emplace(examination.device);
  Examiner examiner(examination);
  examiner.survey();
  const Evidence& evidence = examiner.evidence;
  if (explain_start(evidence)) return evidence;
  for (std::size_t k = 0; k < evidence.cards.size(); ++k) {
    const Card& card = evidence.cards[k];
    if (card.cuda >= 0 && (!name || name->find(evidence.cards) == &card)) examiner.test(k);
  }
  return evidence;
}

}  // namespace nbtwin::doctor
