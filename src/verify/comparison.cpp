#include "verify/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/float_environment.hpp"
#include "plan/open_space.hpp"
#include "verify/joined_outputs.hpp"

namespace nbtwin::verify {

std::string describe(Stage stage, const Difference& difference) {
  return fmt::format("stage {}: {}, {}: {} against {}", name(stage), difference.quantity,
                     difference.place.text, difference.first, difference.second);
}

Comparison::Comparison(Pipeline& first, Pipeline& second) : systems_(1) {
  systems_.front().pipelines = {&first, &second};
}

const Plan& Comparison::Compared::plan() const {
  return (pipelines[0] != nullptr ? pipelines[0] : pipelines[1])->plan();
}

void Comparison::Compared::settle_renewal(const Box& box, std::optional<Renewal> forced) {
  std::optional<Renewal> taken;
  for (Pipeline* pipeline : pipelines) {
    if (pipeline == nullptr) continue;
    Executor& executor = pipeline->executor();
    State* state = executor.workspace().state;
    if (forced && executor.read(&state->step_is_void) == 0)
      executor.write(&state->renewal, *forced);
    if (!taken) taken = executor.read(&state->renewal);
  }
  if (taken && taken != Renewal::none) history.add({positions, box, *taken});
}

std::optional<Divergence> Comparison::note(std::size_t system, Stage stage,
                                           const Verdict& verdict) {
  StageRecord& record = records_[static_cast<std::size_t>(stage)];
  record = {record.runs + 1, std::max(record.error, verdict.error)};
  if (!verdict.difference) return std::nullopt;
  return Divergence{steps_ - 1, stage, *verdict.difference, system};
}

void Comparison::run(std::size_t side, const Step& whole, Stages stages) {
  Pipeline* first = systems_.front().pipelines[side];
  if (first == nullptr) return reference_->compute(whole.positions, whole.box, whole.outputs);
  if (together_[side] == nullptr) return first->run(whole, stages);
  for (Compared& one : systems_) {
    if (stages.has(Stage::load))
      one.pipelines[side]->set_box(enclosing(whole.box, one.positions, one.plan().settings));
  }
  together_[side]->run(whole, stages);
}

std::optional<Divergence> Comparison::step(const std::vector<Vec3>& positions, const Box& box,
                                           const StepOptions& options) {
  const FloatEnvironment modes;
  const Topology& topology = *systems_.front().plan().topology;
  const std::size_t atoms = topology.atom_count();
  if (positions.size() != systems_.size() * atoms) {
    throw Error(ErrorKind::input, "the number of atoms has changed");
  }
  const bool staged = reference_ == nullptr && !options.whole;
  ++steps_;
  std::vector<Judge> judges;
  std::array<std::vector<Outputs>, 2> parts;
  for (Compared& one : systems_) {
    const Vec3* first = positions.data() + judges.size() * atoms;
    one.positions.assign(first, first + atoms);
    judges.emplace_back(one.plan(), box, one.positions, reference_ != nullptr);
    one.history.add({one.positions, box, steps_ == 1 ? Renewal::search : Renewal::none});
    for (std::size_t side = 0; side < 2; ++side) {
      one.results[side].energies = {};
      one.results[side].virial = {};
      parts[side].push_back(one.results[side].outputs(
          one.plan(), {options.totals, options.atom_values, options.terms}));
    }
  }
  const std::vector<std::size_t> groups(systems_.size(), topology.group_count);
  const std::array joined{JoinedOutputs(parts[0], groups, topology.other_states.size()),
                          JoinedOutputs(parts[1], groups, topology.other_states.size())};
  const auto run_both = [&](Stages stages) {
    for (std::size_t side = 0; side < 2; ++side) {
      run(side, {positions, box, joined[side].whole()}, stages);
      if (stages.has(Stage::reduce)) joined[side].share_out();
    }
    Compared& last = systems_.back();
    if (after_stage && last.pipelines[1] != nullptr)
      after_stage(stages.last, *last.pipelines[1], last.results[1]);
  };

  for (int index = 0; staged && index < stage_count; ++index) {
    const auto stage = static_cast<Stage>(index);
    run_both({stage, stage});
    for (std::size_t k = 0; k < systems_.size(); ++k) {
      const auto [first, second] = systems_[k].pipelines;
      const std::vector<Field> ours = read_output(*first, stage);
      const std::vector<Field> theirs = read_output(*second, stage);
      if (stage == Stage::load) systems_[k].settle_renewal(box, options.renewal);
      if (ours.empty() && theirs.empty()) continue;
      if (auto divergence = note(k, stage, judges[k](stage, ours, theirs))) return divergence;
      copy_output(*first, *second, stage);
    }
  }
  if (!staged) run_both({});
  for (std::size_t k = 0; k < systems_.size(); ++k) {
    if (!staged) systems_[k].settle_renewal(box, std::nullopt);
    const auto& [ours, theirs] = systems_[k].results;
    const Verdict verdict = judges[k](Stage::reduce, fields_of(ours), fields_of(theirs), !staged);
    if (auto divergence = note(k, Stage::reduce, verdict)) return divergence;
  }
  return std::nullopt;
}

}  // namespace nbtwin::verify
