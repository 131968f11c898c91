// Computes all the forces that nbtwin has taken in one Context, in one go.
#pragma once

#include "platform.hpp"

namespace nbtwin::openmm {

/// It gives Python a warning.
using Warn = void (*)(const char* message);

class Evaluator {
 public:
  Evaluator(OpenMM::ContextImpl& context, const std::vector<Candidate>& candidates, Warn warn);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  double evaluate(Request request);
  /// For `updateParametersInContext`.
  void update(const OpenMM::Force& force);

  [[nodiscard]] const Verdict& verdict(const OpenMM::Force& force) const {
    return forces_.verdicts.at(&force);
  }
  [[nodiscard]] const Method& method_of(const OpenMM::Force& force) const;
  [[nodiscard]] std::vector<EngineDescription> describe() const;

 private:
  [[nodiscard]] Box box() const;
  [[nodiscard]] double time_step() const;
  [[nodiscard]] double add_long_range(CustomForce& force, const Request& request, const Box& box);
  void warn_of_trouble(Takeover::Taken<CustomForce>& force) const;

  OpenMM::ContextImpl& context_;
  Warn warn_;
  std::unique_ptr<Platform> platform_;
  Takeover forces_;
  std::unique_ptr<Engines> engines_;
  bool on_gpu_ = false;
  double periodic_cutoff_ = 0;  ///< The longest.
};

}  // namespace nbtwin::openmm
