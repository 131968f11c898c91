#pragma once

#include <memory>
#include <vector>

#include "engine/mirror.hpp"
#include "extras/jobs.hpp"
#include "extras/open_space.hpp"
#include "extras/tables.hpp"

namespace nbtwin::extras {

/// Makes a step of an executor's stages and of jobs around them, for all that the fast kernels do
/// not know: changing charges, no box, sites, LJ-PME, perturbation, dipole terms, and the outputs
/// for each atom and group. A step that has none of these never comes here.
class Extras {
 public:
  Extras(const Plan& plan, Executor& executor);

  [[nodiscard]] static bool takes(const Plan& plan, const Step& step);
  /// Whether the `extras` stage has work.
  [[nodiscard]] static bool has_stage(const Plan& plan, const Step& step);

  /// As `Executor::replan`. The plan must outlive its use.
  void replan(const Plan& plan);
  /// As `Executor::run`.
  void run(const Step& given, Stages stages, const Lambdas& lambdas);
  void set_charges(Charges charges, Stream stream);
  /// In the processor's memory.
  void construct_sites(const WritablePositions& positions, const Box& box, Stream stream);

  /// What the last `extras` stage has left beside the forces. The totals are `Total`s, then other
  /// states, then pairs of groups.
  [[nodiscard]] std::vector<double> totals();
  [[nodiscard]] std::vector<AtomResult> atom_results();

 private:
  /// On a GPU, where neighbouring items take turns.
  static constexpr int gpu_copies = 16;

  template <class Job>
  void launch(const Job& job, std::size_t items) {
    if (items > 0) workshop_.run({job}, static_cast<int>(items), step_.stream);
  }
  /// Zeroed, and only if `array` is still null.
  template <class T>
  void provide(T*& array, std::size_t count) {
    if (array != nullptr) return;
    array = static_cast<T*>(
        owned_.emplace_back(workshop_.allocate(count * sizeof(T), step_.stream)).get());
  }
  template <class T>
  const T* placed(const std::vector<T>& values) {
    if (values.empty()) return nullptr;
    T* copy = nullptr;
    provide(copy, values.size());
    workshop_.transfer(copy, values.data(), values.size() * sizeof(T), step_.stream);
    return copy;
  }
  void provide(WideSums& sums, int count);
  template <int N>
  void provide(SlotSums<N>& sums);
  void set_up(Stream stream);

  // Before the stages.
  void begin();
  void find_open_space();
  void sum_moments();
  /// `faulted` is as in `ConstructSites`.
  void construct_sites(const WritablePositions& positions, const Box& box,
                       const Workspace& faulted);
  [[nodiscard]] Step inner_step() const;

  // The `extras` stage.
  void work();
  void work_on_pairs();
  void work_on_meshes();
  void run_mesh(int state, bool dispersion, MeshShare share);
  [[nodiscard]] static std::vector<DispersionWave<Float4>> tabulate_dispersion_waves();

  // After the stages.
  void finish();
  void spread_sites();
  void deliver_totals();

  [[nodiscard]] int total_count_for(bool with_groups) const;
  [[nodiscard]] MomentFactors moment_factors() const;
  [[nodiscard]] bool has_sites() const { return !tables_.sites.sites.empty(); }
  [[nodiscard]] bool needs_moments() const;
  [[nodiscard]] bool reads_lists() const;
  [[nodiscard]] int moment_states() const {
    return topology_.has_perturbed_atoms ? state_count : 1;
  }

  const Plan* plan_;
  const Topology& topology_;
  const Tables& tables_;
  Executor& executor_;
  Workshop& workshop_;
  Memory home_;
  std::size_t atoms_;
  Mirror mirror_;
  std::vector<std::shared_ptr<void>> owned_;
  bool is_set_up_ = false;

  // Of the step under way.
  Step step_;  ///< With the caller's outputs, and the positions and box that the stages take.
  Box given_box_;
  Lambdas lambdas_;
  Frame frame_{};
  Common c_{};
  OpenSpace open_space_;
  bool is_whole_ = false;
  bool stage_has_run_ = false;

  // In the processor's memory, from when they are first needed.
  SiteView sites_{};
  const NamedPair* pairs_ = nullptr;
  const Lambdas* other_states_ = nullptr;
  const DispersionWave<Float4>* dispersion_waves_ = nullptr;
  double* charges_ = nullptr;
  std::int32_t* gain_bits_seen_ = nullptr;
  Double3* positions_ = nullptr;
  Double3* direct_forces_ = nullptr;
  Double3* site_shares_ = nullptr;
  Extent* extent_ = nullptr;
  std::int64_t* idle_in_ = nullptr;
  Float4* to_spread_ = nullptr;
  Float4* to_gather_ = nullptr;
  double* mesh_tally_ = nullptr;
  WideSums moment_sums_{}, site_sums_{};
  Moments* moments_ = nullptr;
  double* site_r_times_f_ = nullptr;
  double* totals_ = nullptr;
  AtomResult* atom_results_ = nullptr;
};

}  // namespace nbtwin::extras
