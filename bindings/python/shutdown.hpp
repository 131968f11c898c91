// Keeps daemon threads out of this module while Python shuts down.
//
// Before 3.14, CPython ends a thread that asks for the GIL during finalization by unwinding its
// stack, which aborts the process in C++ code. And a thread that is still computing would meet
// libraries that are being torn down. So just before finalization, the main thread waits for the
// calls that are under way, and every other thread that begins or ends a call sleeps until
// the process ends.
#pragma once

#include <nanobind/nanobind.h>

namespace nbtwin::python {

/// Marks the thread as inside the module. Each function needs one, since any call of Python code
/// may give up the GIL.
struct InsideModule {
  InsideModule();
  InsideModule(const InsideModule&) = delete;
  InsideModule& operator=(const InsideModule&) = delete;
  ~InsideModule();
};

/// The argument of `def` that gives a function its `InsideModule`.
inline constexpr nanobind::call_guard<InsideModule> exit_guard;

/// Releases the GIL while it lives. For a thread that is `InsideModule`.
class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* state_;
};

/// Called once, when the module is imported.
void watch_for_shutdown();

}  // namespace nbtwin::python
