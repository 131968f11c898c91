#include "verify/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/float_environment.hpp"
#include "plan/validation.hpp"

namespace nbtwin::verify {

std::string describe(Stage stage, const Difference& difference) {
  return fmt::format("stage {}: {}, {}: {} against {}", name(stage), difference.quantity,
                     difference.place.text, difference.first, difference.second);
}

Comparison::Comparison(Pipeline& first, Pipeline& second) : pipelines_{&first, &second} {
  for (Results& results : results_) results.forces.resize(first.plan().topology->atom_count());
}

const Plan& Comparison::plan() const {
  return (pipelines_[0] != nullptr ? pipelines_[0] : pipelines_[1])->plan();
}

/// After `load`.
void Comparison::settle_renewal(const std::vector<Vec3>& positions, const Box& box,
                                std::optional<Renewal> forced) {
  std::optional<Renewal> taken;
  for (Pipeline* pipeline : pipelines_) {
    if (pipeline == nullptr) continue;
    Executor& executor = pipeline->executor();
    State* state = executor.workspace().state;
    if (forced && executor.read(&state->step_is_void) == 0)
      executor.write(&state->renewal, *forced);
    if (!taken) taken = executor.read(&state->renewal);
  }
  if (taken && taken != Renewal::none) history_.add({positions, box, *taken});
}

std::optional<Divergence> Comparison::note(Stage stage, const Verdict& verdict) {
  StageRecord& record = records_[static_cast<std::size_t>(stage)];
  record = {record.runs + 1, std::max(record.error, verdict.error)};
  if (!verdict.difference) return std::nullopt;
  return Divergence{steps_ - 1, stage, *verdict.difference};
}

std::optional<Divergence> Comparison::step(const std::vector<Vec3>& positions, const Box& given_box,
                                           const StepOptions& options) {
  const FloatEnvironment modes;
  const Box box = reduced(given_box);
  auto [first, second] = pipelines_;
  validate(box, plan().settings);
  if (positions.size() != results_[0].forces.size()) {
    throw Error(ErrorKind::input, "the number of atoms has changed");
  }
  const bool with_reference = first == nullptr || second == nullptr;
  const bool staged = !with_reference && !options.whole;
  const Judge judge(plan(), box, positions, with_reference);
  const Wanted wanted{options.totals, options.atom_values, options.terms};
  const std::array steps{Step{positions, box, results_[0].outputs(plan(), wanted)},
                         Step{positions, box, results_[1].outputs(plan(), wanted)}};
  ++steps_;
  history_.add({positions, box, steps_ == 1 ? Renewal::search : Renewal::none});
  for (Results& results : results_) {
    results.energies = {};
    results.virial = {};
  }

  for (int index = 0; staged && index < stage_count; ++index) {
    const auto stage = static_cast<Stage>(index);
    first->run(steps[0], {stage, stage});
    second->run(steps[1], {stage, stage});
    if (after_stage) after_stage(stage, *second, results_[1]);
    const std::vector<Field> ours = read_output(*first, stage);
    const std::vector<Field> theirs = read_output(*second, stage);
    if (stage == Stage::load) settle_renewal(positions, box, options.renewal);
    if (ours.empty() && theirs.empty()) continue;
    if (auto divergence = note(stage, judge(stage, ours, theirs))) return divergence;
    copy_output(*first, *second, stage);
  }
  if (!staged) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (pipelines_[side] != nullptr) {
        pipelines_[side]->compute(steps[side]);
      } else {
        reference_->compute(positions, box, steps[side].outputs);
      }
    }
    settle_renewal(positions, box, std::nullopt);
    if (second != nullptr && after_stage) after_stage(Stage::reduce, *second, results_[1]);
  }
  return note(Stage::reduce,
              judge(Stage::reduce, fields_of(results_[0]), fields_of(results_[1]), !staged));
}

}  // namespace nbtwin::verify
