// Every potential's view of a system's pairs of types, on the host.
#pragma once

#include <tuple>

#include "physics/vdw.hpp"

namespace nbtwin {

template <class List>
class TypePairsOf;

template <class... Each>
class TypePairsOf<TypeList<Each...>> {
 public:
  /// The system must outlive it.
  TypePairsOf(const System& system, const LjSettings& lj)
      : truncation_(lj), each_(typename Each::Pairs(system, truncation_)...) {}
  TypePairsOf(const TypePairsOf&) = delete;
  TypePairsOf& operator=(const TypePairsOf&) = delete;

  static void check(const System& system, const Settings& settings) {
    (Each::check(system, settings), ...);
  }

  [[nodiscard]] const Truncation& truncation() const { return truncation_; }
  template <class Potential>
  [[nodiscard]] const typename Potential::Pairs& of() const {
    return std::get<typename Potential::Pairs>(each_);
  }

  /// Those that act between two types.
  [[nodiscard]] PotentialSet acting(int s, int t) const {
    return ((of<Each>().acts(s, t) ? set_of<Each> : 0) | ...);
  }
  /// Into the planes of `set`, which must hold zeros.
  void write(PotentialSet set, int s, int t, Coefficients<float>* to) {
    ((of<Each>().acts(s, t) ? std::get<typename Each::Pairs>(each_).write(
                                  s, t, to + planes_of<Potentials::index_of<Each>>(set))
                            : void()),
     ...);
  }
  [[nodiscard]] Radial strength(int s, int t) const {
    return ((of<Each>().acts(s, t) ? of<Each>().strength(s, t) : Radial{}) + ...);
  }
  [[nodiscard]] Tail tail(int s, int t) const {
    return ((of<Each>().acts(s, t) ? of<Each>().tail(s, t) : Tail{}) + ...);
  }
  /// For when all coefficients have been written.
  [[nodiscard]] ParametersOf<Potentials> parameters() const { return {of<Each>().parameters()...}; }

 private:
  Truncation truncation_;
  std::tuple<typename Each::Pairs...> each_;
};

using TypePairs = TypePairsOf<Potentials>;

}  // namespace nbtwin
