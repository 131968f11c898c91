// The public distributed engine, which gives each step to a `Domain` or to a `Gathering`.
#include "distributed/agreement.hpp"
#include "distributed/domain.hpp"
#include "distributed/gathering.hpp"
#include "distributed/refusals.hpp"
#include "plan/validation.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::mpi {

class Engine::Impl {
 public:
  Impl(MPI_Comm communicator, const Settings& given)
      : group(communicator), settings_(agree_on(group, given)) {
    settings_divide_ = group.size() > 1 && all_divide(undivided_feature(settings_));
    if (settings_divide_) {
      domain_ = std::make_unique<Domain>(group, settings_);
    } else {
      gathering_ = std::make_unique<Gathering>(group, settings_);
    }
    note_engine(settings_divide_);
  }

  void set_atoms(std::span<const std::int32_t> ids, const System& system) {
    require_mpi_on_this_thread();
    has_atoms_ = is_gathered_ = false;
    group.attempt([&] {
      refuse_undistributed(system);
      ids_.assign(ids.begin(), ids.end());
      system_ = system;
    });
    system_divides_ = all_divide(undivided_feature(system)) && settings_divide_;
    system_divides_ ? domain_->set_atoms(ids, system) : gather();
    has_atoms_ = true;
  }

  void compute(const Step& step) {
    require_mpi_on_this_thread();
    const char* feature = nullptr;
    group.attempt([&] {
      if (!has_atoms_) refuse("the engine has no atoms; call set_atoms first");
      refuse_undistributed(step.outputs);
      check_arrays(step, ids_.size());
      check_choice("terms", step.outputs.terms);
      if (!system_divides_) return;
      feature = undivided_feature(step.outputs);
      if (feature == nullptr) feature = undivided_feature(step.box, longest_cutoff(settings_));
    });
    const auto box = static_cast<std::int64_t>(verify::Checksum().add(step.box.vectors).value());
    const auto terms = static_cast<std::int64_t>(step.outputs.terms);
    std::array<std::int64_t, 5> any{feature != nullptr ? 1 : 0, box, ~box, terms, ~terms};
    group.agree(any);
    if (any[1] != ~any[2]) refuse("the ranks differ in their boxes");
    if (any[3] != ~any[4]) refuse("the ranks differ in the terms that they ask for");

    const bool divides = system_divides_ && any[0] == 0;
    if (divides) {
      domain_->compute(step);
    } else {
      if (!is_gathered_) gather();
      gathering_->compute(step);
    }
    note_engine(divides);
  }

  [[nodiscard]] Statistics statistics() const {
    Statistics now = domain_ ? domain_->statistics() : Statistics{};
    now.atoms = has_atoms_ ? std::ssize(ids_) : 0;
    if (!gathering_) return now;
    const EngineStatistics whole = gathering_->statistics();
    now.engine.searches += whole.searches;
    now.engine.prunes += whole.prunes;
    now.engine.listed_pairs += whole.listed_pairs;
    now.engine.device_bytes += whole.device_bytes;
    now.engine.steps += gathered_steps_;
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

  void gather() {
    if (!gathering_) gathering_ = std::make_unique<Gathering>(group, settings_);
    gathering_->set_atoms(ids_, system_);
    is_gathered_ = true;
  }

  void note_engine(bool divides) {
    info = divides ? domain_->info() : gathering_->info();
    chosen = divides ? domain_->settings() : gathering_->settings();
    if (!divides && has_atoms_) ++gathered_steps_;
  }

  Settings settings_;
  std::unique_ptr<Domain> domain_;
  std::unique_ptr<Gathering> gathering_;
  bool settings_divide_ = false, system_divides_ = false;

  // A step may be the first to need the atoms on rank 0.
  std::vector<std::int32_t> ids_;
  System system_;
  bool has_atoms_ = false, is_gathered_ = false;
  std::int64_t gathered_steps_ = 0;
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
