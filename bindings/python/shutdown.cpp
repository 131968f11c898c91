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
std::atomic<bool> has_stopped_waiting = false;
bool exit_has_begun = false;
thread_local int depth = 0;  ///< Python code that the module calls may call the module again.
thread_local bool runs_the_exit = false;

[[noreturn]] void sleep_until_the_end() {
  while (true) pause();
}

/// For a thread that holds the GIL and is in no call.
void sleep_if_shut_out() {
  if (!is_closed || runs_the_exit) return;
  PyEval_SaveThread();
  sleep_until_the_end();
}

void wait_for_calls(std::chrono::milliseconds longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  while (threads_inside > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

void close_module(void* /*unused*/) noexcept {
  if (!exit_has_begun) return;  // `multiprocessing` drops a child's handlers without running them.
  runs_the_exit = true;
  is_closed = true;
  const nb::gil_scoped_release released;
  wait_for_calls(longest_wait);
  has_stopped_waiting = true;
  wait_for_calls(200ms);  // For a thread that has ended its work at just that moment.
}

}  // namespace

InsideModule::InsideModule() {
  if (depth++ > 0) return;
  sleep_if_shut_out();
  ++threads_inside;
}

InsideModule::~InsideModule() {
  if (--depth > 0) return;
  --threads_inside;
  sleep_if_shut_out();
}

GilRelease::~GilRelease() {
  if (has_stopped_waiting && !runs_the_exit) sleep_until_the_end();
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
