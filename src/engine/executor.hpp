#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/backend.hpp"
#include "engine/plan.hpp"
#include "extras/workshop.hpp"
#include "layout/stage.hpp"

namespace nbtwin {

/// Two grids in host memory. Each runs on past the mesh's three far faces by the order less one.
struct LentGrids {
  std::int32_t* charge;
  float* potential;
  std::ptrdiff_t row_pitch, plane_pitch;
};

/// Runs the stages on one kind of processor. `Pipeline` makes a backend of it.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Takes another plan of the same topology, for the steps after it on `stream`. The atoms, their
  /// charges and their lists stay, and so does all that a caller's captured graph needs.
  virtual void replan(std::shared_ptr<const Plan> plan, Stream stream) = 0;
  /// May return before the work is done, unless some buffer of `step` is in host memory.
  virtual void run(const Step& step, const Frame& frame, Stages stages) = 0;
  /// Runs each part in turn and returns its microseconds.
  virtual std::vector<double> time(const Step& step, const Frame& frame,
                                   std::span<const Stages> parts) = 0;
  /// Returns and forgets the faults so far. Without `wait`, those of unfinished steps come later.
  virtual Faults take_faults(Stream stream, bool wait) = 0;

  /// Whether work on the stream is only being recorded, so that nothing may wait for it.
  [[nodiscard]] virtual bool is_recording(Stream /*stream*/) const { return false; }
  /// The GPU kernels that a stage launches when it runs alone.
  [[nodiscard]] virtual std::string_view kernels_of(Stage /*stage*/) const { return {}; }

  /// The pointers in these two are good for `copy` only.
  [[nodiscard]] virtual const Workspace& workspace() const = 0;
  [[nodiscard]] virtual const MeshView& mesh() const = 0;
  /// Between host memory and the workspace, in either direction, after all work so far.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Tells that the sorted atoms or the lists were replaced through `copy`.
  virtual void adopt_lists() {}
  /// If it returns any, then from now on `spread` fills the one and `gather` reads the other, in
  /// place of the mesh's. The stages between them are the caller's.
  [[nodiscard]] virtual std::optional<LentGrids> lend_grids() { return std::nullopt; }
  /// Makes each list's storage hold at least so many chunks.
  virtual void reserve_lists(std::uint64_t chunks) = 0;
  [[nodiscard]] virtual std::size_t device_bytes() const { return 0; }
  [[nodiscard]] virtual extras::Workshop& workshop() = 0;

  template <class T>
  [[nodiscard]] std::vector<T> read(const T* from, std::size_t count) {
    std::vector<T> values(count);
    if (count > 0) copy(values.data(), from, count * sizeof(T));
    return values;
  }
  template <class T>
  [[nodiscard]] T read(const T* from) {
    return read(from, 1).front();
  }
  template <class T>
  void write(T* to, const T& value) {
    copy(to, &value, sizeof(T));
  }
  template <class T>
  void write(T* to, const std::vector<T>& values) {
    if (!values.empty()) copy(to, values.data(), values.size() * sizeof(T));
  }
};

/// Whether the mesh stages have work. With perturbed atoms `xq` lacks their charges, and `Extras`
/// runs the stages for each state.
[[nodiscard]] inline bool runs_mesh(const Plan& plan, const Step& step) {
  return step.sources != nullptr ||
         (step.has_mesh() && plan.has_charge_mesh() && !plan.topology->has_perturbed_atoms);
}

/// While it lives, a workspace has the step's `sources` and `tally`, if there are any. Such sources
/// are scaled for the grid as they are.
class Substitution {
 public:
  Substitution(Workspace& w, const Step& step)
      : w_(w), xq_(w.xq), tally_(w.tally), grid_gain_(w.grid_gain) {
    if (step.sources == nullptr) return;
    w.xq = step.sources;
    w.tally = step.tally;
    w.grid_gain = nullptr;
  }
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution() {
    w_.xq = xq_;
    w_.tally = tally_;
    w_.grid_gain = grid_gain_;
  }

 private:
  Workspace& w_;
  Float4* xq_;
  double* tally_;
  const float* grid_gain_;
};

template <class Void>
[[nodiscard]] std::size_t extent_in_bytes(const Scalars<Void>& values) {
  return values.count * (values.precision == Precision::float32 ? sizeof(float) : sizeof(double));
}

/// From the first number of a caller's array to its last.
template <class Void>
[[nodiscard]] std::size_t extent_in_bytes(const Vectors<Void>& vectors) {
  const std::size_t numbers = vectors.count == 0 ? 0 : (vectors.count - 1) * vectors.stride + 3;
  return numbers * (vectors.precision == Precision::float32 ? sizeof(float) : sizeof(double));
}

/// A processor that is ready to run plans.
class Processor {
 public:
  Processor() = default;
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Executor> load(std::shared_ptr<const Plan> plan) = 0;
  /// Between host memory and the processor's, in the order of `stream`; waits for it.
  virtual void transfer(void* to, const void* from, std::size_t bytes, Stream /*stream*/) {
    std::memcpy(to, from, bytes);
  }
};

}  // namespace nbtwin
