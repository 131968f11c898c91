#include "tool/mpi/venues.hpp"

#include <fmt/format.h>

#include <map>

#include "distributed/refusals.hpp"
#include "engine/access.hpp"
#include "gromacs/atom_numbers.hpp"

namespace nbtwin::mpi {
namespace {

using Kind = Order::Kind;

void require_divided(const char* feature) {
  if (feature != nullptr) refuse("on several ranks, nbtwin-mpi does not support {}", feature);
}

/// The tool cuts the box into bricks.
void require_periodic(const Box& box) {
  if (checked_upright(box).open != 0) require_divided("a box with an open direction");
}

class RankGroupBackend final : public Backend {
 public:
  explicit RankGroupBackend(RankGroup& ranks) : ranks_(ranks) {}

  void compute(const Step& step) override {
    refuse_undistributed(step.outputs);
    require_divided(undivided_feature(step.outputs));
    require_divided(undivided_feature(step.box, ranks_.settings()));
    require_periodic(step.box);
    const bool is_own = step.positions.data == &ranks_.lead.bodies_everywhere;
    if (!is_own) ranks_.lead.step = step;
    ranks_.give(
        {is_own ? Kind::compute_own : Kind::compute_given, 0, step.wants_totals(), step.box});
    chosen->coulomb = ranks_.settings().coulomb;
    chosen->list = ranks_.settings().list;
  }

  /// The phases of a distributed step overlap with messages, so they are timed where they run.
  std::vector<StageTime> time_stages(const Step& /*step*/, int /*repeats*/) override {
    const std::vector<RankReport>& all = ranks_.reports();
    std::vector<StageTime> times;
    for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
      double sum = 0;
      for (const RankReport& rank : all) sum += rank.step_seconds[phase];
      times.push_back(
          {std::string(phase_names[phase]), 1e6 * sum / static_cast<double>(all.size())});
    }
    return times;
  }

  EngineStatistics statistics() override {
    EngineStatistics sum;
    for (const RankReport& rank : ranks_.reports()) {
      const EngineStatistics& one = rank.statistics.engine;
      sum = {one.steps, one.searches, std::max(sum.prunes, one.prunes),
             sum.listed_pairs + one.listed_pairs, sum.device_bytes + one.device_bytes};
    }
    return sum;
  }

  Settings* chosen = nullptr;

 private:
  RankGroup& ranks_;
};

class RankGroupMover final : public dynamics::Mover {
 public:
  explicit RankGroupMover(RankGroup& ranks) : ranks_(ranks) {}

  Buffers buffers() override {
    return {&ranks_.lead.bodies_everywhere, &ranks_.lead.bodies_everywhere, &potential_};
  }
  void supply(std::span<const dynamics::Padded> /*forces*/,
              std::span<const Energies> /*potential*/) override {
    refuse("bodies on several ranks take their forces from the distributed engine alone");
  }
  void advance() override { ranks_.give({Kind::advance}); }
  void advance_and_sample(std::int64_t step) override {
    ranks_.give({Kind::advance_and_sample, step});
  }
  void couple(std::span<const dynamics::Coupling> couplings) override {
    ranks_.give({.kind = Kind::couple, .coupling = couplings.front()});
  }
  void wrap(const dynamics::Cell<float>& cell) override {
    ranks_.give({.kind = Kind::wrap, .cell = cell});
  }
  dynamics::Samples take_samples() override { return {std::exchange(ranks_.lead.samples, {}), {}}; }
  const dynamics::Bodies& bodies() override {
    ranks_.give({Kind::collect_bodies});
    return ranks_.lead.bodies;
  }

 private:
  RankGroup& ranks_;
  Energies potential_;  ///< Only its address is used: it asks the ranks for their totals.
};

EngineInfo describe(const std::vector<RankReport>& of_rank) {
  EngineInfo info{BackendKind::cpu};
  std::map<std::string, int> devices;
  for (std::size_t rank = 0; rank < of_rank.size(); ++rank) {
    ++devices[of_rank[rank].device.data()];
    if (of_rank[rank].backend == BackendKind::cuda) info.backend = BackendKind::cuda;
    if (info.note.empty() && of_rank[rank].note[0] != '\0') {
      info.note = fmt::format("rank {}: {}", rank, of_rank[rank].note.data());
    }
  }
  for (const auto& [device, count] : devices) {
    info.device += fmt::format("{}{} rank{} on {}", info.device.empty() ? "" : "; ", count,
                               count == 1 ? "" : "s", device);
  }
  return info;
}

class OneRank final : public dynamics::Venue {
 public:
  [[nodiscard]] nbtwin::Engine make_engine(const gromacs::Input& input, const Settings& settings,
                                           std::size_t replicas) const override {
    atoms_ = std::ssize(input.system.charges) * static_cast<std::int64_t>(replicas);
    return Venue::make_engine(input, settings, replicas);
  }

  [[nodiscard]] std::vector<dynamics::RankSummary> ranks(
      const nbtwin::Engine& engine) const override {
    return {{.backend = engine.info().backend,
             .device = engine.info().device,
             .atoms = atoms_,
             .peak_memory_bytes = peak_memory_bytes()}};
  }

 private:
  mutable std::int64_t atoms_ = 0;
};

class SeveralRanks final : public dynamics::Venue {
 public:
  explicit SeveralRanks(RankGroup& ranks) : ranks_(ranks) {}

  /// Groups change no force, so they need not stop a run.
  void adapt(gromacs::Input& input) const override {
    if (input.group_names.empty()) return;
    input.group_names.clear();
    input.system.groups.clear();
    input.system.group_count = 0;
    input.notes.emplace_back("energygrps is ignored: the distributed engine has no energy groups");
  }

  [[nodiscard]] nbtwin::Engine make_engine(const gromacs::Input& input, const Settings& settings,
                                           std::size_t replicas) const override {
    if (replicas > 1) refuse("a batch runs in one process; use nbtwin, not nbtwin-mpi");
    return gromacs::call_engine([&] { return open(input, settings); });
  }

  [[nodiscard]] std::unique_ptr<dynamics::Mover> make_mover(dynamics::Bodies&& bodies,
                                                            Memory /*memory*/, int /*cuda_device*/,
                                                            int /*threads*/) const override {
    ranks_.lead.bodies = std::move(bodies);
    ranks_.give({Kind::deal_bodies});
    return std::make_unique<RankGroupMover>(ranks_);
  }

  [[nodiscard]] std::vector<dynamics::RankSummary> ranks(
      const nbtwin::Engine& /*engine*/) const override {
    std::vector<dynamics::RankSummary> all;
    for (const RankReport& rank : ranks_.reports()) {
      const Statistics& s = rank.statistics;
      all.push_back({rank.backend, rank.device.data(), s.atoms, s.halo_atoms, s.neighbours,
                     s.halo_bytes, s.grid_bytes, s.fft_bytes, rank.peak_memory_bytes});
    }
    return all;
  }

 private:
  [[nodiscard]] nbtwin::Engine open(const gromacs::Input& input, const Settings& given) const;

  RankGroup& ranks_;
};

nbtwin::Engine SeveralRanks::open(const gromacs::Input& input, const Settings& given) const {
  Settings settings = given;
  const bool tunes = std::exchange(settings.tune, false);
  settings.force_error = 0;
  refuse_undistributed(input.system);
  require_divided(undivided_feature(settings));
  if (!input.system.buckingham_table.empty() || !input.system.pair_tables.empty())
    require_divided("Buckingham or tables");
  require_periodic(input.frame.box);
  if (tunes) {
    // The tuner measures the error of the whole system, so this rank holds it for a moment.
    nbtwin::Engine single(input.system, given);
    single.compute(input.frame.positions, input.frame.box, {});
    settings.coulomb = single.settings().coulomb;
  }
  require_divided(undivided_feature(input.frame.box, settings));

  Order order{.kind = Kind::open,
              .number = input.system.type_count,
              .box = input.frame.box,
              .settings = {settings.coulomb, settings.lj, settings.list, settings.backend,
                           settings.threads, settings.simd, settings.debug.checks}};
  settings.device.copy(order.settings.device.data(), order.settings.device.size() - 1);
  ranks_.lead.system = input.system;
  ranks_.give(order);
  require_divided(undivided_feature(ranks_.settings()));  // These have the environment's too.

  // The front has no processor of its own, and so must never fall back on one.
  settings.backend = BackendKind::cpu;
  nbtwin::Engine front(System{}, settings);
  auto backend = std::make_unique<RankGroupBackend>(ranks_);
  Settings*& chosen = backend->chosen;
  chosen = &EngineAccess::front(front, input.system.charges.size(), describe(ranks_.reports()),
                                std::move(backend));
  return front;
}

}  // namespace

std::unique_ptr<dynamics::Venue> make_venue(RankGroup& ranks) {
  if (ranks.group().size() == 1) return std::make_unique<OneRank>();
  return std::make_unique<SeveralRanks>(ranks);
}

}  // namespace nbtwin::mpi
