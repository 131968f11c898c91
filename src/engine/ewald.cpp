// The public direct Ewald sum: it checks the arguments, and turns a fault into an error.
#include "nbtwin/ewald.hpp"

#include "base/float_environment.hpp"
#include "base/refusal.hpp"
#include "cpu/ewald.hpp"
#include "engine/cuda_start.hpp"

namespace nbtwin {
namespace {

void check_sizes(const EwaldSum& sum) {
  check_range("the number of atoms", static_cast<double>(sum.atoms), 0, max_atoms);
  check_range("the number of systems", static_cast<double>(sum.systems), sum.atoms > 0 ? 1 : 0,
              max_systems);
  check_range("accuracy", sum.accuracy, 1e-12, 0.1);
}

void check_arrays(const EwaldSum& sum, const void* scratch) {
  if (scratch == nullptr || reinterpret_cast<std::uintptr_t>(scratch) % 32 != 0)
    refuse("the scratch memory must be aligned to 32 bytes");
  if (sum.atoms > 0 && (sum.at.positions == nullptr || sum.at.charges == nullptr))
    refuse("the positions or the charges are a null pointer");
  if (sum.atoms > 0 && sum.systems > 1 && sum.system_of == nullptr)
    refuse("there are {} systems, but nothing says which atom is in which", sum.systems);
  if (!std::isfinite(sum.prefactor)) refuse("prefactor is {}; it must be finite", sum.prefactor);
  check_range("threads", sum.threads, 0, 4096);
}

[[noreturn]] void refuse_fault(const ewald::Fault& fault, const EwaldSum& sum) {
  const std::uint64_t system = fault.system();
  const std::uint64_t atom = fault.atom();
  using enum ewald::Defect;
  switch (fault.defect()) {
    case system_number:
      refuse(
          "the batch puts atom {} in a system that has no cell: there are {} systems, numbered "
          "from 0",
          atom, sum.systems);
    case order:
      refuse("the batch is not sorted: atom {} is in system {}, after an atom of a later system",
             atom, system);
    case position:
      refuse("system {}: the position of atom {} is not finite", system, atom);
    case charge:
      refuse("system {}: the charge of atom {} is not finite", system, atom);
    case width:
      refuse("system {}: the width of atom {} must be finite and at least 0", system, atom);
    case cell:
      refuse("system {}: the cell is not finite", system);
    case flat_cell:
      refuse("system {}: the cell is singular: its vectors lie in one plane", system);
    case long_cell:
      refuse(
          "system {}: the sum would need over a million images of the cell, which is too thin for "
          "its length or for its charges' widths",
          system);
    default:
      refuse("system {}: atom {} is at the place of a point charge", system, atom);
  }
}

}  // namespace

std::size_t scratch_bytes(const EwaldSum& sum) {
  const FloatEnvironment modes;
  check_sizes(sum);
  return ewald::with_work(sum, nullptr, [](const auto& work) { return work.bytes; });
}

void compute(const EwaldSum& sum, void* scratch, Stream stream) {
  const FloatEnvironment modes;
  check_sizes(sum);
  check_arrays(sum, scratch);
  const ewald::Fault fault = sum.memory == Memory::host
                                 ? cpu::sum_ewald(sum, scratch)
                                 : started_cuda().sum_ewald(sum, scratch, stream);
  if (fault.bits != 0) refuse_fault(fault, sum);
}

}  // namespace nbtwin
