// The expression of a CustomNonbondedForce, as OpenMM's own Lepton parses and evaluates it.
#pragma once

#include <lepton/CompiledExpression.h>
#include <lepton/CustomFunction.h>
#include <lepton/ParsedExpression.h>
#include <openmm/CustomNonbondedForce.h>

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "common.hpp"

namespace nbtwin::openmm {

/// Says why nbtwin cannot keep a force's meaning, or would be slower at it.
class Unfit : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

using forms::Potential;
using forms::Values;

/// What is known of an expression for some particles, at any distance and any global parameters.
struct Known {
  std::optional<double> value;
  bool follows_globals = false;
};

class Formula {
 public:
  explicit Formula(const OpenMM::CustomNonbondedForce& force);
  /// The same with the force's present tabulated functions.
  Formula(const Formula& old, const OpenMM::CustomNonbondedForce& force);

  /// With `cutoff` and `switch_from`, of which the second is `cutoff` where there is no switch.
  [[nodiscard]] Lepton::ParsedExpression switched_energy(double cutoff, double switch_from) const;
  [[nodiscard]] const Lepton::ParsedExpression& energy() const { return energy_; }

  /// A particle's *values* are its parameters, and then its computed values.
  [[nodiscard]] const std::vector<std::string>& value_names() const { return value_names_; }
  [[nodiscard]] std::size_t parameter_count() const {
    return value_names_.size() - computed_.size();
  }
  [[nodiscard]] bool uses_parameter(std::size_t index) const { return is_used_[index]; }
  [[nodiscard]] bool has_computed_values() const { return !computed_.empty(); }
  [[nodiscard]] Values values_of(const Values& parameters, const Globals& globals) const;

  /// Those that it uses, with their defaults.
  [[nodiscard]] const Globals& globals() const { return globals_; }
  [[nodiscard]] std::vector<Known> known_values(const Values& parameters) const;
  [[nodiscard]] bool follows_globals(const std::vector<Known>& one,
                                     const std::vector<Known>& other) const;

  struct Function {
    std::string name;
    std::shared_ptr<const OpenMM::TabulatedFunction> table;
  };
  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }
  [[nodiscard]] bool has_functions_of(const OpenMM::CustomNonbondedForce& force) const;

 private:
  void parse(const OpenMM::CustomNonbondedForce& force);

  std::string text_;
  std::vector<std::string> computed_texts_, value_names_;
  Globals globals_;
  std::vector<Function> functions_;
  Lepton::ParsedExpression energy_;
  std::vector<Lepton::ParsedExpression> computed_;
  std::vector<bool> is_used_;
};

/// An expression of a formula's variables, as machine code. It serves one thread.
class PairFunction {
 public:
  PairFunction(const Formula& formula, const Lepton::ParsedExpression& expression);

  void set_globals(const Globals& globals);
  void set_pair(std::span<const double> one, std::span<const double> other);
  [[nodiscard]] double operator()(double r) const {
    compiled_->variables[0] = r;
    return compiled_->expression->evaluate();
  }

 private:
  struct Compiled {
    Values variables;  ///< r, both particles' values, and the global parameters.
    /// OpenMM's library has members in this class that its installed header does not show.
    alignas(
        std::max_align_t) std::array<std::byte, sizeof(Lepton::CompiledExpression) + 1024> room{};
    Lepton::CompiledExpression* expression = nullptr;

    ~Compiled();
  };
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace nbtwin::openmm
