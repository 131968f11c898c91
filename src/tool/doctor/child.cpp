#include "tool/doctor/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

#include "base/clock.hpp"

namespace nbtwin::doctor {
namespace {

[[noreturn]] void be_child(int pipe, const std::function<void(const Publish&)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // A process that is stuck in the driver cannot be killed, and must not hold the caller's pipes.
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const Publish publish = [pipe](const std::string& line, double seconds) {
    const std::string text = std::to_string(seconds) + ' ' + line + '\n';
    for (std::size_t done = 0; done < text.size();) {
      const ssize_t count = write(pipe, text.data() + done, text.size() - done);
      if (count < 0 && errno != EINTR) _exit(1);
      if (count > 0) done += count;
    }
  };
  try {
    work(publish);
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

/// The driver takes a moment to free a context, and for ever if the card hangs.
std::optional<int> reap(pid_t child) {
  for (const auto start = Clock::now(); seconds_since(start) < 5;) {
    int status = 0;
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) return status;
    if (ended < 0) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  kill(child, SIGKILL);
  return std::nullopt;
}

std::string describe(std::optional<int> status) {
  if (!status) return "the process ended without a result";
  if (WIFEXITED(*status)) return "the process exited with " + std::to_string(WEXITSTATUS(*status));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the caller has no threads
  const std::string signal = strsignal(WTERMSIG(*status));
  return "the process got signal " + std::to_string(WTERMSIG(*status)) + " (" + signal + ")";
}

}  // namespace

ChildEnd run_in_child(double seconds, const std::function<void(const Publish&)>& work) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) be_child(ends[1], work);

  ChildEnd end;
  std::string received;
  for (auto last = Clock::now(); !end.timed_out;) {
    pollfd pipe{ends[0], POLLIN, 0};
    const double wait = std::min(std::max(seconds - seconds_since(last), 0.0), 60.0);
    const int ready = poll(&pipe, 1, static_cast<int>(std::ceil(1000 * wait)));
    end.seconds = seconds_since(last);
    if (ready <= 0) {
      end.timed_out = end.seconds >= seconds;
      continue;
    }
    std::array<char, 1 << 16> buffer{};
    const ssize_t count = read(ends[0], buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) received.append(buffer.data(), count);
    for (std::size_t stop = 0; (stop = received.find('\n')) != std::string::npos;) {
      std::size_t number = 0;
      seconds = std::stod(received, &number);
      end.last_line = received.substr(number + 1, stop - number - 1);
      received.erase(0, stop + 1);
      last = Clock::now();
    }
  }
  close(ends[0]);
  if (end.timed_out) kill(child, SIGKILL);
  end.how = describe(reap(child));
  if (end.timed_out) end.how = "no answer in " + std::to_string(std::lround(end.seconds)) + " s";
  return end;
}

}  // namespace nbtwin::doctor
