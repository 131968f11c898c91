#include "tool/cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>

#include "nbtwin/error.hpp"

namespace nbtwin::cli {
namespace {

constexpr const char* wipe_line = "\r\033[K";

std::atomic<int> pending_signal = 0;

}  // namespace

Progress::Progress(std::int64_t frames)
    : frames_(frames), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_ && begun_ > 0) std::fputs(wipe_line, stderr);
}

void Progress::show(double time) {
  const std::int64_t done = begun_++;
  const Clock::time_point now = Clock::now();
  if (!on_terminal_ || now < due_) return;
  due_ = now + std::chrono::milliseconds(100);
  std::string line = fmt::format("{}frame {} of {}, at {} ps", wipe_line, begun_, frames_, time);
  if (done > 0) {
    const double each =
        std::chrono::duration<double>(now - start_).count() / static_cast<double>(done);
    line += fmt::format("; {:.0f} s left", each * static_cast<double>(frames_ - done));
  }
  std::fputs(line.c_str(), stderr);
}

Interruption::Interruption() {
  struct sigaction note {};
  note.sa_handler = [](int signal) { pending_signal = signal; };
  note.sa_flags = static_cast<int>(SA_RESETHAND) | SA_RESTART;
  for (std::size_t k = 0; k < signals.size(); ++k) {
    sigaction(signals[k], nullptr, &before_[k]);
    if (before_[k].sa_handler == SIG_DFL) sigaction(signals[k], &note, nullptr);
  }
}

Interruption::~Interruption() {
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &before_[k], nullptr);
  if (pending_signal != 0) std::raise(pending_signal);
}

void Interruption::check() {
  if (pending_signal != 0) throw Error(ErrorKind::input, "interrupted");
}

}  // namespace nbtwin::cli
