#include "cpu/runtime/step_run.hpp"

#include <algorithm>

#include "cpu/pair/parts.hpp"
#include "cpu/pair/reduce.hpp"
#include "cpu/search/sort.hpp"

namespace nbtwin::cpu {
namespace {

class StepRun {
 public:
  StepRun(Context& c, const Kernels& kernels, const OperationList& list, const StepData& data,
          bool lends_grids)
      : c_(c),
        kernels_(kernels),
        request_(list.request),
        data_(data),
        left_(list.operations),
        lends_grids_(lends_grids) {
    const MeshView& planned = c.plan->mesh.view;
    for_each_channel([&](Grid& grid, const MeshChannel& channel) {
      grid.mesh.to_grid_charge = planned.to_grid_charge * channel.gain();
      grid.mesh.from_grid_charge = planned.from_grid_charge / channel.gain();
    });
  }

  void run_all() {
    while (!left_.empty()) {
      const Operation& op = left_.front();
      left_ = left_.subspan(1);
      std::visit([&](const auto& work) { run(op, work); }, op.work);
    }
    if (parts_hold_sums()) on_blocks(nullptr, false);
    collect_notes(c_);
  }

 private:
  template <class Work>
  [[nodiscard]] bool is_next() const {
    return !left_.empty() && left_.front().as<Work>() != nullptr;
  }
  [[nodiscard]] bool parts_hold_sums() const {
    return std::ranges::any_of(c_.parts, &Part::holds_sums);
  }

  template <class Use>
  void for_each_channel(const Use& use) {
    for (int k = 0; k < data_.channels.count; ++k) use(c_.grids[k], data_.channels.at[k]);
  }
  template <class Work>
  void on_planes(const Work& work) {
    c_.team.split(c_.mesh.size.x,
                  [&](int share, int first, int end) { work(c_.parts[share], first, end); });
  }

  void run(const Operation& op, Search /*work*/) {
    const State& state = *c_.w.state;
    const Geometry& geometry = data_.geometry;
    try {
      if (op.stages.has(Stage::load)) kernels_.load(c_, geometry, data_.positions);
      if (op.stages.has(Stage::sort) && state.renewal == Renewal::search)
        sort(c_, geometry, data_.positions);
      if (op.stages.has(Stage::list) && state.renewal == Renewal::search) {
        kernels_.list(c_, geometry);
        if (state.list_chunks > c_.w.storage->capacity) {
          c_.reserve_lists(state.list_chunks * 5 / 4);
          kernels_.list(c_, geometry);
        }
        divide_work(c_);
      }
      if (op.stages.has(Stage::prune) && state.renewal != Renewal::none)
        kernels_.prune(c_, geometry);
    } catch (...) {
      // Out of memory half-way: the next step must start afresh.
      c_.w.state->outer = {};
      throw;
    }
  }

  /// A thread that ends its pairs early goes on to spread, also the atoms of those that are late.
  void run(const Operation& op, ListedPairs work) {
    if (c_.w.state->step_is_void != 0) return;
    const bool spreads = !has_spread_ && std::ranges::any_of(left_, [](const Operation& later) {
      return later.stages.has(Stage::spread);
    });
    if (spreads) begin_spreading();
    c_.team.each([&](int share) {
      Part& part = c_.parts[share];
      open_sums(c_, part, request_);
      if (op.stages.has(Stage::pairs)) kernels_.pairs(c_, part, request_, work.accumulation);
      if (op.stages.has(Stage::exclusions))
        kernels_.exclusions(c_, part, data_.geometry, request_.totals);
      if (spreads) spread(share);
    });
  }

  void begin_spreading() {
    has_spread_ = true;
    for_each_channel([&](Grid& grid, const MeshChannel& /*channel*/) {
      for (std::size_t k = 0; k < c_.parts.size(); ++k) {
        grid.parts[k].next_to_spread.store(c_.parts[k].first_cluster * cluster_size,
                                           std::memory_order_relaxed);
      }
    });
  }
  void spread(int share) {
    for_each_channel([&](Grid& grid, const MeshChannel& channel) {
      kernels_.spread(c_, grid, channel, data_.geometry, share, c_.parts[share].faults);
    });
  }

  void run(const Operation& /*op*/, Spread /*work*/) {
    if (!has_spread_) {
      begin_spreading();
      c_.team.each([&](int share) { spread(share); });
    }
    has_spread_ = false;
    fft_collects_ = is_next<Convolve>() && c_.mesh.has_shared_fft();
    if (fft_collects_) return;
    for_each_channel([&](Grid& grid, const MeshChannel& /*channel*/) {
      if (lends_grids_) return kernels_.merge_charges(c_, grid);
      on_planes([&](Part& part, int first, int end) {
        for (int x = first; x < end; ++x) kernels_.collect_charges(grid, x, part.faults);
      });
    });
  }

  void run(const Operation& op, Convolve work) {
    const Stages stages = op.mesh_stages();
    is_padded_ = is_next<Gather>() && c_.mesh.has_shared_fft();
    for_each_channel([&](Grid& grid, const MeshChannel& channel) {
      InfluenceParameters influence = channel.influence;
      influence.stress = work.stress;
      const auto along_x = [&](Stages some) {
        kernels_.along_x(c_.team, c_.parts, grid.mesh, grid.lines, influence, some,
                         request_.totals && work.stress == no_stress);
      };
      if (grid.library_fft) {
        if (stages.has(Stage::fft)) grid.library_fft->forward(grid.mesh.from_grid_charge);
        if (stages.has(Stage::solve)) along_x({Stage::solve, Stage::solve});
        if (stages.has(Stage::ifft)) grid.library_fft->backward();
        return;
      }
      if (stages.has(Stage::fft)) {
        on_planes([&](Part& part, int first, int end) {
          kernels_.planes_forward(grid.mesh, part, first, end, fft_collects_ ? &grid : nullptr);
        });
      }
      along_x(stages);
      if (stages.has(Stage::ifft)) {
        on_planes([&](Part& part, int first, int end) {
          kernels_.planes_backward(grid.mesh, part, first, end, is_padded_ ? &grid : nullptr);
        });
      }
    });
  }

  void run(const Operation& /*op*/, const Gather& work) {
    for_each_channel([&](const Grid& grid, const MeshChannel& /*channel*/) {
      if (is_padded_ || lends_grids_) return;
      on_planes([&](Part& /*part*/, int first, int end) {
        for (int x = first; x < end; ++x) kernels_.pad_potential(grid, x, true);
      });
    });
    const bool reduces = is_next<Reduce>();
    if (reduces) left_ = left_.subspan(1);
    on_blocks(&work, reduces);
  }

  void run(const Operation& /*op*/, Reduce /*work*/) { on_blocks(nullptr, true); }

  /// One thread takes a block of slots from the parts' sums all the way to the caller.
  void on_blocks(const Gather* gather, bool reduces) {
    const int slots = c_.slot_count();
    c_.team.split(divide_up(slots, block_slots), [&](int share, int first_block, int end_block) {
      for (int block = first_block; block < end_block; ++block) {
        const int first = block * block_slots;
        const int end = std::min(first + block_slots, slots);
        collect_sums(c_, request_, block);
        if (gather != nullptr)
          kernels_.gather(c_, c_.parts[share], request_, data_, *gather, first, end);
        if (reduces) deliver_forces(c_, c_.parts[share], data_, first, end);
      }
    });
    for (Part& part : c_.parts) part.holds_sums = false;
    if (!reduces) return;
    collect_notes(c_);
    finish_step(c_, request_, data_);
  }

  void run(const Operation& /*op*/, const RunTask& work) {
    const auto [adds, takes] = std::visit(
        [](const auto& task) { return std::pair(task.adds_to_slots, task.takes_from_slots); },
        work.task);
    if (takes && parts_hold_sums()) on_blocks(nullptr, false);
    const TaskContext context{c_.w, request_, data_, c_.plan->pairs, c_.plan->tally_rounding};
    const auto take = [&, opens = adds](int share, int first, int end) {
      if (opens) open_sums(c_, c_.parts[share], request_);
      kernels_.run_task(c_, c_.parts[share], work.task, context, first, end);
    };
    constexpr int least_to_share = 32;
    work.items < least_to_share ? take(0, 0, work.items) : c_.team.split(work.items, take);
  }

  Context& c_;
  const Kernels& kernels_;
  const Request& request_;
  const StepData& data_;
  std::span<const Operation> left_;
  bool lends_grids_;
  bool has_spread_ = false;    ///< The next `Spread` was done along with the pairs.
  bool fft_collects_ = false;  ///< The parts' grids are not yet in the mesh.
  bool is_padded_ = false;     ///< The FFT has written the padded potentials.
};

}  // namespace

void run_operations(Context& c, const Kernels& kernels, const OperationList& list,
                    const StepData& data, bool lends_grids) {
  c.provide(list.request);
  c.team.together([&] { StepRun(c, kernels, list, data, lends_grids).run_all(); });
}

}  // namespace nbtwin::cpu
