#include "buffers.hpp"

#include <cstdint>
#include <string>

namespace nbtwin::python {
namespace {

using Array = nb::ndarray<nb::ro>;

std::string shape_of(const Array& array) {
  std::string text = "(";
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    text += (axis > 0 ? ", " : "") + std::to_string(array.shape(axis));
  }
  return text + (array.ndim() == 1 ? ",)" : ")");
}

Memory memory_of(const Array& array, const std::string& name) {
  const int device = array.device_type();
  if (device == nb::device::cpu::value || device == nb::device::cuda_host::value) {
    return Memory::host;
  }
  if (device != nb::device::cuda::value && device != nb::device::cuda_managed::value) {
    refuse(name + " is neither in host memory nor in CUDA's");
  }
  return Memory::device;
}

std::uintptr_t address_of(const Array& array) {
  return reinterpret_cast<std::uintptr_t>(array.data());
}

}  // namespace

Box read_box(nb::handle box) {
  const auto array =
      nb::cast<nb::ndarray<const double, nb::shape<3, 3>, nb::c_contig, nb::device::cpu>>(box);
  Box result;
  std::memcpy(result.vectors.data(), array.data(), sizeof result.vectors);
  return result;
}

Buffers::Held Buffers::take(nb::handle array, const char* name, bool written) {
  Held held{{}, name, written};
  nb::ndarray<> writable;
  if (written && nb::try_cast(array, writable, false)) {
    held.array = Array(writable);
  } else if (!nb::try_cast(array, held.array, false) || !held.array.is_valid()) {
    refuse(std::string(name) + " must be an array of float32 or float64");
  } else if (written) {
    refuse(std::string(name) + " is read-only");
  }
  if (held.array.dtype() != nb::dtype<float>() && held.array.dtype() != nb::dtype<double>()) {
    refuse(std::string(name) + " must be an array of float32 or float64");
  }
  if (address_of(held.array) % held.array.itemsize() != 0) {
    refuse(std::string(name) + " is not aligned in memory");
  }
  return held;
}

/// An output may lie in other columns of the array that holds the positions.
bool Buffers::collide(const Held& a, const Held& b) const {
  if (atoms_ == 0 || a.step == 0 || b.step == 0) return false;
  if (address_of(b.array) < address_of(a.array)) return collide(b, a);
  const std::size_t gap = address_of(b.array) - address_of(a.array);
  if (gap >= (atoms_ - 1) * a.step + a.row) return false;
  if ((a.written && b.written) || a.step != b.step) return true;
  return gap % a.step < a.row || gap % a.step + b.row > a.step;
}

template <class View>
View Buffers::keep(Held held) {
  for (const Held& other : held_) {
    if (collide(held, other))
      refuse(std::string(held.name) + " overlaps " + other.name + " in memory");
  }
  const Array& a = held.array;
  View result;
  result.data = const_cast<void*>(a.data());
  result.count = atoms_;
  result.precision = a.itemsize() == sizeof(float) ? Precision::float32 : Precision::float64;
  result.memory = memory_of(a, held.name);
  if constexpr (requires { result.stride; })
    result.stride = static_cast<int>(held.step / a.itemsize());
  held_.push_back(std::move(held));
  return result;
}

template <class View>
View Buffers::view(nb::handle array, const char* name, std::size_t width) {
  constexpr bool written = std::is_same_v<decltype(View::data), void*>;
  Held held = take(array, name, written);
  const Array& a = held.array;
  if (a.ndim() != (width > 1 ? 2 : 1) || a.shape(0) != atoms_ ||
      (width > 1 && a.shape(1) != width)) {
    refuse(std::string(name) + " has the shape " + shape_of(a) + ", but the system needs (" +
           std::to_string(atoms_) + (width > 1 ? ", 3)" : ",)"));
  }
  const auto stride = atoms_ > 1 ? a.stride(0) : static_cast<std::int64_t>(width);
  if (width > 1 ? atoms_ > 0 && (a.stride(1) != 1 || stride < 3 || stride > INT32_MAX)
                : stride != 1) {
    refuse(std::string(name) +
           (width > 1 ? " must have contiguous rows, in ascending order" : " must be contiguous"));
  }
  held.row = width * a.itemsize();
  held.step = static_cast<std::size_t>(stride) * a.itemsize();
  return keep<View>(std::move(held));
}

Positions Buffers::positions(nb::handle array) { return view<Positions>(array, "positions", 3); }
Charges Buffers::charges(nb::handle array) { return view<Charges>(array, "charges", 1); }

Boxes Buffers::boxes(nb::handle array) {
  const Array& a = held_.emplace_back(take(array, "box", false)).array;
  const std::size_t count = a.size() / 9;
  const Memory memory = memory_of(a, "box");
  if (a.itemsize() == sizeof(float)) return {static_cast<const float*>(a.data()), count, memory};
  return {static_cast<const double*>(a.data()), count, memory};
}

Vectors<void> Buffers::vectors(nb::handle array, const char* name) {
  return view<Vectors<void>>(array, name, 3);
}

Outputs Buffers::outputs(const nb::dict& arrays, const OutputShape& shape) {
  Outputs out;
  for (const auto& [key, value] : arrays) {
    const char* name = nb::borrow<nb::str>(key).c_str();
    const nb::handle array = value;
    const auto is = [&](std::string_view wanted) { return name == wanted; };
    const auto some_totals = [&]<class T>(T*& first, std::size_t count) {
      first = static_cast<T*>(totals(array, name, count * sizeof(T) / 8));
    };
    if (is("forces")) out.forces = vectors(array, name);
    if (is("fields")) out.fields = vectors(array, name);
    if (is("potentials")) out.potentials = view<AtomValues>(array, name, 1);
    if (is("atom_energies")) out.atom_energies = view<AtomValues>(array, name, 1);
    if (is("atom_virials")) out.atom_virials = tensors(array, name);
    if (is("energies")) some_totals(out.energies, shape.systems);
    if (is("virial")) some_totals(out.virial, shape.systems);
    if (is("group_energies")) some_totals(out.group_energies, shape.group_pairs);
    if (is("dv_dlambda")) some_totals(out.dv_dlambda, shape.systems);
    if (is("other_energies")) some_totals(out.other_energies, shape.systems * shape.other_states);
  }
  out.totals_memory = totals_memory_;
  return out;
}

AtomVirials Buffers::tensors(nb::handle array, const char* name) {
  Held held = take(array, name, true);
  const Array& a = held.array;
  if (a.ndim() != 3 || a.shape(0) != atoms_ || a.shape(1) != 3 || a.shape(2) != 3) {
    refuse(std::string(name) + " has the shape " + shape_of(a) + ", but the system needs (" +
           std::to_string(atoms_) + ", 3, 3)");
  }
  if ((atoms_ > 0 && (a.stride(2) != 1 || a.stride(1) != 3)) || (atoms_ > 1 && a.stride(0) != 9))
    refuse(std::string(name) + " must be contiguous");
  held.row = held.step = 9 * a.itemsize();
  return keep<AtomVirials>(std::move(held));
}

void* Buffers::totals(nb::handle array, const char* name, std::size_t count) {
  const auto numbers = nb::cast<nb::ndarray<double, nb::c_contig>>(array, false);
  const Array& held = held_.emplace_back(Held{Array(numbers), name, true}).array;
  const Memory memory = memory_of(held, name);
  if (held.size() != count || (has_totals_ && memory != totals_memory_)) {
    refuse(std::string(name) + " needs " + std::to_string(count) + " numbers, beside the others");
  }
  has_totals_ = true;
  totals_memory_ = memory;
  return numbers.data();
}

}  // namespace nbtwin::python
