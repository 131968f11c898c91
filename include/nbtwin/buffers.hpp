// The arrays that a step reads, and the outputs that it writes.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin {

enum class Memory { host, device };
enum class Precision { float32, float64 };

/// A view of the caller's array of 3-vectors, one for each atom, in the caller's order.
template <class Void>
struct Vectors {
  template <class T>
  using Like = std::conditional_t<std::is_const_v<Void>, const T, T>;

  Void* data = nullptr;
  std::size_t count = 0;  ///< Of atoms.
  Precision precision = Precision::float32;
  Memory memory = Memory::host;
  int stride = 3;  ///< Numbers from one atom to the next: 4 for an array of float4.

  Vectors() = default;
  Vectors(Like<float>* xyz, std::size_t atoms, Memory where = Memory::host, int step = 3)
      : data(xyz), count(atoms), memory(where), stride(step) {}
  Vectors(Like<double>* xyz, std::size_t atoms, Memory where = Memory::host, int step = 3)
      : data(xyz), count(atoms), precision(Precision::float64), memory(where), stride(step) {}
  Vectors(Like<std::vector<Vec3>>& xyz)  // NOLINT(google-explicit-constructor): a view
      : data(xyz.data()), count(xyz.size()), precision(Precision::float64) {}
  bool operator==(const Vectors&) const = default;
};

using Positions = Vectors<const void>;
using Forces = Vectors<void>;
using WritablePositions = Vectors<void>;

/// A view of the caller's boxes, as nine numbers each: one for each system, or one for all.
struct Boxes {
  const void* data;
  std::size_t count;
  Precision precision = Precision::float64;
  Memory memory = Memory::host;

  Boxes(const float* rows, std::size_t boxes, Memory where = Memory::host)
      : data(rows), count(boxes), precision(Precision::float32), memory(where) {}
  Boxes(const double* rows, std::size_t boxes, Memory where = Memory::host)
      : data(rows), count(boxes), memory(where) {}
  /// A template, so that a box in braces is still a `Box`.
  template <std::same_as<std::vector<Box>> Vector>
  Boxes(const Vector& boxes)  // NOLINT(google-explicit-constructor): a view
      : data(boxes.data()), count(boxes.size()) {}
  bool operator==(const Boxes&) const = default;
};

/// -1/2 sum r (x) f. The pressure tensor is 2 (kinetic energy - virial) / volume.
using Virial = std::array<Vec3, 3>;

/// A view of the caller's array of one `Value` for each atom, in the caller's order.
template <class Void, class Value = double>
struct Scalars {
  template <class T>
  using Like = std::conditional_t<std::is_const_v<Void>, const T, T>;

  Void* data = nullptr;
  std::size_t count = 0;
  Precision precision = Precision::float32;
  Memory memory = Memory::host;

  Scalars() = default;
  Scalars(Like<float>* values, std::size_t atoms, Memory where = Memory::host)
      : data(values), count(atoms), memory(where) {}
  Scalars(Like<double>* values, std::size_t atoms, Memory where = Memory::host)
      : data(values), count(atoms), precision(Precision::float64), memory(where) {}
  Scalars(Like<std::vector<Value>>& values)  // NOLINT(google-explicit-constructor): a view
      : data(values.data()), count(values.size()), precision(Precision::float64) {}
  bool operator==(const Scalars&) const = default;
};

using Charges = Scalars<const void>;
using AtomValues = Scalars<void>;
using AtomVirials = Scalars<void, Virial>;  ///< Nine numbers for each atom.

/// Energy terms, split as GROMACS splits them.
struct Energies {
  double lj_short = 0;  ///< LJ, Buckingham and the tables.
  double lj_14 = 0;
  double dispersion_correction = 0;
  double coulomb_short = 0;       ///< Pairs, and the exclusion and self terms.
  double coulomb_reciprocal = 0;  ///< The mesh, the background of a net charge, and the dipole.
  double coulomb_14 = 0;
  double lj_reciprocal = 0;

  [[nodiscard]] double total() const;
};

struct EnergyTerm {
  using Member = double Energies::*;
  const char* name;
  Member member;
};

/// The members of `Energies`, in their order. Whatever handles every term goes through this list.
inline constexpr std::array<EnergyTerm, 7> energy_terms{{
    {"lj_short", &Energies::lj_short},
    {"lj_14", &Energies::lj_14},
    {"dispersion_correction", &Energies::dispersion_correction},
    {"coulomb_short", &Energies::coulomb_short},
    {"coulomb_reciprocal", &Energies::coulomb_reciprocal},
    {"coulomb_14", &Energies::coulomb_14},
    {"lj_reciprocal", &Energies::lj_reciprocal},
}};
static_assert(sizeof(Energies) == energy_terms.size() * sizeof(double));

inline double Energies::total() const {
  double sum = 0;
  for (const EnergyTerm& term : energy_terms) sum += this->*term.member;
  return sum;
}

/// What acts between two groups of atoms, or within one, without the mesh.
struct GroupEnergies {
  double lj_short = 0;
  double lj_14 = 0;
  double coulomb_short = 0;
  double coulomb_14 = 0;
};

/// What a step computes. The two parts add up to `all`, in every output.
enum class Terms {
  all,
  short_range,  ///< All but the reciprocal terms of `Energies`.
  mesh,         ///< Those terms.
};

/// Where a step's results go. Each is overwritten; what is left empty is not computed. In a batch,
/// each array and each plain pointer has the values of one system after the other.
struct Outputs {
  Forces forces;
  Energies* energies = nullptr;
  Virial* virial = nullptr;
  Memory totals_memory = Memory::host;  ///< Where the plain pointers here point.
  bool add_forces = false;              ///< Add to what `forces` holds.
  Terms terms = Terms::all;

  // These three are not defined for a perturbed system.
  AtomValues potentials;     ///< The energy's derivative by each atom's charge, in kJ/mol/e.
  Vectors<void> fields;      ///< The electrostatic force on a unit charge, in kJ/mol/nm/e.
  AtomValues atom_energies;  ///< Each pair's energy is halved. They add up to the total.

  /// Symmetric; groups g and h are at [g * group_count + h]. Those with g <= h add up to the terms.
  GroupEnergies* group_energies = nullptr;
  Lambdas* dv_dlambda = nullptr;
  /// For each of `FreeEnergySettings::other_states`, its energy less this state's.
  double* other_energies = nullptr;
  /// Each pair's virial is halved, and the mesh's is included. They add up to `virial`. Like the
  /// other values for each atom, they are not defined for a perturbed system.
  AtomVirials atom_virials{};
  /// Doubles from one system's `energies` to the next's. Those between them are left alone.
  std::size_t energy_stride = energy_terms.size();
  bool operator==(const Outputs&) const = default;
};

/// A `cudaStream_t`; by default CUDA's default stream. The CPU backends ignore it.
struct Stream {
  void* handle = nullptr;
};

}  // namespace nbtwin
