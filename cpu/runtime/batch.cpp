#include "cpu/runtime/batch.hpp"

#include <algorithm>
#include <atomic>

namespace nbtwin::cpu {

ThreadedBatch::ThreadedBatch(std::span<const BatchMember> members, int threads)
    : HostBatch(members), team_(threads) {
  const std::size_t atoms = members.back().place.first_atom + members.back().place.atoms;
  for (const BatchMember& member : members) {
    (takes_all_threads(member.place.atoms, atoms, team_.size()) ? large_ : small_)
        .push_back(member.place.index);
  }
  std::ranges::stable_sort(small_, std::greater(),
                           [&](std::size_t k) { return members[k].place.atoms; });
}

void ThreadedBatch::for_each_system(const std::function<void(std::size_t)>& work) {
  for (const std::size_t system : large_) work(system);
  std::atomic<std::size_t> next = 0;
  team_.each([&](int /*share*/) {
    for (std::size_t k = next++; k < small_.size(); k = next++) work(small_[k]);
  });
}

}  // namespace nbtwin::cpu
