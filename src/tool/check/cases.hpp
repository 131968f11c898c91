// The built-in systems of `nbtwin check`.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "tool/check/scene.hpp"

namespace nbtwin::regression {

/// A case's steps: a search, a step that keeps both lists, a prune, a second search, and a step
/// that keeps both lists in a smaller box.
inline constexpr int step_count = 5;

/// How the sites of a liquid fill their box.
enum class Filling {
  liquid,
  gas,         ///< Spread over a larger box.
  condensing,  ///< A gas that becomes a drop at the second search, and outgrows its list storage.
};

/// What stands for van der Waals's forces. The ions have no LJ where it is beside other potentials.
enum class Vdw { lj, buckingham, tables, lj_and_tables, all_three };

/// Rigid molecules on the sites of a lattice: water, ions, and chains with 1-4 pairs.
struct Recipe {
  std::array<int, 3> sites{7, 6, 6};
  bool triclinic = false;
  Filling filling = Filling::liquid;
  Vec3 gas_box{};
  bool virtual_sites = false;  ///< Water has a fourth site, which takes the oxygen's charge.
  bool zero_distance = false;  ///< Water has further atoms exactly on top of its own.
  bool far_partners = false;   ///< Exclusions and 1-4 pairs also join atoms anywhere in the box.
  int chain_types = 3;
  double net_charge = 0;
  int copies = 1;  ///< Along each lattice vector.
  int seed = 1;

  bool built_sites = false;       ///< With `virtual_sites`: the engine builds them, in every way.
  bool changing_charges = false;  ///< At every step; such a case also asks for atoms' values.
  bool perturbed = false;
  int groups = 0;
  bool no_box = false;
  Vdw vdw = Vdw::lj;
  bool fast_atom = false;  ///< A charge without LJ hops between the sites, which renews no list.
};

struct Case {
  std::string_view name;
  std::string_view summary;
  Recipe recipe;
  Settings settings;
  /// If given, fast mode's PME grid: one that exact mode cannot take, and as converged as its own.
  std::array<int, 3> fast_grid{};
  /// It also runs in a batch, beside a system of one atom and a replica that stands still.
  bool in_batch = false;
};

[[nodiscard]] const std::vector<Case>& all_cases();
/// Throws an input error if there is none.
[[nodiscard]] const Case& find_case(std::string_view name);

struct Configuration {
  std::vector<Vec3> positions;
  Box box;
  std::vector<double> charges;  ///< Empty unless they change.
};

/// A recipe's system and its steps. They have the same bits on every machine, and every coordinate
/// is a float, so no backend rounds its input.
struct Trajectory {
  explicit Trajectory(const Recipe& recipe);

  System system;
  std::array<Configuration, step_count> steps;
};

}  // namespace nbtwin::regression
