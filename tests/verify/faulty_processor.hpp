#pragma once

#include <functional>

#include "cpu/processor.hpp"
#include "engine/access.hpp"
#include "support/scenes.hpp"

namespace nbtwin::test {

/// Runs a stage by calling `work`, or does something else.
using Mischief = std::function<void(std::int64_t step, Stage stage, Executor& executor,
                                    const std::function<void()>& work)>;

using JobSpy = std::function<void(const extras::AnyJob&)>;

/// A simulated GPU: the CPU twin, with mischief around each stage.
class FaultyProcessor final : public Processor {
 public:
  explicit FaultyProcessor(Mischief mischief, JobSpy spy = {})
      : mischief_(std::move(mischief)), spy_(std::move(spy)) {}

  [[nodiscard]] std::string description() const override { return "Simulated GPU"; }
  [[nodiscard]] std::unique_ptr<Executor> load(std::shared_ptr<const Plan> plan) override {
    return std::make_unique<Faulty>(cpu::open_processor({.threads = 1})->load(std::move(plan)),
                                    mischief_, spy_);
  }

 private:
  class SpiedWorkshop final : public extras::Workshop {
   public:
    SpiedWorkshop(extras::Workshop& real, JobSpy spy) : real_(real), spy_(std::move(spy)) {}

    [[nodiscard]] int threads() const override { return real_.threads(); }
    [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, Stream stream) override {
      return real_.allocate(bytes, stream);
    }
    void transfer(void* to, const void* from, std::size_t bytes, Stream stream) override {
      real_.transfer(to, from, bytes, stream);
    }
    void run(const extras::AnyJob& job, int items, Stream stream) override {
      if (spy_) spy_(job);
      real_.run(job, items, stream);
    }

   private:
    extras::Workshop& real_;
    JobSpy spy_;
  };

  class Faulty final : public Executor {
   public:
    Faulty(std::unique_ptr<Executor> twin, Mischief mischief, JobSpy spy)
        : twin_(std::move(twin)),
          mischief_(std::move(mischief)),
          workshop_(twin_->workshop(), std::move(spy)) {}

    void run(const Step& step, const Frame& frame, Stages stages) override {
      for (auto k = static_cast<int>(stages.first); k <= static_cast<int>(stages.last); ++k) {
        const auto stage = static_cast<Stage>(k);
        mischief_(workspace().state->steps, stage, *twin_, [&] {
          twin_->run(step, frame, {stage, stage});
        });
      }
    }
    void replan(std::shared_ptr<const Plan> plan, Stream stream) override {
      twin_->replan(std::move(plan), stream);
    }
    std::vector<double> time(const Step& step, const Frame& frame,
                             std::span<const Stages> parts) override {
      return twin_->time(step, frame, parts);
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
    [[nodiscard]] extras::Workshop& workshop() override { return workshop_; }

   private:
    std::unique_ptr<Executor> twin_;
    Mischief mischief_;
    SpiedWorkshop workshop_;
  };

  Mischief mischief_;
  JobSpy spy_;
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
