#pragma once

#include <functional>

#include "cpu/processor.hpp"
#include "engine/access.hpp"
#include "support/scenes.hpp"
#include "support/serial_processor.hpp"

namespace nbtwin::test {

/// Runs a stage by calling `work`, or does something else.
using Mischief = std::function<void(std::int64_t step, Stage stage, Executor& executor,
                                    const std::function<void()>& work)>;

/// A simulated GPU: the CPU twin, with mischief around each stage.
class FaultyProcessor final : public SerialProcessor {
 public:
  explicit FaultyProcessor(Mischief mischief) : mischief_(std::move(mischief)) {}

  [[nodiscard]] std::string description() const override { return "Simulated GPU"; }
  [[nodiscard]] std::unique_ptr<Executor> load(std::shared_ptr<const Plan> plan) override {
    return std::make_unique<Faulty>(cpu::open_processor({.threads = 1})->load(std::move(plan)),
                                    mischief_);
  }

 private:
  class Faulty final : public Executor {
   public:
    Faulty(std::unique_ptr<Executor> twin, Mischief mischief)
        : twin_(std::move(twin)), mischief_(std::move(mischief)) {}

    void run(const OperationList& list, const StepData& data, Stream stream) override {
      for (int k = 0; k < stage_count; ++k) {
        const auto stage = static_cast<Stage>(k);
        if (!list.has(stage)) continue;
        mischief_(workspace().state->steps, stage, *twin_, [&] {
          twin_->run(list.part({stage, stage}), data, stream);
        });
      }
    }
    void replan(std::shared_ptr<const Plan> plan, Stream stream) override {
      twin_->replan(std::move(plan), stream);
    }
    std::vector<double> time(std::span<const OperationList> parts, const StepData& data) override {
      return twin_->time(parts, data);
    }
    Faults take_faults(Stream stream, bool wait) override {
      return twin_->take_faults(stream, wait);
    }
    [[nodiscard]] std::string_view kernels_of(Stage /*stage*/) const override {
      return "some_kernel";
    }
    [[nodiscard]] const Workspace& workspace() const override { return twin_->workspace(); }
    [[nodiscard]] const MeshView& mesh() const override { return twin_->mesh(); }
    void copy(void* to, const void* from, std::size_t bytes) override {
      twin_->copy(to, from, bytes);
    }
    void adopt_lists() override { twin_->adopt_lists(); }
    void reserve_lists(std::uint64_t chunks) override { twin_->reserve_lists(chunks); }

   private:
    std::unique_ptr<Executor> twin_;
    Mischief mischief_;
  };

  Mischief mischief_;
};

/// An engine that believes that it runs on CUDA.
inline Engine faulty_engine(const Scene& scene, Mischief mischief,
                            BackendKind asked = BackendKind::automatic) {
  Settings settings = scene.settings;
  settings.backend = BackendKind::cpu;
  Engine engine(scene.system, settings);
  EngineAccess::select(engine, asked,
                       {{BackendKind::cuda, "Simulated GPU", {}},
                        std::make_unique<FaultyProcessor>(std::move(mischief))});
  return engine;
}

}  // namespace nbtwin::test
