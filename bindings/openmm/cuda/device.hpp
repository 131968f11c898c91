// Compiles and launches the plug-in's kernels through OpenMM, and fills their arrays.
#pragma once

#include <openmm/cuda/CudaContext.h>

#include <algorithm>
#include <bit>
#include <list>

#include "common.hpp"
#include "geometry.hpp"

namespace nbtwin::openmm {

class DeviceKernel {
 public:
  DeviceKernel() = default;
  /// The source may use geometry.hpp, `add_force`, `add_to_warp_slot` and `warp_sum`.
  DeviceKernel(OpenMM::CudaContext& card, const std::string& source, const std::string& name);

  /// `last` are its last arguments. The kernel must loop, since it may get fewer threads.
  template <class... Arguments>
  void launch_with(std::list<OpenMM::ComputeArray>& last, std::size_t threads,
                   Arguments&&... arguments) {
    for (; argument_count_ < sizeof...(arguments) + last.size(); ++argument_count_)
      kernel_->addArg();
    int index = 0;
    (kernel_->setArg(index++, arguments), ...);
    for (OpenMM::ComputeArray& array : last) kernel_->setArg(index++, array);
    kernel_->execute(static_cast<int>(std::min<std::size_t>(threads, 1U << 30U)), 256);
  }
  template <class... Arguments>
  void launch(std::size_t threads, Arguments&&... arguments) {
    std::list<OpenMM::ComputeArray> none;
    launch_with(none, threads, arguments...);
  }

 private:
  OpenMM::ComputeKernel kernel_;
  std::size_t argument_count_ = 0;
};

/// Writes the start of the array, which grows if it is too short. The host does not wait.
template <class T>
void upload(OpenMM::CudaContext& card, OpenMM::ComputeArray& array, const std::vector<T>& values) {
  if (!array.isInitialized())
    array.initialize<T>(card, std::max<std::size_t>(values.size(), 1), "nbtwin");
  if (array.getSize() < values.size()) array.resize(values.size());
  if (!values.empty())
    array.uploadSubArray(values.data(), 0, static_cast<int>(values.size()), false);
}

/// A record of doubles as the same record of floats.
template <template <class> class Record>
Record<float> rounded(const Record<double>& record) {
  constexpr std::size_t count = sizeof record / sizeof(double);
  std::array<float, count> numbers{};
  std::ranges::copy(std::bit_cast<std::array<double, count>>(record), numbers.begin());
  return std::bit_cast<Record<float>>(numbers);
}

}  // namespace nbtwin::openmm
