// The one symbol that a SIMD level shows to the rest of the library; see cpu/CMakeLists.txt.
#include "cpu/simd/level.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

extern constexpr Kernels kernels{load,           list,    prune,           pairs,
                                 exclusions,     spread,  merge_charges,   collect_charges,
                                 planes_forward, along_x, planes_backward, pad_potential,
                                 gather,         run_task};

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
