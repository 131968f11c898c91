#include "reference/reference.hpp"

#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <functional>

#include "reference/long_range.hpp"
#include "reference/pairs.hpp"
#include "reference/perturbation.hpp"
#include "reference/sites.hpp"
#include "reference/tail.hpp"

namespace nbtwin::reference {
namespace {

// Past this a double no longer says where in the box an atom is.
constexpr double farthest_position = 1e12;
constexpr double most_images = 3e11;  // Of all pairs.

template <class Real>
std::vector<Vector> read(const Positions& positions, const Sites& sites) {
  std::vector<Vector> x(positions.count, Vector::Zero());
  const auto* xyz = static_cast<const Real*>(positions.data);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (sites.is_site(i)) continue;
    const Real* p = xyz + i * positions.stride;
    if (!std::all_of(p, p + 3,
                     [](Real v) { return std::isfinite(v) && std::abs(v) <= farthest_position; })) {
      throw Error(
          ErrorKind::input,
          fmt::format("atom {} is at ({}, {}, {}); a position must be finite and within {:g} "
                      "nm of the origin",
                      i, p[0], p[1], p[2], farthest_position));
    }
    x[i] = Vector(p[0], p[1], p[2]);
  }
  return x;
}

void store(double value, void* data, Precision precision, std::size_t index, bool add) {
  const auto into = [&]<class Real>(Real* array) {
    array[index] = static_cast<Real>(add ? array[index] + value : value);
  };
  if (precision == Precision::float32) {
    into(static_cast<float*>(data));
  } else {
    into(static_cast<double*>(data));
  }
}

void write(const std::vector<Vector>& values, const Vectors<void>& out, bool add) {
  for (std::size_t i = 0; out.data != nullptr && i < values.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      store(values[i][axis], out.data, out.precision, i * out.stride + axis, add);
    }
  }
}

void write(const std::vector<double>& values, const AtomValues& out) {
  for (std::size_t i = 0; out.data != nullptr && i < values.size(); ++i) {
    store(values[i], out.data, out.precision, i, false);
  }
}

void write(const Sums& sums, const Outputs& outputs) {
  write(sums.forces, outputs.forces, outputs.add_forces);
  write(sums.fields, outputs.fields, false);
  write(sums.potentials, outputs.potentials);
  write(sums.atom_energies, outputs.atom_energies);
  for (std::size_t k = 0; k < 9 * outputs.atom_virials.count; ++k) {
    store(sums.atom_virials[k / 9].data()[k % 9], outputs.atom_virials.data,
          outputs.atom_virials.precision, k, false);
  }
  std::ranges::copy(sums.group_energies, outputs.group_energies);
  std::ranges::copy(sums.other_energies, outputs.other_energies);
  if (outputs.dv_dlambda != nullptr) *outputs.dv_dlambda = sums.dv_dlambda;
  if (outputs.energies != nullptr) *outputs.energies = sums.energies;
  if (outputs.virial != nullptr) {
    for (int row = 0; row < 3; ++row) {
      for (int col = 0; col < 3; ++col) (*outputs.virial)[row][col] = sums.virial(row, col);
    }
  }
}

/// TBB prints a warning if it is asked for more threads than the process may use.
int thread_count(const Settings& settings) {
  const int allowed = std::min<int>(
      tbb::info::default_concurrency(),
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  return settings.threads > 0 ? std::min(settings.threads, allowed) : allowed;
}

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(const System& system, const Settings& settings)
      : model_(make_model(system, settings)),
        tail_(model_),
        sites_(system),
        arena_(thread_count(settings)) {}

  void compute(const Step& step) override { run(step); }

  std::vector<StageTime> time_stages(const Step& step, int repeats) override {
    std::vector<std::vector<StageTime>> runs(std::max(repeats, 1));
    for (auto& times : runs) times = run(step);
    std::vector<StageTime> medians;
    for (std::size_t stage = 0; stage < runs.front().size(); ++stage) {
      std::ranges::sort(runs, {}, [&](const auto& times) { return times[stage].microseconds; });
      medians.push_back(runs[runs.size() / 2][stage]);
    }
    return medians;
  }

  EngineStatistics statistics() override { return {.steps = steps_}; }

  void continue_from(const Positions& positions, const Box& box) {
    from_ = read<double>(positions, sites_);
    from_box_ = box;
    sites_.place(from_, Lattice(box));
  }

 private:
  std::vector<StageTime> run(const Step& step) {
    std::vector<Vector> x = step.positions.precision == Precision::float32
                                ? read<float>(step.positions, sites_)
                                : read<double>(step.positions, sites_);
    const Lattice lattice(step.box);
    const double images =
        (2 * lattice.reach_of(longest_cutoff(model_.settings)) + 1).cast<double>().prod();
    if (images * std::pow(x.size(), 2) > most_images) {
      throw Error(ErrorKind::input,
                  "the box is too small for the cut-off and its atoms: the reference backend would "
                  "visit too many images. Lengths are in nm");
    }
    sites_.place(x, lattice);
    Sums sums(model_, step.outputs);

    std::vector<StageTime> times;
    const auto stage = [&](const char* stage_name, const std::function<void()>& work) {
      const auto start = std::chrono::steady_clock::now();
      arena_.execute(work);
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      times.push_back({stage_name, time.count()});
    };
    // First, since it is the one that may refuse a box.
    const bool has_mesh = model_.electrostatics.has_mesh() || model_.dispersion.beta() > 0;
    if (has_mesh && step.outputs.terms != Terms::short_range) {
      stage("ewald", [&] { add_long_range(model_, x, step.box, sums); });
    }
    if (step.outputs.terms != Terms::mesh) {
      stage("pairs", [&] {
        const Continuation continued =
            from_.empty()
                ? Continuation()
                : Continuation(from_, from_box_, x, step.box, longest_cutoff(model_.settings));
        add_all_pairs(model_, x, lattice, continued, sums);
        add_scaled_pairs(model_, x, lattice, sums);
        add_perturbed_pairs(model_, x, lattice, continued, sums);
      });
      tail_.add(step.box.volume(), sums);
    }
    sites_.spread(x, lattice, sums);

    write(sums, step.outputs);
    ++steps_;
    return times;
  }

  Model model_;
  Tail tail_;
  Sites sites_;
  tbb::task_arena arena_;
  std::int64_t steps_ = 0;
  std::vector<Vector> from_;
  Box from_box_;
};

}  // namespace
}  // namespace nbtwin::reference

namespace nbtwin {

std::unique_ptr<Backend> make_reference_backend(const System& system, const Settings& settings) {
  return std::make_unique<reference::ReferenceBackend>(system, settings);
}

void continue_from(Backend& reference, const std::vector<Vec3>& positions, const Box& box) {
  dynamic_cast<reference::ReferenceBackend&>(reference).continue_from(positions, box);
}

}  // namespace nbtwin
