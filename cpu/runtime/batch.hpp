// Shares the systems of a batch among threads.
#pragma once

#include "backend/batch_executor.hpp"
#include "cpu/runtime/team.hpp"

namespace nbtwin::cpu {

/// Whether a system of a batch is large enough to have all threads to itself, in its turn. Each of
/// the others runs on one thread.
[[nodiscard]] inline bool takes_all_threads(std::size_t atoms, std::size_t batch_atoms,
                                            int threads) {
  return atoms * threads > batch_atoms;
}

class ThreadedBatch final : public HostBatch {
 public:
  ThreadedBatch(std::span<const BatchMember> members, int threads);

 private:
  void for_each_system(const std::function<void(std::size_t)>& work) override;

  Team team_;
  std::vector<std::size_t> large_, small_;  ///< The small ones from the largest down.
};

}  // namespace nbtwin::cpu
