// A NonbondedForce in a Context: its two parts, its exceptions, and its terms that need no
// positions.
#pragma once

#include "part.hpp"
#include "standard/exception_term.hpp"
#include "standard/reading.hpp"

namespace nbtwin::openmm {

[[nodiscard]] LjPair lj_pair(double sigma, double epsilon);

/// The engine takes each exception as an exclusion. A platform's kernel adds the rest from these.
struct Exceptions {
  ExceptionRules<double> rules{};
  std::vector<Exclusion> atoms;
  std::vector<ExceptionPair<double>> pairs;
  std::size_t varying = 0;  ///< So many come first, and follow the global parameters.
  std::uint64_t version = 0, varying_version = 0;
};

class StandardForce {
 public:
  StandardForce(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                const Options& options);
  StandardForce(const StandardForce&) = delete;
  StandardForce& operator=(const StandardForce&) = delete;

  /// For `updateParametersInContext`.
  void update(const OpenMM::System& system, const OpenMM::NonbondedForce& force);
  /// It touches only the particles and exceptions that have offsets.
  void follow(const Globals& present);

  /// From now on, its particles' LJ is someone else's.
  void give_up_lj();

  [[nodiscard]] double constant_energy(unsigned groups, const Box& box) const;

  [[nodiscard]] const Method& method() const { return method_; }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Globals& globals() const { return globals_; }
  [[nodiscard]] const Part& coulomb() const { return coulomb_; }
  [[nodiscard]] const Part& lj() const { return lj_; }
  [[nodiscard]] const Exceptions& exceptions() const { return exceptions_; }

 private:
  void take_model();
  void set_charges(const std::vector<std::int32_t>& atoms);
  void set_lj(const Globals& globals);
  void set_exception_pairs(std::size_t count);
  void set_self_energy();
  [[nodiscard]] double own_c6(std::int32_t atom) const;

  Method method_;
  Model model_;
  Globals globals_;
  Exclusions exclusions_;
  Part coulomb_, lj_;
  bool has_lj_ = true;
  std::vector<std::int32_t> varying_charges_;
  Globals lj_globals_;  ///< Those that some particle's LJ follows.
  std::vector<std::size_t> exception_order_;
  Exceptions exceptions_;
  double self_energy_ = 0;
};

}  // namespace nbtwin::openmm
