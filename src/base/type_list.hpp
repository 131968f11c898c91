// A list of types, for the potentials, their modifiers and the kernels that are built of them.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "base/vector.hpp"

namespace nbtwin {

template <class... Types>
struct TypeList {
  static constexpr int size = sizeof...(Types);

  template <int Index>
  using At = std::tuple_element_t<Index, std::tuple<Types...>>;

  template <class Type>
  static constexpr int index_of = [] {
    constexpr bool matches[] = {std::is_same_v<Type, Types>...};
    int index = 0;
    while (!matches[index]) ++index;
    return index;
  }();

  /// Returns `pick.template operator()<Type>()` for the type at `index`. For host code.
  template <int Index = 0, class Pick>
  static auto pick(int index, const Pick& pick_one) {
    if constexpr (Index + 1 < size) {
      if (index != Index) return pick<Index + 1>(index, pick_one);
    }
    return pick_one.template operator()<At<Index>>();
  }
};

}  // namespace nbtwin
