#include "step/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/step_terms.hpp"
#include "step/operation_list.hpp"
#include "step/stage_audit.hpp"

namespace nbtwin {
namespace {

std::string describe(Flaw flaw, std::int32_t atom) {
  switch (flaw) {
    case Flaw::position:
      return fmt::format("the position of atom {} is not finite, or is over {:g} box lengths away",
                         atom, farthest_image);
    case Flaw::charge:
      return fmt::format(
          "the charge of atom {} is not finite, or is past the system's charge_limit", atom);
    case Flaw::atom_value:
      return fmt::format(
          "the potential, field, energy or virial at atom {} is out of range: it overlaps another "
          "atom",
          atom);
    case Flaw::site:
      return site_without_direction(atom);
    case Flaw::resolution:
      return "interacting atoms are spread over so many nm that single precision would spoil their "
             "forces. Compute bodies that are far apart with an engine each, or in a smaller box";
    case Flaw::stale:
      return "a CUDA graph was replayed that was captured before Engine::set_parameters; capture "
             "it again";
    default:
      return "the atoms, which have no box, have spread too far for a captured CUDA graph. Take a "
             "step outside it, and capture it again";
  }
}

std::string describe(const Faults& faults, bool exact) {
  if (faults.bad_position != nobody) return describe(faults.flaw, faults.bad_position);
  if (faults.first_bad_force != nobody) {
    const std::string atoms =
        faults.first_bad_force == faults.last_bad_force
            ? fmt::format("atom {}", faults.first_bad_force)
            : fmt::format("atom {} and atom {}", faults.first_bad_force, faults.last_bad_force);
    return fmt::format(
        "the force on {} is {}: interacting atoms overlap", atoms,
        exact ? fmt::format("past exact mode's limit of {:.1e} kJ/mol/nm", largest_exact_force)
              : "not finite");
  }
  if (faults.grid_overflow != 0) return std::string(grid_overflow_text);
  if (faults.tally_overflow != 0) {
    return "an energy or the virial is past exact mode's range: interacting atoms overlap";
  }
  return "the pair list outgrew its storage inside a captured CUDA graph; the forces were right, "
         "but not exact mode's bits. Call Engine::synchronize between replays more often";
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Pipeline::Pipeline(Processor& processor, std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      executor_(processor.load(plan_)),
      device_(processor.description()),
      lambdas_(plan_->settings.free_energy.lambdas) {
  const Topology& t = *plan_->topology;
  if (processor.is_device()) {
    staging_.emplace(Memory::device, processor.device_memory(),
                     TotalsShape{static_cast<std::size_t>(t.group_count), t.other_states.size()});
  }
  under_way_ = &operations_for({});
}

const OperationList& Pipeline::operations_for(const Request& request) {
  const auto known = std::ranges::find(lists_, request, &OperationList::request);
  if (known != lists_.end()) return *known;
  return lists_.emplace_back(step_operations(*plan_, executor_->workspace(), request, is_device()));
}

void Pipeline::find_open_space(const StepData& data, Stream stream) {
  Extent* extent = &executor_->workspace().notes->extent;
  executor_->run(extent_operations(*plan_, executor_->workspace()), data, stream);
  const Extent found = executor_->read(extent);
  executor_->write(extent, Extent{});
  open_space_ = {found, plan_->settings.coulomb.cutoff};
}

StepData Pipeline::data_for(const Step& step, bool begins) {
  const Workspace& w = executor_->workspace();
  StepData data{};
  data.given = data.positions = step.positions;
  data.outputs = step.outputs;
  data.lambdas = plan_->topology->is_perturbed ? lambdas_ : Lambdas{};
  if (w.with_sites != nullptr) {
    data.positions = {&w.with_sites->x, step.positions.count};
    data.site_space = site_space_of(step.box);
  }
  const bool is_open = step.box == Box{};
  if (is_open && begins && !request().checks_extent) find_open_space(data, step.stream);
  const Box& box = is_open ? open_space_.box : step.box;
  if (box == Box{})
    throw Error(ErrorKind::input,
                "a step without a box can be captured only after one that is not");
  if (box != box_ || step.outputs.terms != terms_) {
    geometry_ = make_geometry(*plan_, box, step.outputs.terms);
    box_ = box;
    terms_ = step.outputs.terms;
  }
  data.geometry = geometry_;
  if (is_open) data.geometry.offset = open_space_.origin;
  complete(data, *plan_, request(), w);
  return data;
}

void Pipeline::execute(const Step& step, Stages stages) {
  const bool begins = stages.has(Stage::load);
  executor_->admit(step);
  const StepData data = data_for(staging_ ? staging_->fetch(step, begins) : step, begins);
  if (stages == Stages{}) {
    executor_->run(*under_way_, data, step.stream);
  } else {
    executor_->run(under_way_->part(stages), data, step.stream);
  }
  if (staging_ && stages.has(Stage::reduce)) staging_->deliver(step);
}

int Pipeline::channels() const { return channel_count(*plan_, request(), lambdas_); }

bool Pipeline::has_work(Stage stage, Renewal renewal) const {
  if (stage == Stage::sort || stage == Stage::list) return renewal == Renewal::search;
  if (stage == Stage::prune) return renewal != Renewal::none;
  return under_way_->has(stage);
}

std::string Pipeline::place(std::optional<Stage> stage) const {
  if (!stage) return fmt::format("by call {} of compute, on {}", steps_ + 1, device_);
  const std::string_view kernels = executor_->kernels_of(*stage);
  return fmt::format("step {}, stage {}{} on {}", steps_, name(*stage),
                     kernels.empty() ? "" : fmt::format(" ({})", kernels), device_);
}

template <class Work>
void Pipeline::locate_errors(std::optional<Stage> stage, const Work& work) const {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device) throw;
    throw Error(error.kind(), fmt::format("{}: {}", place(stage), error.what()), error.cuda_code());
  }
}

void Pipeline::throw_faults(Stream stream, bool wait) {
  Faults faults;
  locate_errors(std::nullopt, [&] { faults = executor_->take_faults(stream, wait); });
  if (faults != Faults{}) throw Error(ErrorKind::input, describe(faults, plan_->settings.exact));
}

void Pipeline::run_alone(const Step& step, Stage stage) {
  locate_errors(stage, [&] {
    const State* state = executor_->workspace().state;
    const State before = executor_->read(state);
    steps_ = before.steps;
    const bool audited = plan_->settings.debug.checks && has_work(stage, before.renewal);

    if (audited) poison_output(*executor_, stage, channels());
    execute(step, {stage, stage});
    std::ignore = executor_->read(state);  // It waits, so that a fault is this stage's.
    if (const auto finding = audited ? audit_output(*executor_, stage, channels()) : std::nullopt) {
      throw Error(ErrorKind::mismatch, fmt::format("{}: {}", place(stage), *finding));
    }
  });
}

void Pipeline::run(const Step& step, Stages stages) {
  Request request = request_of(step, *plan_);
  request.checks_extent = step.box == Box{} && executor_->is_recording(step.stream);
  under_way_ = &operations_for(request);
  const bool one_by_one = stages.first == stages.last || plan_->settings.debug.checks;
  if (one_by_one && !executor_->is_recording(step.stream)) {
    for (auto k = static_cast<int>(stages.first); k <= static_cast<int>(stages.last); ++k) {
      run_alone(step, static_cast<Stage>(k));
    }
  } else {
    locate_errors(std::nullopt, [&] { execute(step, stages); });
  }
  if (!stages.has(Stage::reduce)) return;
  ++steps_;
  throw_faults(step.stream, false);
}

void Pipeline::synchronize(Stream stream) { throw_faults(stream, true); }

void Pipeline::set_charges(const Charges& charges, Stream stream) {
  locate_errors(std::nullopt, [&] {
    executor_->run(charge_operations(*plan_, staging_ ? staging_->fetch(charges, stream) : charges),
                   {}, stream);
    // The next call would overwrite the copy.
    if (staging_ && charges.memory == Memory::host)
      std::ignore = executor_->read(executor_->workspace().state);
  });
}

void Pipeline::construct_sites(const WritablePositions& positions, const Box& box, Stream stream) {
  locate_errors(std::nullopt, [&] {
    StepData data{};
    data.positions = readable(positions);
    data.site_space = site_space_of(box);
    if (staging_)
      std::ignore = staging_->fetch({data.positions, box, {}, stream});  // It checks the pointer.
    executor_->run(site_operations(*plan_, positions), data, stream);
  });
}

void Pipeline::replan(std::shared_ptr<const Plan> plan, Stream stream) {
  locate_errors(std::nullopt, [&] { executor_->replan(plan, stream); });
  plan_ = std::move(plan);
  lists_.clear();
  under_way_ = &operations_for({});
  box_ = {};
}

void Pipeline::forget_lists() {
  executor_->write(&executor_->workspace().state->outer, ListOrigin{});
}

std::vector<StageTime> Pipeline::time_stages(const Step& step, int repeats) {
  compute(step);
  // Stages that share a kernel are timed together, under the name of the first.
  std::vector<Stage> names;
  std::vector<OperationList> parts;
  for (int index = 0; index < stage_count; ++index) {
    const auto first = static_cast<Stage>(index);
    if (first == Stage::pairs) index = static_cast<int>(Stage::exclusions);
    if (first == Stage::fft) index = static_cast<int>(Stage::ifft);
    if (!under_way_->has(first)) continue;
    names.push_back(first);
    parts.push_back(under_way_->part({first, static_cast<Stage>(index)}));
  }
  // The step above has left the caller's positions in the stand-ins.
  const StepData data = data_for(staging_ ? staging_->fetch(step, false) : step, false);
  std::vector<std::vector<double>> samples(parts.size());
  for (int repeat = 0; repeat < std::max(repeats, 1); ++repeat) {
    forget_lists();
    const std::vector<double> times = executor_->time(parts, data);
    for (std::size_t k = 0; k < parts.size(); ++k) samples[k].push_back(times[k]);
  }
  synchronize(step.stream);
  std::vector<StageTime> result;
  result.reserve(parts.size());
  for (std::size_t k = 0; k < parts.size(); ++k) {
    result.push_back({std::string(name(names[k])), median(samples[k])});
  }
  return result;
}

EngineStatistics Pipeline::statistics() {
  const Workspace& w = executor_->workspace();
  const State state = executor_->read(w.state);
  EngineStatistics result{state.steps, state.searches, state.prunes, 0,
                          executor_->device_bytes() + (staging_ ? staging_->device_bytes() : 0)};
  for (const ListHeader& header : executor_->read(w.inner, state.cluster_count)) {
    result.listed_pairs += std::int64_t{header.end} * cluster_size;
  }
  return result;
}

std::vector<ListedPair> Pipeline::listed_pairs() {
  const Workspace& w = executor_->workspace();
  const State state = executor_->read(w.state);
  const ListStorage storage = executor_->read(w.storage);
  const std::size_t entries = std::min(state.list_chunks, storage.capacity) * chunk_size;
  const auto anchors = executor_->read(w.anchor, w.slot_capacity);
  const auto headers = executor_->read(w.inner, state.cluster_count);
  const auto outer = executor_->read(storage.outer, entries);
  const auto inner = executor_->read(storage.inner, entries);

  std::vector<ListedPair> pairs;
  for (std::size_t cluster = 0; cluster < headers.size(); ++cluster) {
    const ListHeader& header = headers[cluster];
    for (int k = 0; k < header.end; ++k) {
      const std::uint32_t mask = k < header.masked_end ? outer[header.masks_at() + k] : 0;
      const std::int32_t j = anchors[slot_of_entry(inner[header.entries_at() + k])].atom;
      for (unsigned place = 0; place < cluster_size; ++place) {
        const std::int32_t i = anchors[cluster * cluster_size + place].atom;
        if (i != no_atom && (mask >> place & 1U) == 0) {
          pairs.push_back({std::min(i, j), std::max(i, j)});
        }
      }
    }
  }
  return pairs;
}

}  // namespace nbtwin
