// An owner for FFTW's plans.
#pragma once

#include <fftw3.h>

#include <memory>

#include "distributed/group.hpp"

namespace nbtwin::mpi {

struct DestroyPlan {
  void operator()(fftwf_plan plan) const {
    if (is_running()) fftwf_destroy_plan(plan);  // It may free a communicator.
  }
};

using FftwPlan = std::unique_ptr<fftwf_plan_s, DestroyPlan>;

}  // namespace nbtwin::mpi
