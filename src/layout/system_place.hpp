// Where one system of a batch is in the caller's buffers.
#pragma once

#include "layout/step_data.hpp"

namespace nbtwin {

struct SystemPlace {
  std::size_t index = 0;
  std::size_t first_atom = 0, atoms = 0;
  std::size_t first_group_pair = 0;
  std::size_t other_states = 0;  ///< All systems have as many.

  template <class Void>
  [[nodiscard]] NBTWIN_INLINE Vectors<Void> part_of(const Vectors<Void>& all) const {
    return narrowed(all, all.stride);
  }
  template <class Void, class Value>
  [[nodiscard]] NBTWIN_INLINE Scalars<Void, Value> part_of(const Scalars<Void, Value>& all) const {
    constexpr std::size_t bytes = sizeof(Value);
    return narrowed(all, bytes / sizeof(double));
  }
  [[nodiscard]] NBTWIN_INLINE Outputs part_of(Outputs out) const {
    const auto skip = [](auto*& totals, std::size_t count) {
      if (totals != nullptr) totals += count;
    };
    out.forces = part_of(out.forces);
    out.potentials = part_of(out.potentials);
    out.fields = part_of(out.fields);
    out.atom_energies = part_of(out.atom_energies);
    out.atom_virials = part_of(out.atom_virials);
    if (out.energies != nullptr) {
      out.energies = reinterpret_cast<Energies*>(reinterpret_cast<double*>(out.energies) +
                                                 index * out.energy_stride);
    }
    skip(out.virial, index);
    skip(out.dv_dlambda, index);
    skip(out.group_energies, first_group_pair);
    skip(out.other_energies, index * other_states);
    return out;
  }
  [[nodiscard]] NBTWIN_INLINE StepBuffers part_of(const StepBuffers& all) const {
    return {part_of(all.given), part_of(all.outputs), part_of(all.charges)};
  }

 private:
  template <class View>
  [[nodiscard]] NBTWIN_INLINE View narrowed(View view, std::size_t numbers_per_atom) const {
    if (view.data == nullptr) return view;
    const std::size_t size = view.precision == Precision::float32 ? sizeof(float) : sizeof(double);
    view.data = static_cast<typename View::template Like<char>*>(view.data) +
                first_atom * numbers_per_atom * size;
    view.count = atoms;
    return view;
  }
};

}  // namespace nbtwin
