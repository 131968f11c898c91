#include "step/batch_pipeline.hpp"

namespace nbtwin {

BatchPipeline::BatchPipeline(Processor& processor, std::vector<Pipeline*> pipelines,
                             const std::vector<SystemPlace>& places, const TotalsShape& shape)
    : pipelines_(std::move(pipelines)), lists_(places.size()), states_(places.size()) {
  std::vector<BatchMember> members;
  members.reserve(places.size());
  for (const SystemPlace& place : places) {
    Pipeline& pipeline = *pipelines_[place.index];
    members.push_back({&pipeline.executor(), &pipeline.constants(), place});
  }
  executor_ = processor.join(members);
  if (processor.is_device()) staging_.emplace(Memory::device, processor.device_memory(), shape);
}

Step BatchPipeline::admitted(const Step& step) {
  pipelines_.front()->executor().admit(step);
  return staging_ ? staging_->fetch(step) : step;
}

void BatchPipeline::compute(const Step& step, const std::optional<Boxes>& device_boxes,
                            double most_stretch) {
  locate_errors([&] {
    const bool is_recorded = pipelines_.front()->executor().is_recording(step.stream);
    const Step here = admitted(step);
    for (std::size_t k = 0; k < pipelines_.size(); ++k) {
      lists_[k] = &pipelines_[k]->begin_step(step, is_recorded, device_boxes.has_value());
      states_[k] = pipelines_[k]->state();
      states_[k].most_stretch = most_stretch;
    }
    executor_->run({lists_, states_, {here.positions, here.outputs, {}}, device_boxes},
                   step.stream);
    if (staging_) staging_->deliver(step);
  });
  pipelines_.front()->count_step();
}

void BatchPipeline::run(const Step& step, Stages stages) {
  std::vector<OperationList> parts(pipelines_.size());
  for (std::size_t k = 0; k < pipelines_.size(); ++k) {
    parts[k] = pipelines_[k]->begin_step(step, false).part(stages);
    lists_[k] = &parts[k];
    states_[k] = pipelines_[k]->state();
  }
  pipelines_.front()->locate_errors(stages.first, [&] {
    const Step here = staging_ ? staging_->fetch(step, stages.has(Stage::load)) : step;
    executor_->run({lists_, states_, {here.positions, here.outputs, {}}, {}}, step.stream);
    Executor& first = pipelines_.front()->executor();
    std::ignore =
        first.read(first.workspace().state);  // It waits, so that a fault is this stage's.
    if (staging_ && stages.has(Stage::reduce)) staging_->deliver(step);
  });
  if (!stages.has(Stage::reduce)) return;
  pipelines_.front()->count_step();
  SystemErrors errors;
  take_faults(step.stream, true, errors);
  errors.throw_any(true);
}

void BatchPipeline::run_beside(Purpose purpose, const StepBuffers& buffers,
                               const std::vector<UprightBox>& boxes,
                               const std::optional<Boxes>& device_boxes, Stream stream) {
  // The tasks beside a step take no lengths from the geometry.
  const UprightBox any{.box = {1, 0, 1, 0, 0, 1}};
  for (std::size_t k = 0; k < pipelines_.size(); ++k) {
    lists_[k] = &pipelines_[k]->operations_for({.purpose = purpose});
    states_[k] = {boxes.empty() ? any : boxes[k], {}};
  }
  executor_->run({lists_, states_, buffers, device_boxes}, stream);
}

std::vector<Extent> BatchPipeline::measure_extents(const Step& step,
                                                   const std::vector<UprightBox>& boxes) {
  std::vector<Extent> extents;
  locate_errors([&] {
    const Step here = admitted({step.positions, {}, {}, step.stream});
    run_beside(Purpose::extent, {here.positions, {}, {}}, boxes, {}, step.stream);
    extents = executor_->take_extents(step.stream);
  });
  return extents;
}

void BatchPipeline::construct_sites(const Step& step, const std::vector<UprightBox>& boxes,
                                    const std::optional<Boxes>& device_boxes) {
  locate_errors([&] {
    if (staging_) std::ignore = staging_->fetch(step);  // It checks the pointer.
    run_beside(Purpose::sites, {step.positions, {}, {}}, boxes, device_boxes, step.stream);
  });
}

void BatchPipeline::set_charges(const Charges& charges, Stream stream) {
  locate_errors([&] {
    run_beside(Purpose::charges, {{}, {}, staging_ ? staging_->fetch(charges, stream) : charges},
               {}, {}, stream);
    // The next call would overwrite the copy.
    Executor& first = pipelines_.front()->executor();
    if (staging_ && charges.memory == Memory::host)
      std::ignore = first.read(first.workspace().state);
  });
}

void BatchPipeline::take_faults(Stream stream, bool wait, SystemErrors& errors) {
  for (std::size_t k = 0; k < pipelines_.size(); ++k) {
    // Waiting for one is waiting for all.
    const Faults faults = pipelines_[k]->take_faults(stream, wait && k == 0);
    if (faults != Faults{}) errors.add(k, describe(faults, pipelines_[k]->plan().settings.exact));
  }
}

std::size_t BatchPipeline::device_bytes() const {
  return executor_->device_bytes() + (staging_ ? staging_->device_bytes() : 0);
}

}  // namespace nbtwin
