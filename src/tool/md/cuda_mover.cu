// Moves the bodies on a GPU.
#include <utility>

#include "tool/md/cuda_handles.cuh"
#include "tool/md/mover.hpp"

namespace nbtwin::dynamics {
namespace {

/// Small blocks spread a small system over many multiprocessors.
constexpr int tiles_per_block = 2;
constexpr int block_size = tiles_per_block * lanes;
/// Graphs hold 1, 2, 4 ... steps, so that any run of steps takes a few launches and no new graph.
constexpr int graph_count = 6;
constexpr std::size_t sample_capacity = 1024;

/// One warp takes one tile, and one thread one body.
struct Tiles {
  WaterTile* waters;
  AtomTile* atoms;
  TetherTile* tethers;
  int waters_end;
  int atoms_end;
  int tethers_end;

  template <class Action>
  __device__ void visit_own_body(const Action& action) const {
    const int index = static_cast<int>(blockIdx.x * tiles_per_block + threadIdx.x / lanes);
    const int lane = static_cast<int>(threadIdx.x % lanes);
    const auto visit = [&](auto& tile) {
      if (tile.atom[lane] != no_atom) action(tile, lane);
    };
    if (index < waters_end) {
      visit(waters[index]);
    } else if (index < atoms_end) {
      visit(atoms[index - waters_end]);
    } else if (index < tethers_end) {
      visit(tethers[index - atoms_end]);
    }
  }
};

__global__ void __launch_bounds__(block_size)
    md_advance(Tiles tiles, const Padded* __restrict__ forces, Padded* __restrict__ positions,
               float dt) {
  tiles.visit_own_body([&](auto& tile, int lane) {
    constexpr int atoms = std::remove_reference_t<decltype(tile)>::atoms;
    const int first = tile.atom[lane];
    Float3 force[atoms];
    for (int k = 0; k < atoms; ++k) force[k] = unpad(forces[first + k]);
    tile.leap(lane, force, dt);
    // All are read before any is written, or each write would force new reads.
    Padded placed[atoms];
    for (int k = 0; k < atoms; ++k) placed[k] = pad(tile.place(lane, k));
    for (int k = 0; k < atoms; ++k) positions[first + k] = placed[k];
  });
}

template <class Action>
__global__ void md_apply(Tiles tiles, Action action) {
  tiles.visit_own_body(action);
}

__device__ void add_over_warp(long long* total, long long value) {
  for (int offset = lanes / 2; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  if (threadIdx.x % lanes == 0) {
    atomicAdd(reinterpret_cast<unsigned long long*>(total), static_cast<unsigned long long>(value));
  }
}

__global__ void md_sum_velocities(Tiles tiles, double limit, Ledger* ledger) {
  Tally own;
  tiles.visit_own_body([&](auto& tile, int lane) { count(tile, lane, limit, own); });
  Tally& total = ledger->tally;
  add_over_warp(&total.kinetic, own.kinetic);
  add_over_warp(&total.px, own.px);
  add_over_warp(&total.py, own.py);
  add_over_warp(&total.pz, own.pz);
  if (own.runaway != no_atom) atomicMin(&total.runaway, own.runaway);
}

__global__ void md_couple(Ledger* ledger, Coupling coupling) { ledger->couple(coupling); }

__global__ void md_open_sample(Ledger* ledger) { ledger->open_sample(); }

__global__ void md_close_sample(Ledger* ledger, std::int64_t step, Sample* sample) {
  *sample = ledger->close_sample(step);
}

class CudaMover final : public Mover {
 public:
  explicit CudaMover(const Bodies& bodies)
      : atom_count_(bodies.atom_count),
        dt_(bodies.dt),
        stream_(make_stream()),
        waters_(bodies.waters.size(), stream()),
        atoms_(bodies.atoms.size(), stream()),
        tethers_(bodies.tethers.size(), stream()),
        positions_(atom_count_, stream()),
        forces_(atom_count_, stream()),
        ledger_(1, stream()),
        pending_(sample_capacity, stream()) {
    waters_.upload(bodies.waters.data());
    atoms_.upload(bodies.atoms.data());
    tethers_.upload(bodies.tethers.data());
    const Ledger fresh;
    ledger_.upload(&fresh);
  }

  ~CudaMover() override { cudaStreamSynchronize(stream()); }

  Buffers buffers() override {
    const std::size_t bytes = waters_.bytes() + atoms_.bytes() + tethers_.bytes() +
                              positions_.bytes() + forces_.bytes() + ledger_.bytes() +
                              pending_.bytes();
    return {positions_.data(),
            forces_.data(),
            &ledger_.data()->potential,
            &ledger_.data()->dv_dlambda,
            Memory::device,
            Stream{stream()},
            bytes};
  }

  void supply(std::span<const Padded> forces, const Energies& potential) override {
    check(cudaMemcpyAsync(&ledger_.data()->potential, &potential, sizeof potential,
                          cudaMemcpyHostToDevice, stream()),
          "copying energies to the device");
    forces_.upload(forces.data());
  }

  void advance() override { on_bodies(md_advance, forces_.data(), positions_.data(), dt_); }

  void advance_and_sample(std::int64_t step) override {
    if (pending_count_ == sample_capacity) collect_samples();
    sum_velocities();
    on_ledger(md_open_sample);
    advance();
    sum_velocities();
    on_ledger(md_close_sample, step, pending_.data() + pending_count_++);
  }

  void couple(const Coupling& coupling) override {
    sum_velocities();
    on_ledger(md_couple, coupling);
    on_bodies(md_apply<Rescale>, Rescale{&ledger_.data()->rescaling});
  }

  void wrap(const Cell<float>& cell) override {
    on_bodies(md_apply<Wrap>, Wrap{cell, positions_.data()});
  }

  void record(std::function<void()> step) override {
    for (int k = 0; k < graph_count; ++k) {
      graphs_[k] = capture(stream(), [&] {
        for (int i = 0; i < 1 << k; ++i) step();
      });
    }
  }

  void repeat(std::int64_t count) override {
    for (int k = graph_count - 1; k >= 0; --k) {
      for (; count >= 1 << k; count -= 1 << k) {
        check(cudaGraphLaunch(graphs_[k].get(), stream()), "launching a graph of steps");
      }
    }
  }

  std::vector<Sample> take_samples() override {
    collect_samples();
    return std::exchange(samples_, {});
  }

  const Bodies& bodies() override {
    copy_.atom_count = atom_count_;
    copy_.dt = dt_;
    const auto download = [](const auto& source, auto& target) {
      target.resize(source.size());
      source.download(target.data(), target.size());
    };
    download(waters_, copy_.waters);
    download(atoms_, copy_.atoms);
    download(tethers_, copy_.tethers);
    return copy_;
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  template <class Kernel, class... Arguments>
  void on_bodies(Kernel kernel, Arguments... arguments) {
    const int waters_end = static_cast<int>(waters_.size());
    const int atoms_end = waters_end + static_cast<int>(atoms_.size());
    const int end = atoms_end + static_cast<int>(tethers_.size());
    const Tiles tiles{waters_.data(), atoms_.data(), tethers_.data(), waters_end, atoms_end, end};
    const int blocks = (end + tiles_per_block - 1) / tiles_per_block;
    kernel<<<blocks, block_size, 0, stream()>>>(tiles, arguments...);
    check(cudaGetLastError(), "launching a kernel of the dynamics");
  }

  template <class Kernel, class... Arguments>
  void on_ledger(Kernel kernel, Arguments... arguments) {
    kernel<<<1, 1, 0, stream()>>>(ledger_.data(), arguments...);
    check(cudaGetLastError(), "launching a kernel of the dynamics");
  }

  void sum_velocities() { on_bodies(md_sum_velocities, Tally::limit(atom_count_), ledger_.data()); }

  void collect_samples() {
    const std::size_t known = samples_.size();
    samples_.resize(known + pending_count_);
    pending_.download(samples_.data() + known, std::exchange(pending_count_, 0));
  }

  std::size_t atom_count_;
  float dt_;
  Owned<cudaStream_t> stream_;
  DeviceArray<WaterTile> waters_;
  DeviceArray<AtomTile> atoms_;
  DeviceArray<TetherTile> tethers_;
  DeviceArray<Padded> positions_;
  DeviceArray<Padded> forces_;
  DeviceArray<Ledger> ledger_;
  DeviceArray<Sample> pending_;
  std::size_t pending_count_ = 0;
  std::vector<Sample> samples_;
  Owned<cudaGraphExec_t> graphs_[graph_count];
  Bodies copy_;
};

}  // namespace

Mover* nbtwin_new_cuda_mover(const Bodies* bodies, int device) {
  if (device >= 0) check(cudaSetDevice(device), "selecting the GPU");
  return new CudaMover(*bodies);
}

}  // namespace nbtwin::dynamics
