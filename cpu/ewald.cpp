#include "cpu/ewald.hpp"

#include <cstring>

#include "backend/ewald/summation.hpp"
#include "cpu/runtime/team.hpp"

namespace nbtwin::cpu {

ewald::Fault sum_ewald(const EwaldSum& sum, void* scratch) {
  Team team(sum.threads);
  return ewald::with_work(sum, scratch, [&](const auto& work) {
    std::memset(scratch, 0, work.cleared_bytes);
    team.together([&] {
      const auto run = [&](auto phase, std::int64_t items) {
        // Items differ in cost, so a thread takes a few at a time.
        constexpr std::int64_t at_once = 16;
        std::atomic<std::int64_t> next = 0;
        team.each([&](int /*share*/) {
          for (std::int64_t first = 0; (first = next.fetch_add(at_once)) < items;) {
            for (auto item = first; item < lesser(first + at_once, items); ++item)
              phase(work, item);
          }
        });
      };
      for_each_early_phase(work, run);
      for_each_late_phase(work, run);
    });
    return first_of(work.fault[0], work.fault[1]);
  });
}

}  // namespace nbtwin::cpu
