#include "shutdown.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace nbtwin::python {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;

/// A daemon thread must not hold up the exit for good, as one that reads from a pipe could.
constexpr auto longest_wait = 5s;

std::atomic<int> threads_inside = 0;
std::atomic<bool> is_closed = false;
bool exit_has_begun = false;
thread_local int depth = 0;  ///< Python code that the module calls may call the module again.
thread_local bool runs_the_exit = false;

bool is_shut_out() { return is_closed && !runs_the_exit; }

[[noreturn]] void sleep_until_the_end() {
  while (true) pause();
}

void close_module(void* /*unused*/) noexcept {
  if (!exit_has_begun) return;  // `multiprocessing` drops a child's handlers without running them.
  runs_the_exit = true;
  is_closed = true;
  const nb::gil_scoped_release released;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (threads_inside > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

InsideModule::InsideModule() {
  if (depth++ > 0) return;
  if (is_shut_out()) {
    PyEval_SaveThread();
    sleep_until_the_end();
  }
  ++threads_inside;
}

InsideModule::~InsideModule() {
  if (--depth == 0) --threads_inside;
}

GilRelease::~GilRelease() {
  if (is_shut_out()) {
    --threads_inside;
    sleep_until_the_end();
  }
  PyEval_RestoreThread(state_);
}

void watch_for_shutdown() {
  // Another handler of `atexit` may still join a thread that computes. So the module closes not in
  // its handler, but when `atexit` frees that handler's argument, which is after all have run.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*closer*/) { exit_has_begun = true; }),
      nb::capsule(&exit_has_begun, close_module));
  // A child has only the thread that forked.
  pthread_atfork(nullptr, nullptr, [] { threads_inside = depth > 0 ? 1 : 0; });
}

}  // namespace nbtwin::python
