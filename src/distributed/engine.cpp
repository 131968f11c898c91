// The public distributed engine, which gives each step to a `Domain` or to a `Gathering`.
#include "distributed/agreement.hpp"
#include "distributed/domain.hpp"
#include "distributed/gathering.hpp"
#include "distributed/refusals.hpp"
#include "distributed/tuner.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::mpi {

class Engine::Impl {
 public:
  Impl(MPI_Comm communicator, const Settings& given)
      : group(communicator), given_(agree_on(group, given)) {
    settings_divide_ = group.size() > 1 && all_divide(undivided_feature(given_));
    if (settings_divide_ && given_.tune) tuner_ = std::make_unique<Tuner>(group, given_);
    start(tuner_ ? with_choice(given_.coulomb) : given_);
    note_engine(domain_ != nullptr);
  }

  void set_atoms(std::span<const std::int32_t> ids, const System& system) {
    require_mpi_on_this_thread();
    has_atoms_ = false;
    group.together([&] {
      refuse_undistributed(system);
      ids_.assign(ids.begin(), ids.end());
      system_ = system;
    });
    hand_out_atoms();
    if (tuner_) tuner_->note_charges(system.charges);
  }

  void compute(const Step& step) {
    require_mpi_on_this_thread();
    const bool outputs_divide = check(step);
    std::optional<Tuner::Choice> choice;
    if (tuner_) {
      // Only a single engine knows how far atoms reach along an open direction.
      if (checked_upright(step.box).open == 0) choice = tuner_->prepare(step, ids_, system_);
      if (const Settings wanted = choice ? with_choice(choice->coulomb) : given_;
          wanted != settings_) {
        has_atoms_ = false;
        start(wanted);
        hand_out_atoms();
      }
    }
    const bool divides =
        domain_ && outputs_divide && undivided_feature(step.box, settings_) == nullptr;
    if (divides) {
      domain_->compute(step);
    } else {
      if (!is_gathered_) gather();
      gathering_->compute(step);
    }
    ++earlier_.steps;
    note_engine(divides);
    if (choice) info.force_error = choice->force_error;
  }

  [[nodiscard]] Statistics statistics() const {
    Statistics now = domain_ ? domain_->statistics() : Statistics{};
    const EngineStatistics whole = gathering_ ? gathering_->statistics() : EngineStatistics{};
    now.atoms = has_atoms_ ? std::ssize(ids_) : 0;
    now.engine.steps = earlier_.steps;
    now.engine.searches += whole.searches + earlier_.searches;
    now.engine.prunes += whole.prunes + earlier_.prunes;
    now.engine.listed_pairs += whole.listed_pairs;
    now.engine.device_bytes += whole.device_bytes;
    return now;
  }

  Group group;
  EngineInfo info;
  Settings chosen;

 private:
  /// Collective.
  bool all_divide(const char* own_obstacle) {
    std::array<std::int64_t, 1> any{own_obstacle != nullptr ? 1 : 0};
    group.agree(any);
    return any[0] == 0;
  }

  [[nodiscard]] Settings with_choice(const CoulombSettings& coulomb) const {
    Settings settings = given_;
    settings.coulomb = coulomb;
    settings.tune = false;
    settings.force_error = 0;
    return settings;
  }

  void start(const Settings& settings) {
    group.together([&] { earlier_ = statistics().engine; });
    domain_.reset();
    gathering_.reset();
    settings_ = settings;
    if (settings_divide_ && !settings.tune) {
      domain_ = std::make_unique<Domain>(group, settings);
    } else {
      gathering_ = std::make_unique<Gathering>(group, settings);
    }
  }

  void hand_out_atoms() {
    is_gathered_ = false;
    domain_ ? domain_->set_atoms(ids_, system_) : gather();
    has_atoms_ = true;
  }

  void gather() {
    if (!gathering_) gathering_ = std::make_unique<Gathering>(group, settings_);
    gathering_->set_atoms(ids_, system_);
    is_gathered_ = true;
  }

  /// Collective. Returns whether a `Domain` has the outputs that the ranks ask for.
  bool check(const Step& step) {
    group.attempt([&] {
      if (!has_atoms_) refuse("the engine has no atoms; call set_atoms first");
      refuse_undistributed(step.outputs);
      check_arrays(step, ids_.size());
      check_choice("terms", step.outputs.terms);
    });
    const auto box = static_cast<std::int64_t>(verify::Checksum().add(step.box.vectors).value());
    const auto terms = static_cast<std::int64_t>(step.outputs.terms);
    std::array<std::int64_t, 5> any{undivided_feature(step.outputs) != nullptr ? 1 : 0, box, ~box,
                                    terms, ~terms};
    group.agree(any);
    if (any[1] != ~any[2]) refuse("the ranks differ in their boxes");
    if (any[3] != ~any[4]) refuse("the ranks differ in the terms that they ask for");
    return any[0] == 0;
  }

  void note_engine(bool divides) {
    info = divides ? domain_->info() : gathering_->info();
    chosen = divides ? domain_->settings() : gathering_->settings();
  }

  Settings given_;
  Settings settings_;  ///< Of the two below: those given, with the tuner's choice.
  std::unique_ptr<Domain> domain_;
  std::unique_ptr<Gathering> gathering_;
  std::unique_ptr<Tuner> tuner_;
  bool settings_divide_ = false;

  // Any step may be the first to need the atoms on rank 0.
  std::vector<std::int32_t> ids_;
  System system_;
  bool has_atoms_ = false, is_gathered_ = false;
  EngineStatistics earlier_;  ///< All steps, and the searches and prunes before the last `start`.
};

Engine::Engine(MPI_Comm communicator, const Settings& settings)
    : impl_(std::make_unique<Impl>(communicator, settings)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::set_atoms(std::span<const std::int32_t> ids, const System& system) {
  impl_->set_atoms(ids, system);
}

void Engine::compute(Positions positions, const Box& box, const Outputs& outputs, Stream stream) {
  impl_->compute({positions, box, outputs, stream});
}

void Engine::together(const std::function<void()>& work) {
  require_mpi_on_this_thread();
  impl_->group.together(work);
}
void Engine::together(MPI_Comm communicator, const std::function<void()>& work) {
  Group(communicator).together(work);
}

const EngineInfo& Engine::info() const { return impl_->info; }
const Settings& Engine::settings() const { return impl_->chosen; }
Statistics Engine::statistics() const { return impl_->statistics(); }

}  // namespace nbtwin::mpi
