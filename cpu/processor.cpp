#include "cpu/processor.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "cpu/extras/workshop.hpp"
#include "cpu/pair/parts.hpp"
#include "cpu/pair/reduce.hpp"
#include "cpu/pme/library_fft.hpp"
#include "cpu/search/sort.hpp"
#include "cpu/simd/kernels.hpp"

namespace nbtwin {

std::vector<Simd> available_simd() {
#if defined(__x86_64__)
  // These also ask the operating system whether it saves the registers.
  std::vector<Simd> levels{Simd::sse2};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return levels;
  levels.push_back(Simd::avx2);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd")) {
    levels.push_back(Simd::avx512);
  }
  return levels;
#else
  return {Simd::neon};
#endif
}

namespace cpu {
namespace {

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(std::shared_ptr<const Plan> plan, const Kernels& kernels, int threads)
      : c_(std::move(plan), threads), kernels_(kernels), workshop_(c_.team, kernels_) {
    plan_fft();
  }

  void replan(std::shared_ptr<const Plan> plan, Stream /*stream*/) override {
    c_.replan(std::move(plan));
    plan_fft();
  }

  void run(const Step& step, const Frame& frame, Stages stages) override {
    const Substitution substitution(c_.w, step);
    c_.mesh.to_grid_charge = c_.plan->mesh.view.to_grid_charge * gain_of(c_.w.grid_gain);
    c_.mesh.from_grid_charge = c_.plan->mesh.view.from_grid_charge / gain_of(c_.w.grid_gain);
    c_.team.together([&] {
      try {
        search(step, frame, stages);
      } catch (...) {
        // Out of memory half-way: the next step must start afresh.
        c_.w.state->outer = {};
        throw;
      }
      work_on_parts(step, frame, stages);
      if (lends_grids_) {
        if (stages.has(Stage::spread)) kernels_.merge_charges(c_);
      } else if (runs_mesh(*c_.plan, step)) {
        convolve(step, frame, stages);
      }
      work_on_blocks(step, frame, stages);
    });
    collect_notes(c_);
    if (stages.has(Stage::reduce)) finish_step(c_, frame, step);
  }

  std::vector<double> time(const Step& step, const Frame& frame,
                           std::span<const Stages> parts) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> times;
    for (const Stages part : parts) {
      const Clock::time_point start = Clock::now();
      run(step, frame, part);
      times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    }
    return times;
  }

  Faults take_faults(Stream /*stream*/, bool /*wait*/) override {
    return std::exchange(*c_.w.faults, {});
  }
  [[nodiscard]] const Workspace& workspace() const override { return c_.w; }
  [[nodiscard]] const MeshView& mesh() const override { return c_.mesh; }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void adopt_lists() override {
    c_.tabulate_shifts();
    divide_work(c_);
  }
  [[nodiscard]] std::optional<LentGrids> lend_grids() override {
    lends_grids_ = true;
    return LentGrids{c_.parts[0].charge, c_.padded_potential, c_.padded.row_pitch,
                     c_.padded.plane_pitch};
  }
  void reserve_lists(std::uint64_t chunks) override { c_.reserve_lists(chunks); }
  [[nodiscard]] extras::Workshop& workshop() override { return workshop_; }

 private:
  void plan_fft() {
    library_fft_.reset();
    if (c_.plan->has_mesh() && !c_.mesh.has_shared_fft()) library_fft_.emplace(c_.mesh);
  }

  void search(const Step& step, const Frame& frame, Stages stages) {
    const State& state = *c_.w.state;
    if (stages.has(Stage::load)) kernels_.load(c_, frame, step.positions);
    if (stages.has(Stage::sort) && state.renewal == Renewal::search)
      sort(c_, frame, step.positions);
    if (stages.has(Stage::list) && state.renewal == Renewal::search) {
      kernels_.list(c_, frame);
      if (state.list_chunks > c_.w.storage->capacity) {
        c_.reserve_lists(state.list_chunks * 5 / 4);
        kernels_.list(c_, frame);
      }
      divide_work(c_);
    }
    if (stages.has(Stage::prune) && state.renewal != Renewal::none) kernels_.prune(c_, frame);
  }

  /// Each thread adds to sums of its own.
  void work_on_parts(const Step& step, const Frame& frame, Stages stages) {
    if (!stages.has_any(Stage::pairs, Stage::spread)) return;
    for (Part& part : c_.parts) {
      part.next_to_spread.store(part.first_cluster * cluster_size, std::memory_order_relaxed);
    }
    c_.team.each([&](int share) {
      Part& part = c_.parts[share];
      const bool totals = step.wants_totals();
      if (step.has_pairs() && stages.has_any(Stage::pairs, Stage::exclusions)) {
        clear_forces(c_, part);
        if (stages.has(Stage::pairs)) kernels_.pairs(c_, part, totals);
        if (stages.has(Stage::exclusions)) kernels_.exclusions(c_, part, frame, totals);
      }
      if (stages.has(Stage::spread) && runs_mesh(*c_.plan, step)) kernels_.spread(c_, part, frame);
    });
  }

  /// From the parts' charges to the padded potential, as far as `stages` goes.
  void convolve(const Step& step, const Frame& frame, Stages stages) {
    const auto on_planes = [&](const auto& work) {
      c_.team.split(c_.mesh.size.x,
                    [&](int share, int first, int end) { work(c_.parts[share], first, end); });
    };
    const auto along_x = [&](Stages some) {
      kernels_.along_x(c_.team, c_.parts, c_.mesh, c_.lines, frame.influence, some,
                       step.wants_totals());
    };
    const bool forward = stages.has(Stage::fft) && !library_fft_;
    const bool backward = stages.has(Stage::ifft) && !library_fft_;
    if (forward) {
      on_planes([&](Part& part, int first, int end) {
        kernels_.planes_forward(c_.mesh, part, first, end,
                                stages.has(Stage::spread) ? &c_ : nullptr);
      });
    } else if (stages.has(Stage::spread)) {
      on_planes([&](Part& part, int first, int end) {
        for (int x = first; x < end; ++x) kernels_.collect_charges(c_, x, part.faults);
      });
    }

    if (library_fft_) {
      if (stages.has(Stage::fft)) library_fft_->forward(c_.mesh.from_grid_charge);
      if (stages.has(Stage::solve)) along_x({Stage::solve, Stage::solve});
      if (stages.has(Stage::ifft)) library_fft_->backward();
    } else if (stages.has_any(Stage::fft, Stage::ifft)) {
      along_x(stages);
    }

    if (backward) {
      on_planes([&](Part& part, int first, int end) {
        kernels_.planes_backward(c_.mesh, part, first, end,
                                 stages.has(Stage::gather) ? &c_ : nullptr);
      });
    } else if (stages.has(Stage::gather)) {
      on_planes([&](Part& /*part*/, int first, int end) {
        for (int x = first; x < end; ++x) kernels_.pad_potential(c_, x, true);
      });
    }
  }

  /// One thread takes a block of slots from the parts' sums all the way to the caller.
  void work_on_blocks(const Step& step, const Frame& frame, Stages stages) {
    const bool collects = step.has_pairs() && stages.has_any(Stage::pairs, Stage::exclusions);
    if (!collects && !stages.has_any(Stage::gather, Stage::reduce)) return;
    const int slots = c_.slot_count();
    c_.team.split(divide_up(slots, block_slots), [&](int share, int first_block, int end_block) {
      for (int block = first_block; block < end_block; ++block) {
        const int first = block * block_slots;
        const int end = std::min(first + block_slots, slots);
        if (collects) collect_forces(c_, block);
        if (stages.has(Stage::gather) && runs_mesh(*c_.plan, step))
          kernels_.gather(c_, frame, first, end);
        if (stages.has(Stage::reduce)) {
          deliver_forces(c_, c_.parts[share], step.outputs, first, end);
        }
      }
    });
  }

  Context c_;
  Kernels kernels_;
  Workshop workshop_;
  std::optional<LibraryFft> library_fft_;
  bool lends_grids_ = false;
};

class CpuProcessor final : public Processor {
 public:
  CpuProcessor(Simd simd, int threads) : simd_(simd), threads_(threads) {}

  [[nodiscard]] std::string description() const override {
    const int threads = threads_ > 0 ? threads_ : Team::default_size();
    return std::string(name(simd_)) + ", " + std::to_string(threads) +
           (threads == 1 ? " thread" : " threads");
  }

  [[nodiscard]] std::unique_ptr<Executor> load(std::shared_ptr<const Plan> plan) override {
    return std::make_unique<CpuExecutor>(std::move(plan), kernels_for(simd_), threads_);
  }

 private:
  Simd simd_;
  int threads_;
};

Simd choose_level(Simd wanted) {
  const std::vector<Simd> levels = available_simd();
  const Simd simd = wanted == Simd::automatic ? levels.back() : wanted;
  if (std::ranges::find(levels, simd) == levels.end()) {
    throw Error(ErrorKind::input, "this processor has no " + std::string(name(simd)) +
                                      "; its widest SIMD level is " +
                                      std::string(name(levels.back())));
  }
  return simd;
}

}  // namespace

const Kernels& kernels_for(Simd simd) {
  [[maybe_unused]] const Simd level = choose_level(simd);
#if defined(__x86_64__)
  if (level == Simd::avx512) return avx512::kernels;
  return level == Simd::avx2 ? avx2::kernels : sse2::kernels;
#else
  return neon::kernels;
#endif
}

std::unique_ptr<Processor> open_processor(const Settings& settings) {
  return std::make_unique<CpuProcessor>(choose_level(settings.simd), settings.threads);
}

}  // namespace cpu
}  // namespace nbtwin
