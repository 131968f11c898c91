#include "cpu/runtime/team.hpp"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <exception>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/float_environment.hpp"

namespace nbtwin::cpu {
namespace {

std::optional<int> cgroup_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

/// Offers the core to others every few microseconds, in case the thread it waits for has none.
template <class Done>
void spin_until(const Done& done) {
  for (unsigned spins = 1; !done(); ++spins) {
    if (spins % 256 == 0) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
}

}  // namespace

/// One TBB task for each thread, which stays for many rounds of work. A thread takes the share of
/// its own seat, so that its data stays in its cache. TBB does not promise that any thread comes,
/// so nobody waits for a thread, only for a share that has been begun.
class Team::Meeting {
 public:
  Meeting(int shares, bool needs_its_threads) : claims_(shares), seated_(shares) {
    // Asking TBB for more threads than there are makes it print; the shares then take turns.
    if (needs_its_threads) own_arena_.emplace(std::min(shares, tbb::info::default_concurrency()));
  }

  [[nodiscard]] bool is_open() const { return open_.load(); }

  void hold(Callback lead) {
    led_ = false;
    for (std::atomic<bool>& seat : seated_) seat.store(false, std::memory_order_relaxed);
    open_ = true;
    // Isolated, so that a waiting thread takes up none of the caller's other tasks.
    const auto all = [&] {
      const int seats = std::min(shares(), tbb::this_task_arena::max_concurrency());
      tbb::this_task_arena::isolate([&] {
        tbb::parallel_for(
            0, seats, [&](int seat) { attend(seat, lead); }, tbb::static_partitioner());
      });
    };
    // Threads are slow to change arenas, so the caller's is used if it has the right size.
    if (own_arena_ && own_arena_->max_concurrency() != tbb::this_task_arena::max_concurrency()) {
      own_arena_->execute(all);
    } else {
      all();
    }
    // The caller's own task group may have been cancelled, and then no task has run.
    if (!led_) attend(0, lead);
    rethrow();
  }

  void deal(Callback work) {
    work_ = work;
    unfinished_.store(shares(), std::memory_order_relaxed);
    const std::uint64_t round = round_.fetch_add(1, std::memory_order_release) + 1;
    for (int k = 0; k < shares(); ++k) try_share((leader_ + k) % shares(), round);
    spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; });
    rethrow();
  }

 private:
  struct alignas(128) Claim {
    std::atomic<std::uint64_t> round = 0;  ///< The last in which the share was taken.
  };

  [[nodiscard]] int shares() const { return static_cast<int>(claims_.size()); }

  /// The first to come leads.
  void attend(int seat, Callback lead) {
    const FloatEnvironment modes;
    seated_[seat].store(true, std::memory_order_relaxed);
    if (!led_.exchange(true)) {
      leader_ = seat;
      run(lead, seat);
      open_ = false;
      return;
    }
    for (std::uint64_t round = 0;;) {
      spin_until([&] { return round_.load(std::memory_order_relaxed) != round || !is_open(); });
      if (!is_open()) return;
      round = round_.load(std::memory_order_acquire);
      try_share(seat, round);
      for (int share = 0; share < shares(); ++share) {
        if (!seated_[share].load(std::memory_order_relaxed)) try_share(share, round);
      }
    }
  }

  void try_share(int share, std::uint64_t round) {
    std::atomic<std::uint64_t>& claim = claims_[share].round;
    std::uint64_t free = round - 1;
    if (claim.load() != free || !claim.compare_exchange_strong(free, round)) return;
    run(work_, share);
    unfinished_.fetch_sub(1, std::memory_order_release);
  }

  void run(Callback work, int share) {
    try {
      work.call(work.closure, share);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      failure_ = std::current_exception();
    }
  }

  void rethrow() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  alignas(128) std::atomic<std::uint64_t> round_ = 0;
  std::atomic<bool> open_ = false;
  Callback work_{};
  alignas(128) std::atomic<int> unfinished_ = 0;
  std::atomic<bool> led_ = false;
  alignas(128) std::vector<Claim> claims_;
  std::vector<std::atomic<bool>> seated_;
  int leader_ = 0;
  std::optional<tbb::task_arena> own_arena_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

int Team::default_size() {
  const int offered = tbb::this_task_arena::max_concurrency();
  return std::min(offered, cgroup_quota().value_or(offered));
}

Team::Team(int threads) : size_(threads > 0 ? threads : default_size()) {
  if (size_ > 1) meeting_ = std::make_unique<Meeting>(size_, threads > 0);
}

Team::~Team() = default;

void Team::assemble(Callback lead) {
  if (meeting_) return meeting_->hold(lead);
  const FloatEnvironment modes;
  lead.call(lead.closure, 0);
}

void Team::deal(Callback work) {
  if (!meeting_) {
    assemble(work);
  } else if (meeting_->is_open()) {
    meeting_->deal(work);
  } else {
    together([&] { meeting_->deal(work); });
  }
}

}  // namespace nbtwin::cpu
