// A CustomNonbondedForce in a Context: the engine's part of it, its solute particles, and its
// long-range correction. See division.hpp.
#pragma once

#include <openmm/System.h>

#include "custom/division.hpp"
#include "part.hpp"

namespace nbtwin::openmm {

/// The particles whose pairs a platform's kernel takes from the expression. A pair of two of them
/// belongs to the first.
struct Solute {
  std::vector<std::int32_t> atoms;
  std::vector<std::int32_t> rank;  ///< For each atom, its place in `atoms`, or else their number.
  std::vector<std::int32_t> partner_start, partner;  ///< Those excluded from each, ascending.
};

class CustomForce {
 public:
  /// Throws `Unfit`.
  CustomForce(const OpenMM::System& system, const OpenMM::CustomNonbondedForce& force,
              const Options& options, bool allows_solute = true);
  CustomForce(const CustomForce&) = delete;
  CustomForce& operator=(const CustomForce&) = delete;

  /// For `updateParametersInContext`.
  void update(const OpenMM::CustomNonbondedForce& force);
  void follow(const Globals& present, bool on_gpu);

  /// The correction times the volume, and then its `derivatives`. Empty if the force has none.
  [[nodiscard]] const Values& long_range();
  /// How it is computed, for the user.
  [[nodiscard]] std::string description() const;
  /// Returns and forgets why a change has made every particle a solute one, which is slow.
  [[nodiscard]] std::string take_trouble() { return std::exchange(trouble_, {}); }

  [[nodiscard]] const Part& part() const { return part_; }
  [[nodiscard]] const Solute& solute() const { return solute_; }
  [[nodiscard]] const Formula& formula() const { return *formula_; }
  /// With the switch. Index 0 is the energy, and the `derivatives` follow.
  [[nodiscard]] Lepton::ParsedExpression expression(std::size_t index) const;
  [[nodiscard]] const std::vector<std::string>& derivatives() const { return derivatives_; }
  [[nodiscard]] const Kinds& kinds() const { return kinds_; }
  [[nodiscard]] const std::vector<Values>& values() const { return values_; }
  [[nodiscard]] const Globals& globals() const { return globals_; }
  [[nodiscard]] double cutoff() const { return cutoff_; }

  /// Each counts the changes of some of the above.
  struct Versions {
    std::uint64_t formula = 1;
    std::uint64_t particles = 1;  ///< `kinds` and `solute`.
    std::uint64_t values = 1;
    std::uint64_t globals = 1;
  };
  [[nodiscard]] const Versions& versions() const { return versions_; }

 private:
  [[nodiscard]] PairPotential potential(PairFunction& energy) const;
  void compile();
  void compute_values();
  void adopt(Division division);
  void divide_again();
  void set_solute(const std::vector<bool>& is_solute);
  void set_resting(bool rests);
  [[nodiscard]] Values compute_long_range();

  std::unique_ptr<const Formula> formula_;
  Kinds kinds_;
  Globals globals_;
  double cutoff_, switch_from_;
  bool corrects_long_range_;
  std::vector<std::string> derivatives_;
  Exclusions exclusions_;
  DivisionRules rules_;
  /// Without and with the switch; indexed as `expression`.
  std::vector<PairFunction> bare_, switched_;
  std::vector<Values> values_;
  Part part_;
  Solute solute_;
  bool part_follows_globals_ = false;
  Globals divided_at_;
  std::vector<bool> is_solute_;  ///< By that division.
  int unchanged_for_ = 0;        ///< So many evaluations have had the present global parameters.
  std::map<Globals, Values> long_range_;
  std::string trouble_;
  Versions versions_;
};

}  // namespace nbtwin::openmm
