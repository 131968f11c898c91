// The engine, which computes the nonbonded forces of a system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nbtwin/buffers.hpp"
#include "nbtwin/error.hpp"
#include "nbtwin/export.hpp"
#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin {

struct EngineInfo {
  BackendKind backend = BackendKind::automatic;  ///< The one that runs; never `automatic`.
  std::string device;                            ///< The card, or the SIMD level and threads.
  std::string note;      ///< One line on why the CPU runs in place of a GPU; else empty.
  int cuda_device = -1;  ///< The card's number for `cudaSetDevice`; -1 on the CPU.
  /// The estimated RMS force error of Coulomb PME in the last step's box; 0 without it. It is a
  /// share of the RMS force if the engine was tuned, and else of the force on such charges in a
  /// liquid. In a batch it is the largest.
  double force_error = 0;
};

/// In a batch, all but `steps` are sums over the systems.
struct EngineStatistics {
  std::int64_t steps = 0;
  std::int64_t searches = 0;      ///< Steps that sorted the atoms and built the outer list.
  std::int64_t prunes = 0;        ///< Steps that made a new inner list.
  std::int64_t listed_pairs = 0;  ///< Atom pairs that the pair kernel evaluates in a step.
  std::size_t device_bytes = 0;   ///< GPU memory that the engine has allocated.
};

struct StageTime {
  std::string name;
  double microseconds = 0;
};

/// Computes the nonbonded forces of one system, or as a `Batch` of many. An engine serves one
/// thread at a time; any number of engines can live in a process. Every member reports failure by
/// throwing `Error`.
class NBTWIN_API Engine {
 public:
  Engine(const System& system, const Settings& settings);
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  /// One step. Atoms may lie anywhere, and the box may change from call to call.
  ///
  /// When every buffer is in device memory the call only queues work on `stream`, and after the
  /// first step it may be captured in the caller's CUDA graph. A fault in such a step makes its
  /// forces NaN and is thrown by `synchronize` or by a later `compute`.
  void compute(Positions positions, const Box& box, const Outputs& outputs, Stream stream = {});
  /// The same with a box for each system, or with boxes in device memory. A captured graph reads
  /// those at each replay, and follows them by at least 7% of each length; past what it can follow,
  /// the step is a fault. Outside a capture the call waits for them, so that it can choose again.
  void compute(Positions positions, const Boxes& boxes, const Outputs& outputs, Stream stream = {});

  /// New charges for the steps after it on `stream`, for a system with a `charge_limit` and no
  /// perturbation. The lists are kept. From device memory it only queues work, as `compute` does.
  void set_charges(Charges charges, Stream stream = {});

  /// Takes the parameters of `system`, which has as many atoms and groups, for the steps after it
  /// on `stream`. The engine keeps its device and its choices. It waits for the steps so far, and a
  /// graph that was captured before must be captured again.
  void set_parameters(const System& system, Stream stream = {});
  /// The same for one system of a batch. The call above sets all.
  void set_parameters(std::size_t index, const System& system, Stream stream = {});

  /// The state of the following steps. A captured graph keeps the one that it was captured with.
  void set_lambdas(const Lambdas& lambdas);
  void set_lambdas(std::size_t index, const Lambdas& lambdas);

  /// Writes the positions of `System::sites`, each next to its first atom.
  void construct_sites(WritablePositions positions, const Box& box, Stream stream = {});
  void construct_sites(WritablePositions positions, const Boxes& boxes, Stream stream = {});

  /// Waits for the work on `stream` and throws any fault of the steps so far. Between replays of
  /// a caller's graph, this is also where list storage grows.
  void synchronize(Stream stream = {});

  /// Runs a step `repeats` times, one stage at a time and with a fresh list, and returns each
  /// stage's median time. Stages that the settings do not need are left out. Not for a batch.
  [[nodiscard]] std::vector<StageTime> time_stages(Positions positions, const Box& box,
                                                   const Outputs& outputs, int repeats);

  [[nodiscard]] const EngineInfo& info() const;
  /// The settings with the engine's present choices filled in, from the first step on. An engine
  /// made from them keeps those choices.
  [[nodiscard]] const Settings& settings(std::size_t index = 0) const;
  [[nodiscard]] std::size_t system_count() const;
  /// Waits for the device.
  [[nodiscard]] EngineStatistics statistics() const;

  class Impl;

 protected:
  explicit Engine(std::unique_ptr<Impl> impl);

 private:
  friend struct EngineAccess;
  std::unique_ptr<Impl> impl_;
};

/// An engine of independent systems, which it takes in one step. Each has its own atoms, box,
/// lambdas, lists and totals, and gets what it would get alone. The atoms of one system follow
/// those of the last in every array, and errors count them from the start of their system.
class NBTWIN_API Batch : public Engine {
 public:
  /// A system that is named more than once has replicas, which share its topology and its tuning.
  Batch(const std::vector<const System*>& systems, const Settings& settings);
  Batch(const std::vector<System>& systems, const Settings& settings);
  Batch(const System& system, std::size_t replicas, const Settings& settings);
};

/// "auto", "cuda", "cpu" or "reference".
[[nodiscard]] NBTWIN_API std::string_view name(BackendKind backend);
/// "auto", "sse2", "avx2", "avx512" or "neon".
[[nodiscard]] NBTWIN_API std::string_view name(Simd simd);
/// The SIMD levels that this processor runs, narrowest first.
[[nodiscard]] NBTWIN_API std::vector<Simd> available_simd();
[[nodiscard]] NBTWIN_API std::string_view version();

}  // namespace nbtwin
