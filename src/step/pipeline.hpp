// Takes steps on an executor: it stages the buffers, picks the list of operations, fills in their
// arguments, and turns faults into errors.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "plan/open_space.hpp"
#include "step/staging.hpp"

namespace nbtwin {

inline constexpr std::string_view grid_overflow_text =
    "one point of the PME grid holds more charge than it can count: many charges of one sign "
    "overlap, or the grid is far too coarse";

/// The backend for CUDA and for its CPU twin: all that does not depend on the processor.
class Pipeline final : public Backend {
 public:
  Pipeline(Processor& processor, std::shared_ptr<const Plan> plan);

  void compute(const Step& step) override { run(step, Stages{}); }
  void synchronize(Stream stream) override;
  [[nodiscard]] std::vector<StageTime> time_stages(const Step& step, int repeats) override;
  [[nodiscard]] EngineStatistics statistics() override;
  [[nodiscard]] std::vector<ListedPair> listed_pairs() override;

  /// Part of a step. The parts must follow each other from `load` to `reduce`.
  void run(const Step& step, Stages stages);
  /// As `Executor::replan`.
  void replan(std::shared_ptr<const Plan> plan, Stream stream);
  /// Makes the next step search afresh.
  void forget_lists();
  /// Whether the stage has work in the step under way, whose `load` has decided on `renewal`.
  [[nodiscard]] bool has_work(Stage stage, Renewal renewal) const;

  /// For checked arguments. Positions must be in the processor's memory.
  void set_charges(const Charges& charges, Stream stream);
  void construct_sites(const WritablePositions& positions, const Box& box, Stream stream);
  void set_lambdas(const Lambdas& lambdas) { lambdas_ = lambdas; }
  [[nodiscard]] const Lambdas& lambdas() const { return lambdas_; }

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }
  [[nodiscard]] Executor& executor() { return *executor_; }
  [[nodiscard]] bool is_device() const { return staging_.has_value(); }
  /// Of the step under way, or the last one.
  [[nodiscard]] const Request& request() const { return under_way_->request; }
  [[nodiscard]] int channels() const;

 private:
  const OperationList& operations_for(const Request& request);
  /// For a step whose buffers are in the processor's memory. With `begins`, it has not yet started.
  [[nodiscard]] StepData data_for(const Step& step, bool begins);
  void find_open_space(const StepData& data, Stream stream);
  void execute(const Step& step, Stages stages);
  /// For messages: the step, the stage and its kernels if it is known, and the device.
  [[nodiscard]] std::string place(std::optional<Stage> stage) const;
  void run_alone(const Step& step, Stage stage);
  /// Gives a device error from `work` its place.
  template <class Work>
  void locate_errors(std::optional<Stage> stage, const Work& work) const;
  void throw_faults(Stream stream, bool wait);

  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Executor> executor_;
  std::optional<Staging> staging_;  ///< On a GPU.
  std::string device_;
  Lambdas lambdas_;
  std::deque<OperationList> lists_;  ///< One for each request so far.
  const OperationList* under_way_ = nullptr;
  OpenSpace open_space_;
  std::int64_t steps_ = 0;  ///< The host does not see replays of a caller's graph.
  Box box_;
  Terms terms_ = Terms::all;
  Geometry geometry_{};
};

}  // namespace nbtwin
