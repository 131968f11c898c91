// The line of progress on a terminal.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>

#include "base/clock.hpp"

namespace nbtwin::cli {

/// A line on stderr, if that is a terminal, that counts frames. It is wiped at the end.
class Progress {
 public:
  explicit Progress(std::int64_t frames);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Of the frame that is begun.
  void show(double time);

 private:
  std::int64_t frames_;
  std::int64_t begun_ = 0;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_;
};

/// While one lives, the first signal that would end the program makes `check` throw, so that
/// unfinished outputs are removed. The destructor then lets the signal take its course.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  static void check();

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::array<struct sigaction, signals.size()> before_{};
};

}  // namespace nbtwin::cli
