// Runs the shares of a step on TBB's threads.
#pragma once

#include <cstddef>
#include <memory>

namespace nbtwin::cpu {

/// The threads of one engine. Work is dealt in a fixed number of shares, one for each thread, and
/// every share runs with the library's floating-point modes.
class Team {
 public:
  /// With 0 threads, the team works in whatever TBB arena it is called from.
  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// What this process may use: its affinity mask, or its cgroup's quota if that is less.
  [[nodiscard]] static int default_size();
  [[nodiscard]] int size() const { return size_; }

  /// Calls `lead()` once, while the other threads stand by. Each `each` inside it then costs a few
  /// cache lines, not a round of TBB tasks.
  template <class Lead>
  void together(const Lead& lead) {
    assemble({&lead, [](const void* l, int /*share*/) { (*static_cast<const Lead*>(l))(); }});
  }

  /// Calls `work(share)` for each share.
  template <class Work>
  void each(const Work& work) {
    deal({&work, [](const void* w, int share) { (*static_cast<const Work*>(w))(share); }});
  }

  /// Calls `work(share, first, end)` with equal runs of [0, count).
  template <class Work>
  void split(std::size_t count, const Work& work) {
    each([&](int share) {
      work(share, static_cast<int>(count * share / size_),
           static_cast<int>(count * (share + 1) / size_));
    });
  }

 private:
  struct Callback {
    const void* closure;
    void (*call)(const void*, int);
  };
  class Meeting;

  void assemble(Callback lead);
  void deal(Callback work);

  int size_;
  std::unique_ptr<Meeting> meeting_;
};

}  // namespace nbtwin::cpu
