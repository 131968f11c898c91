// What the kernels for OpenMM's platforms have in common.
#pragma once

#include <openmm/internal/ContextImpl.h>
#include <openmm/kernels.h>

#include <memory>

#include "model.hpp"

namespace nbtwin::openmm {

struct Request {
  bool forces, energy, direct, reciprocal;
};

struct Report {
  EngineInfo info;
  Settings settings;
  EngineStatistics statistics;
};

/// Stands where a platform's own kernel for a NonbondedForce would. A subclass knows where that
/// platform keeps positions and forces, and adds the exceptions' terms.
class Kernel : public OpenMM::CalcNonbondedForceKernel {
 public:
  struct Setup {
    OpenMM::ContextImpl& context;
    Options options;
    const OpenMM::CustomNonbondedForce* lj;  ///< Null, or the force whose LJ is computed here too.
  };

  explicit Kernel(const Setup& setup);

  void initialize(const OpenMM::System& system, const OpenMM::NonbondedForce& force) override;
  double execute(OpenMM::ContextImpl& context, bool forces, bool energy, bool direct,
                 bool reciprocal) final;
  void copyParametersToContext(OpenMM::ContextImpl& context, const OpenMM::NonbondedForce& force,
                               int /*first_particle*/, int /*last_particle*/,
                               int /*first_exception*/, int /*last_exception*/) final;
  void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const final;
  void getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const final;

  void update_table();
  [[nodiscard]] virtual Report report() const;

 protected:
  virtual void choose_backend(Settings& settings) const = 0;
  /// Called with the exceptions' terms whenever they have changed.
  virtual void set_exceptions(const ExceptionRules<double>& rules,
                              std::vector<ExceptionPair<double>> pairs) = 0;
  virtual double evaluate(const Request& request) = 0;
  /// Takes a changed model into use.
  virtual void adopt(Model model);

  /// Follows the global parameters, and runs the engine. Returns the energy if that is requested,
  /// without the exceptions' terms.
  double run(const Request& request, Positions positions, const Forces& forces, Stream stream);
  void release_engine() { engine_.reset(); }

  [[nodiscard]] OpenMM::ContextImpl& context() const { return setup_.context; }
  [[nodiscard]] const Method& method() const { return method_; }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] Box box() const;

 private:
  /// The force's own settings, and the sum of the squared charges that the tuner has seen.
  struct Tuned {
    CoulombSettings given;
    double squared_charge;
  };

  [[nodiscard]] Method given_method() const;
  [[nodiscard]] double time_step() const;
  void follow_time_step();
  void follow_globals(Stream stream);
  void change_system(System system, Stream stream);
  void tune(Positions positions, Stream stream);
  void start_engine(const System& system);
  void take_terms();
  [[nodiscard]] double energy_of(Positions positions, Outputs outputs, Stream stream);

  Setup setup_;
  Method method_;
  Model model_;
  Globals globals_;
  bool is_stale_ = true;
  std::int64_t steps_ = 0;
  std::optional<std::int64_t> changed_at_;
  std::optional<Tuned> tuned_;
  System system_;
  double self_energy_ = 0;
  std::unique_ptr<Engine> engine_;
};

[[nodiscard]] Kernel* make_host_kernel(const Kernel::Setup& setup);

}  // namespace nbtwin::openmm

/// In a module of its own, which loads only where OpenMM has loaded its CUDA platform.
extern "C" NBTWIN_API nbtwin::openmm::Kernel* nbtwin_openmm_cuda_kernel(
    const nbtwin::openmm::Kernel::Setup& setup);
