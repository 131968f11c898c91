#include "tool/mpi/stand_ins.hpp"

#include <fmt/format.h>

#include <map>

#include "distributed/refusals.hpp"
#include "engine/access.hpp"
#include "tool/cli/report.hpp"
#include "tool/md/stand_ins.hpp"

namespace nbtwin::mpi {
namespace {

using Kind = Order::Kind;

RankGroup* ranks = nullptr;
/// The address that the mover gives for its positions and forces, which are on all ranks.
dynamics::Padded bodies_everywhere;

const std::vector<RankReport>& reports() {
  ranks->give({Kind::report});
  return ranks->lead.reports;
}

class RankGroupBackend final : public Backend {
 public:
  void compute(const Step& step) override {
    refuse_undistributed(step.outputs);
    std::ignore = distributed_box(step.box, longest_cutoff(ranks->settings()));
    const bool is_own = step.positions.data == &bodies_everywhere;
    if (!is_own) ranks->lead.step = step;
    ranks->give(
        {is_own ? Kind::compute_own : Kind::compute_given, 0, step.wants_totals(), step.box});
    chosen->coulomb = ranks->settings().coulomb;
    chosen->list = ranks->settings().list;
  }

  /// The phases of a distributed step overlap with messages, so they are timed where they run.
  std::vector<StageTime> time_stages(const Step& /*step*/, int /*repeats*/) override {
    const std::vector<RankReport>& all = reports();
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
    for (const RankReport& rank : reports()) {
      const EngineStatistics& one = rank.statistics.engine;
      sum = {one.steps, one.searches, std::max(sum.prunes, one.prunes),
             sum.listed_pairs + one.listed_pairs, sum.device_bytes + one.device_bytes};
    }
    return sum;
  }

  Settings* chosen = nullptr;
};

class RankGroupMover final : public dynamics::Mover {
 public:
  Buffers buffers() override { return {&bodies_everywhere, &bodies_everywhere, &potential_}; }
  void supply(std::span<const dynamics::Padded> /*forces*/,
              std::span<const Energies> /*potential*/) override {
    refuse("bodies on several ranks take their forces from the distributed engine alone");
  }
  void advance() override { ranks->give({Kind::advance}); }
  void advance_and_sample(std::int64_t step) override {
    ranks->give({Kind::advance_and_sample, step});
  }
  void couple(std::span<const dynamics::Coupling> couplings) override {
    ranks->give({.kind = Kind::couple, .coupling = couplings.front()});
  }
  void wrap(const dynamics::Cell<float>& cell) override {
    ranks->give({.kind = Kind::wrap, .cell = cell});
  }
  dynamics::Samples take_samples() override { return {std::exchange(ranks->lead.samples, {}), {}}; }
  const dynamics::Bodies& bodies() override {
    ranks->give({Kind::collect_bodies});
    return ranks->lead.bodies;
  }

 private:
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

/// Groups change no force, so they need not stop a run.
void drop_groups(gromacs::Input& input) {
  if (input.group_names.empty()) return;
  input.group_names.clear();
  input.system.groups.clear();
  input.system.group_count = 0;
  input.notes.emplace_back("energygrps is ignored: the distributed engine has no energy groups");
}

nbtwin::Engine make_engine(const gromacs::Input& input, const Settings& given) {
  Settings settings = given;
  const bool tunes = std::exchange(settings.tune, false);
  refuse_undistributed(settings);
  refuse_undistributed(input.system);
  std::ignore = distributed_box(input.frame.box, 0);  // The cut-off may yet be tuned.
  if (tunes) {
    // The tuner measures the error of the whole system, so this rank holds it for a moment.
    nbtwin::Engine single(input.system, given);
    single.compute(input.frame.positions, input.frame.box, {});
    settings.coulomb = single.settings().coulomb;
  }

  Order order{.kind = Kind::open,
              .number = input.system.type_count,
              .box = input.frame.box,
              .settings = {settings.coulomb, settings.lj, settings.list, settings.backend,
                           settings.threads, settings.simd, settings.debug.checks}};
  settings.device.copy(order.settings.device.data(), order.settings.device.size() - 1);
  ranks->lead.system = input.system;
  ranks->give(order);

  // The front has no processor of its own, and so must never fall back on one.
  settings.backend = BackendKind::cpu;
  nbtwin::Engine front(System{}, settings);
  auto backend = std::make_unique<RankGroupBackend>();
  Settings*& chosen = backend->chosen;
  chosen = &EngineAccess::front(front, input.system.charges.size(), describe(reports()),
                                std::move(backend));
  return front;
}

std::unique_ptr<dynamics::Mover> make_mover(dynamics::Bodies&& bodies) {
  ranks->lead.bodies = std::move(bodies);
  ranks->give({Kind::deal_bodies});
  return std::make_unique<RankGroupMover>();
}

void add_keys(cli::Json& report) {
  for (const RankReport& rank : reports()) {
    const Statistics& s = rank.statistics;
    cli::Json& entry = report["ranks"].emplace_back();
    entry["backend"] = name(rank.backend);
    entry["device"] = rank.device.data();
    for (const auto& [key, value] : {std::pair{"atoms", s.atoms},
                                     {"halo_atoms", s.halo_atoms},
                                     {"neighbours", s.neighbours},
                                     {"halo_bytes", s.halo_bytes},
                                     {"grid_bytes", s.grid_bytes},
                                     {"fft_bytes", s.fft_bytes},
                                     {"peak_memory_bytes", rank.peak_memory_bytes}}) {
      entry[key] = value;
    }
  }
}

void add_rows() {
  const std::vector<RankReport>& all = reports();
  const auto most = [&](const auto& of) {
    std::int64_t largest = 0;
    for (const RankReport& rank : all) largest = std::max(largest, of(rank));
    return largest;
  };
  using Rank = const RankReport&;
  const std::int64_t sent = most([](Rank r) {
    return r.statistics.halo_bytes + r.statistics.grid_bytes + r.statistics.fft_bytes;
  });
  cli::print_row("Most on one rank",
                 fmt::format("{} atoms, {} in the halo, {} kB sent in a step, {} MB of memory",
                             most([](Rank r) { return r.statistics.atoms; }),
                             most([](Rank r) { return r.statistics.halo_atoms; }), sent / 1000,
                             most([](Rank r) { return r.peak_memory_bytes; }) / 1'000'000));
}

}  // namespace

void install_stand_ins(RankGroup& given) {
  ranks = &given;
  dynamics::stand_ins = {drop_groups, make_engine, make_mover};
  cli::add_header_keys = add_keys;
  cli::add_header_rows = add_rows;
}

}  // namespace nbtwin::mpi
