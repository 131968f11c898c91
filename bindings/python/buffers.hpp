// Python's arrays as the engine's buffers.
#pragma once

#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "nbtwin/buffers.hpp"
#include "records.hpp"

namespace nbtwin::python {

/// The elements in a contiguous host array of `Number`s, of which each `T` is made.
template <class T, class Number>
std::vector<T> copy_of(nb::handle numbers) {
  const auto array = nb::cast<nb::ndarray<const Number, nb::c_contig, nb::device::cpu>>(numbers);
  const auto* first = reinterpret_cast<const T*>(array.data());
  const std::size_t count = array.nbytes() / sizeof(T);
  return {first, first + count};
}

Box read_box(nb::handle box);

struct OutputShape {
  std::size_t atoms = 0, systems = 1;
  std::size_t group_pairs = 0;  ///< Of all systems.
  std::size_t other_states = 0;
};

/// Views of the arrays of one call, from objects or DLPack capsules. It copies nothing, keeps the
/// arrays alive, and refuses what the engine cannot use in place.
class Buffers {
 public:
  explicit Buffers(std::size_t atoms) : atoms_(atoms) {}

  Positions positions(nb::handle array);
  Charges charges(nb::handle array);
  /// Contiguous, with nine numbers for each.
  Boxes boxes(nb::handle array);
  Vectors<void> vectors(nb::handle array, const char* name);
  /// From the arrays by their names.
  Outputs outputs(const nb::dict& arrays, const OutputShape& shape);

 private:
  struct Held {
    nb::ndarray<nb::ro> array;
    const char* name;
    bool written;
    std::size_t row = 0;   ///< Bytes that belong to one atom.
    std::size_t step = 0;  ///< Bytes from one atom to the next.
  };

  AtomVirials tensors(nb::handle array, const char* name);
  /// `count` contiguous doubles. All totals of a call must lie in one kind of memory.
  void* totals(nb::handle array, const char* name, std::size_t count);
  static Held take(nb::handle array, const char* name, bool written);
  template <class View>
  View view(nb::handle array, const char* name, std::size_t width);
  /// Refuses an array that overlaps an earlier one.
  template <class View>
  View keep(Held held);
  [[nodiscard]] bool collide(const Held& a, const Held& b) const;

  std::size_t atoms_;
  std::vector<Held> held_;
  bool has_totals_ = false;
  Memory totals_memory_ = Memory::host;
};

}  // namespace nbtwin::python
