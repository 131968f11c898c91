// The functions behind `Kernels`, for the SIMD level of this translation unit.
#pragma once

#include "cpu/simd/kernels.hpp"
#include "cpu/simd/pack.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

Kernels::Load load;
Kernels::SearchStage list, prune;
Kernels::Pairs pairs;
Kernels::Exclusions exclusions;
Kernels::SpreadShare spread;
Kernels::MergeCharges merge_charges;
Kernels::CollectCharges collect_charges;
Kernels::Planes planes_forward, planes_backward;
Kernels::AlongX along_x;
Kernels::PadPotential pad_potential;
Kernels::GatherSlots gather;
Kernels::RunItems run_task;

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
