#include "cuda/engine_lane.hpp"

#include <openmm/cuda/CudaQueue.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nbtwin::openmm {
namespace {

template <class Number>
Number* address(OpenMM::CudaArray& array) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's pointers are integers
  return reinterpret_cast<Number*>(array.getDevicePointer());
}

}  // namespace

EngineLane::EngineLane(OpenMM::CudaContext& card)
    : card_(card), queue_(card.createQueue()), done_(card.createEvent()) {
  forces_.initialize<std::array<float, 3>>(card, card.getNumAtoms(), "nbtwinForces");
}

EngineBuffers EngineLane::start_after(OpenMM::ComputeEventImpl& event) {
  event.queueWait(queue_);
  const auto atoms = static_cast<std::size_t>(card_.getNumAtoms());
  return {{address<const float>(card_.getPosq()), atoms, Memory::device, 4},
          {address<float>(forces_), atoms, Memory::device},
          {dynamic_cast<OpenMM::CudaQueue&>(*queue_).getStream()},
          [this](const std::vector<double>& charges) { return upload_charges(charges); }};
}

void EngineLane::join() {
  on_own_stream([&] { done_->enqueue(); });
  done_->queueWait(card_.getCurrentQueue());
}

void EngineLane::on_own_stream(const std::function<void()>& work) {
  const OpenMM::ComputeQueue usual = card_.getCurrentQueue();
  card_.setCurrentQueue(queue_);
  try {
    work();
  } catch (...) {
    card_.setCurrentQueue(usual);
    throw;
  }
  card_.setCurrentQueue(usual);
}

/// Only the blocks that have changed, which for a lambda are those of a ligand or two.
Charges EngineLane::upload_charges(const std::vector<double>& charges) {
  constexpr int block = 4096;
  const auto atoms = static_cast<int>(charges.size());
  if (uploaded_.empty()) {
    charges_.initialize<double>(card_, atoms, "nbtwinCharges");
    uploaded_.assign(atoms, NAN);
  }
  for (int first = 0; first < atoms; first += block) {
    const int count = std::min(block, atoms - first);
    if (std::memcmp(&charges[first], &uploaded_[first], count * sizeof(double)) == 0) continue;
    on_own_stream([&] { charges_.uploadSubArray(&charges[first], first, count, false); });
    std::copy_n(&charges[first], count, &uploaded_[first]);
  }
  return {address<const double>(charges_), charges.size(), Memory::device};
}

}  // namespace nbtwin::openmm
