// Takes the steps of many systems together, each of which has a `Pipeline` of its own.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/batch_executor.hpp"
#include "step/pipeline.hpp"

namespace nbtwin {

/// In its calls, a `Step` has the buffers of all systems, and each pipeline has its box.
class BatchPipeline {
 public:
  /// The pipelines' executors were loaded together, and must outlive it.
  BatchPipeline(Processor& processor, std::vector<Pipeline*> pipelines,
                const std::vector<SystemPlace>& places, const TotalsShape& shape);

  /// A captured graph reads `device_boxes` at each replay, up to `most_stretch` from the present.
  void compute(const Step& step, const std::optional<Boxes>& device_boxes, double most_stretch);

  /// Part of a step, as in `Pipeline::run`. It throws the faults after `reduce`.
  void run(const Step& step, Stages stages);

  // These take the boxes as `upright` gives them.
  [[nodiscard]] std::vector<Extent> measure_extents(const Step& step,
                                                    const std::vector<UprightBox>& boxes);
  void construct_sites(const Step& step, const std::vector<UprightBox>& boxes,
                       const std::optional<Boxes>& device_boxes);

  void set_charges(const Charges& charges, Stream stream);

  /// As `Executor::take_faults`.
  void take_faults(Stream stream, bool wait, SystemErrors& errors);

  /// Beside those of the pipelines.
  [[nodiscard]] std::size_t device_bytes() const;

 private:
  [[nodiscard]] Step admitted(const Step& step);
  void run_beside(Purpose purpose, const StepBuffers& buffers, const std::vector<UprightBox>& boxes,
                  const std::optional<Boxes>& device_boxes, Stream stream);
  void locate_errors(const std::function<void()>& work) const {
    pipelines_.front()->locate_errors(std::nullopt, work);
  }

  std::vector<Pipeline*> pipelines_;
  std::unique_ptr<BatchExecutor> executor_;
  std::optional<Staging> staging_;  ///< On a GPU.
  std::vector<const OperationList*> lists_;
  std::vector<StepState> states_;
};

}  // namespace nbtwin
