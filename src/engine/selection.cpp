#include "engine/selection.hpp"

#include <mutex>
#include <set>

#include "base/environment.hpp"
#include "cpu/processor.hpp"
#include "diagnosis/cards.hpp"
#include "diagnosis/diagnosis.hpp"
#include "engine/cuda_start.hpp"
#include "engine/survey.hpp"
#include "engine/trial.hpp"

namespace nbtwin {
namespace {

using doctor::DeviceTest;
using doctor::Evidence;
using doctor::Status;

/// Adds what only a failure needs.
Evidence with_machine(Evidence evidence) {
  evidence.machine = doctor::read_machine();
  doctor::read_kernel(evidence);
  if (!evidence.driver.library.empty()) doctor::read_nvml(evidence);
  return evidence;
}

/// CUDA starts once in a process, and remembers a failure to start.
struct Cuda {
  Evidence evidence;
  CudaModule* module = doctor::load_module(evidence.build);
  std::string obstacle;

  Cuda() {
    if (module != nullptr) doctor::start_driver(*module, evidence);
    if (module != nullptr && evidence.driver.start.passed()) return;
    if (const auto finding = doctor::explain_start(module ? with_machine(evidence) : evidence)) {
      obstacle = one_line(*finding, evidence.driver.start.detail);
    }
  }
};

const Cuda& cuda() {
  static const Cuda started;
  return started;
}

Error explained(int device, const doctor::Test& test) {
  const Evidence evidence = with_machine(cuda().evidence);
  const doctor::Finding finding = explain_test(evidence, evidence.cards.at(device), test);
  return {ErrorKind::device, one_line(finding, test.detail), test.cuda_code};
}

/// The cards that the settings allow, the best first.
std::vector<int> candidates(const std::string& asked) {
  CudaModule& module = started_cuda();
  const Evidence& known = cuda().evidence;
  if (asked.empty()) {
    const int current = module.current_device();
    return current >= 0 ? std::vector{current} : doctor::ranking(known.cards);
  }
  const doctor::CardName name(asked);
  if (const doctor::Card* card = name.find(known.cards)) return {card->cuda};
  Evidence evidence = with_machine(known);
  evidence.asked = asked;
  if (const auto finding = explain_name(evidence)) {
    throw Error(ErrorKind::device, one_line(*finding, {}));
  }
  return {name.find(evidence.cards)->cuda};
}

/// Says what a card got wrong. One that has passed is not tried again in this process.
std::string try_once(Processor& processor, int device, bool exact) {
  static std::mutex mutex;
  static std::set<std::pair<int, bool>> trusted;
  const std::scoped_lock lock(mutex);
  if (trusted.contains({device, exact})) return {};
  std::string difference = doctor::try_against_twin(processor, exact);
  if (difference.empty()) trusted.emplace(device, exact);
  return difference;
}

struct OpenCard {
  Selection selection;
  bool has_room;
};

OpenCard open_card(int device, bool has_rivals, bool with_trial, bool exact) {
  doctor::Test test{DeviceTest::context, Status::wrong};
  try {
    const bool has_room = !has_rivals || cuda().module->free_bytes(device) >= doctor::needed_bytes;
    std::unique_ptr<Processor> processor = cuda().module->open(device);
    test.kind = DeviceTest::twin;
    if (with_trial) test.detail = try_once(*processor, device, exact);
    if (test.detail.empty()) {
      const EngineInfo info{BackendKind::cuda, processor->description(), {}, device};
      return {{info, std::move(processor)}, has_room};
    }
  } catch (const Error& error) {
    test = {test.kind, Status::failed, error.cuda_code(), error.what()};
  }
  throw explained(device, test);
}

/// A card that is short of memory is taken only if no other works. If none does, the error is the
/// best one's.
Selection open_best(const Settings& settings, bool with_trial) {
  Selection cramped;
  std::exception_ptr failure;
  const std::vector<int> devices = candidates(settings.device);
  for (const int device : devices) {
    try {
      OpenCard card = open_card(device, devices.size() > 1, with_trial, settings.exact);
      if (card.has_room) return std::move(card.selection);
      if (!cramped.processor) cramped = std::move(card.selection);
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (!cramped.processor) std::rethrow_exception(failure);
  return cramped;
}

Selection open_cpu(const Settings& settings) {
  std::unique_ptr<Processor> processor = cpu::open_processor(settings);
  return {{BackendKind::cpu, processor->description(), {}}, std::move(processor)};
}

}  // namespace

CudaModule& started_cuda() {
  const auto& [known, module, obstacle] = cuda();
  if (!obstacle.empty()) throw Error(ErrorKind::device, obstacle, known.driver.start.cuda_code);
  return *module;
}

std::vector<int> default_cards() {
  return cuda().obstacle.empty() ? candidates({}) : std::vector<int>{};
}

std::unique_ptr<Processor> open_cuda(const Settings& settings) {
  return open_best(settings, false).processor;
}

Error diagnosed(const Error& error, const EngineInfo& info) {
  if (error.kind() != ErrorKind::device || info.cuda_device < 0) return error;
  return explained(info.cuda_device, {DeviceTest::suite, Status::failed, error.cuda_code(),
                                      doctor::without_diagnosis(error.what())});
}

Selection fall_back(const Settings& settings, const std::string& reason) {
  Selection selection = open_cpu(settings);
  selection.info.note = "running on the CPU: " + reason;
  return selection;
}

Selection select_backend(const Settings& settings) {
  // A misspelt name is refused on every machine, not only on one with a GPU.
  if (!settings.device.empty()) static_cast<void>(doctor::CardName(settings.device));
  if (settings.backend == BackendKind::reference) {
    return {{BackendKind::reference, "double precision", {}}, nullptr};
  }
  if (settings.backend == BackendKind::cpu) return open_cpu(settings);
  if (environment("NBTWIN_EMULATE_GPU").value_or("0") != "0") {
    return fall_back(settings, "NBTWIN_EMULATE_GPU is set");
  }
  try {
    return open_best(settings, settings.backend == BackendKind::automatic);
  } catch (const Error& error) {
    if (settings.backend == BackendKind::cuda || error.kind() != ErrorKind::device) throw;
    return fall_back(settings, error.what());
  }
}

}  // namespace nbtwin
