#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "nbtwin/error.hpp"
#include "nbtwin/fields.hpp"

// C++ structs to and from the package's dataclasses, which have the same names and fields.
namespace nbtwin::python {

namespace nb = nanobind;

/// Specialised for each struct, with `module`, `name`, and `fields(record, use)`, which calls
/// `use(name, member)` for each member.
template <class T>
struct Record;

/// Where in an argument a value lies, as in "system.pairs[3].c6".
struct Place {
  const Place* parent = nullptr;
  const char* field = nullptr;
  std::size_t index = 0;

  [[nodiscard]] std::string text() const;
};

[[noreturn]] void refuse(const std::string& message);
[[noreturn]] void refuse(nb::handle value, const Place& place, const std::string& wanted);

/// Bytes that are not UTF-8 survive the way there and back.
nb::object to_python(const std::string& text);
void from_python(nb::handle value, std::string& text, const Place& place);
void from_python(nb::handle value, bool& flag, const Place& place);
void from_python(nb::handle value, double& number, const Place& place);
std::int64_t read_integer(nb::handle value, int bits, const Place& place);
int read_choice(nb::handle value, const std::string_view* names, std::size_t count,
                const Place& place);
/// The items of anything iterable but a string.
nb::tuple read_items(nb::handle value, const Place& place);

template <class T>
nb::object class_of() {
  return nb::module_::import_(Record<T>::module).attr(Record<T>::name);
}

template <class T>
concept IsRecord = requires {
  Record<T>::name;
};

template <std::signed_integral T>
void from_python(nb::handle value, T& number, const Place& place) {
  number = static_cast<T>(read_integer(value, 8 * sizeof(T), place));
}

template <class T>
requires std::is_enum_v<T>
void from_python(nb::handle value, T& choice, const Place& place) {
  choice =
      static_cast<T>(read_choice(value, choice_names<T>.data(), choice_names<T>.size(), place));
}

template <class T, std::size_t count>
void from_python(nb::handle value, std::array<T, count>& array, const Place& place) {
  const nb::tuple items = read_items(value, place);
  if (items.size() != count) refuse(value, place, std::to_string(count) + " numbers");
  for (std::size_t k = 0; k < count; ++k) from_python(items[k], array[k], {&place, nullptr, k});
}

template <class T>
void from_python(nb::handle value, std::vector<T>& vector, const Place& place);

template <IsRecord T>
void from_python(nb::handle value, T& record, const Place& place, nb::handle type = {}) {
  if (!nb::isinstance(value, type.is_valid() ? nb::borrow(type) : class_of<T>())) {
    refuse(value, place, std::string("an instance of ") + Record<T>::name);
  }
  Record<T>::fields(record, [&](const char* field, auto& member) {
    from_python(nb::getattr(value, field), member, {&place, field});
  });
}

template <class T>
void from_python(nb::handle value, std::vector<T>& vector, const Place& place) {
  const nb::tuple items = read_items(value, place);
  vector.resize(items.size());
  nb::object type;
  if constexpr (IsRecord<T>) type = class_of<T>();
  for (std::size_t k = 0; k < vector.size(); ++k) {
    if constexpr (IsRecord<T>) {
      from_python(items[k], vector[k], {&place, nullptr, k}, type);
    } else {
      from_python(items[k], vector[k], {&place, nullptr, k});
    }
  }
}

template <class T>
T read(nb::handle value, const char* argument) {
  T result{};
  from_python(value, result, {nullptr, argument});
  return result;
}

template <class T>
requires std::is_arithmetic_v<T> nb::object to_python(T number) { return nb::cast(number); }

template <class T>
requires std::is_enum_v<T> nb::object to_python(T choice) {
  return to_python(std::string(choice_names<T>.at(static_cast<std::size_t>(choice))));
}

template <class T>
nb::object to_python(const std::vector<T>& vector);

template <class T, std::size_t count>
nb::object to_python(const std::array<T, count>& array) {
  return nb::tuple(to_python(std::vector<T>(array.begin(), array.end())));
}

template <IsRecord T>
nb::object to_python(const T& record, nb::handle type = {}) {
  nb::dict members;
  Record<T>::fields(
      record, [&](const char* field, const auto& member) { members[field] = to_python(member); });
  return (type.is_valid() ? nb::borrow(type) : class_of<T>())(**members);
}

template <class T>
nb::object to_python(const std::vector<T>& vector) {
  nb::list items;
  if constexpr (IsRecord<T>) {
    const nb::object type = class_of<T>();
    for (const T& item : vector) items.append(to_python(item, type));
  } else {
    for (const T& item : vector) items.append(to_python(item));
  }
  return items;
}

/// A NumPy array with a copy of the bytes. One length of `shape` may be -1.
nb::object make_array(const void* data, std::size_t bytes, const char* dtype, nb::handle shape);

template <class Number, class T, class... Lengths>
nb::object to_array(const std::vector<T>& vector, Lengths... shape) {
  return make_array(vector.data(), vector.size() * sizeof(T),
                    std::is_same_v<Number, double> ? "float64" : "int32", nb::make_tuple(shape...));
}

}  // namespace nbtwin::python
