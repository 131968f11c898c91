// The direct Ewald sum, as nbtwin.torch calls it. Arrays come as their addresses, since converting
// a dozen tensors would take longer than the sum.
#include "nbtwin/ewald.hpp"

#include <nanobind/stl/array.h>

#include <bit>

#include "module.hpp"
#include "shutdown.hpp"
#include "values.hpp"

namespace nbtwin::python {
namespace {

using Addresses = std::array<std::uintptr_t, 4>;

template <class Void>
EwaldVariables<Void> variables_at(const Addresses& at) {
  return {std::bit_cast<Void*>(at[0]), std::bit_cast<Void*>(at[1]), std::bit_cast<Void*>(at[2]),
          std::bit_cast<Void*>(at[3])};
}

/// `allocate(bytes)` returns the address of the scratch memory.
void sum_ewald(std::int64_t atoms, std::int64_t systems, bool in_double, bool on_device,
               const Addresses& at, std::uintptr_t system_of, std::uintptr_t is_periodic,
               double accuracy, double prefactor, int threads, std::uintptr_t energies,
               const Addresses& gradient, const Addresses& direction, bool waits,
               const nb::callable& allocate, std::uintptr_t stream) {
  const EwaldSum sum{atoms,
                     systems,
                     in_double ? Precision::float64 : Precision::float32,
                     on_device ? Memory::device : Memory::host,
                     variables_at<const void>(at),
                     std::bit_cast<const std::int64_t*>(system_of),
                     std::bit_cast<const bool*>(is_periodic),
                     accuracy,
                     prefactor,
                     threads,
                     std::bit_cast<void*>(energies),
                     variables_at<void>(gradient),
                     variables_at<const void>(direction),
                     waits};
  const auto scratch = nb::cast<std::uintptr_t>(allocate(scratch_bytes(sum)));
  const GilRelease released;
  compute(sum, std::bit_cast<void*>(scratch), {std::bit_cast<void*>(stream)});
}

}  // namespace

void bind_ewald(nb::module_& module) {
  using nb::arg;
  module.def("sum_ewald", sum_ewald, arg("atoms"), arg("systems"), arg("in_double"),
             arg("on_device"), arg("at"), arg("system_of"), arg("is_periodic"), arg("accuracy"),
             arg("prefactor"), arg("threads"), arg("energies"), arg("gradient"), arg("direction"),
             arg("waits"), arg("allocate"), arg("stream"), exit_guard);
}

}  // namespace nbtwin::python
