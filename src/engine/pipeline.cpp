#include "engine/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "engine/stage_audit.hpp"
#include "extras/extras.hpp"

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
          "the potential, field or energy at atom {} is out of range: it overlaps another atom",
          atom);
    case Flaw::site:
      return extras::site_without_direction(atom);
    case Flaw::resolution:
      return "interacting atoms are spread over so many nm that single precision would spoil their "
             "forces. Compute bodies that are far apart with an engine each, or in a smaller box";
    case Flaw::unlisted:
      return "the pair list outgrew its storage inside a captured CUDA graph, and this system or "
             "step cannot do without it. Call Engine::synchronize between replays more often";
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
      lambdas_(plan_->settings.free_energy.lambdas) {}

Pipeline::~Pipeline() = default;

extras::Extras& Pipeline::extras() {
  if (!extras_) extras_ = std::make_unique<extras::Extras>(*plan_, *executor_);
  return *extras_;
}

const Frame& Pipeline::frame_for(const Step& step) {
  if (step.box != box_ || step.outputs.terms != terms_) {
    frame_ = make_frame(*plan_, step.box, step.outputs.terms);
    box_ = step.box;
    terms_ = step.outputs.terms;
  }
  return frame_;
}

void Pipeline::execute(const Step& step, Stages stages) {
  if (extras::Extras::takes(*plan_, step)) return extras().run(step, stages, lambdas_);
  executor_->run(step, frame_for(step), stages);
}

bool Pipeline::has_work(Stage stage, Renewal renewal) const {
  if (stage == Stage::sort || stage == Stage::list) return renewal == Renewal::search;
  if (stage == Stage::prune) return renewal != Renewal::none;
  if (stage == Stage::pairs || stage == Stage::exclusions) return under_way_.has_pairs();
  if (stage == Stage::extras) return extras::Extras::has_stage(*plan_, under_way_);
  return !Stages{Stage::spread, Stage::gather}.has(stage) || runs_mesh(*plan_, under_way_);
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
    if (audited) poison_output(*executor_, stage);
    execute(step, {stage, stage});
    std::ignore = executor_->read(state);  // It waits, so that a fault is this stage's.
    if (const auto finding = audited ? audit_output(*executor_, stage) : std::nullopt) {
      throw Error(ErrorKind::mismatch, fmt::format("{}: {}", place(stage), *finding));
    }
  });
}

void Pipeline::run(const Step& step, Stages stages) {
  under_way_ = step;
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
  locate_errors(std::nullopt, [&] { extras().set_charges(charges, stream); });
}

void Pipeline::construct_sites(const WritablePositions& positions, const Box& box, Stream stream) {
  locate_errors(std::nullopt, [&] { extras().construct_sites(positions, box, stream); });
}

void Pipeline::replan(std::shared_ptr<const Plan> plan, Stream stream) {
  locate_errors(std::nullopt, [&] { executor_->replan(plan, stream); });
  plan_ = std::move(plan);
  if (extras_) extras_->replan(*plan_);
  box_ = {};
}

void Pipeline::forget_lists() {
  executor_->write(&executor_->workspace().state->outer, ListOrigin{});
}

std::vector<StageTime> Pipeline::time_stages(const Step& step, int repeats) {
  // Stages that share a kernel are timed together, under the name of the first.
  std::vector<Stages> parts{{Stage::load, Stage::load},
                            {Stage::sort, Stage::sort},
                            {Stage::list, Stage::list},
                            {Stage::prune, Stage::prune},
                            {Stage::pairs, Stage::exclusions}};
  if (runs_mesh(*plan_, step)) {
    parts.insert(parts.end(), {{Stage::spread, Stage::spread},
                               {Stage::fft, Stage::ifft},
                               {Stage::gather, Stage::gather}});
  }
  if (extras::Extras::has_stage(*plan_, step)) parts.push_back({Stage::extras, Stage::extras});
  parts.push_back({Stage::reduce, Stage::reduce});
  // Extras take the host's time too, so it is the host that times them.
  const auto time_on_host = [&] {
    std::vector<double> times;
    for (const Stages part : parts) {
      const auto start = std::chrono::steady_clock::now();
      execute(step, part);
      synchronize(step.stream);
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      times.push_back(time.count());
    }
    return times;
  };

  compute(step);
  std::vector<std::vector<double>> samples(parts.size());
  for (int repeat = 0; repeat < std::max(repeats, 1); ++repeat) {
    forget_lists();
    const std::vector<double> times = extras::Extras::takes(*plan_, step)
                                          ? time_on_host()
                                          : executor_->time(step, frame_for(step), parts);
    for (std::size_t k = 0; k < parts.size(); ++k) samples[k].push_back(times[k]);
  }
  synchronize(step.stream);
  std::vector<StageTime> result;
  result.reserve(parts.size());
  for (std::size_t k = 0; k < parts.size(); ++k) {
    result.push_back({std::string(name(parts[k].first)), median(samples[k])});
  }
  return result;
}

EngineStatistics Pipeline::statistics() {
  const Workspace& w = executor_->workspace();
  const State state = executor_->read(w.state);
  EngineStatistics result{state.steps, state.searches, state.prunes, 0, executor_->device_bytes()};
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
