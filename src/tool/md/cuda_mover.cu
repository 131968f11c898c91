// Moves the bodies on a GPU.
#include <algorithm>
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
/// Sampled steps that the device keeps before the host must fetch them.
std::size_t sample_capacity(const Bodies& bodies) {
  return std::max<std::size_t>(1024 / bodies.replicas, 16);
}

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

__global__ void md_sum_velocities(Tiles tiles, double limit, Ledger* ledgers, int atoms_each) {
  Tally own;
  int replica = 0;
  tiles.visit_own_body([&](auto& tile, int lane) {
    count(tile, lane, limit, own);
    replica = replica_of(tile, atoms_each);
  });
  Tally& total = ledgers[replica].tally;
  add_over_warp(&total.kinetic, own.kinetic);
  add_over_warp(&total.px, own.px);
  add_over_warp(&total.py, own.py);
  add_over_warp(&total.pz, own.pz);
  if (own.runaway != no_atom) atomicMin(&total.runaway, own.runaway);
}

/// As a kernel's argument, so that no copy need be queued.
struct SomeCouplings {
  Coupling of[lanes];
};

__global__ void md_couple(Ledger* ledgers, SomeCouplings couplings) {
  ledgers[threadIdx.x].couple(couplings.of[threadIdx.x]);
}

// In these two, each replica has a block of one thread.

__global__ void md_open_sample(Ledger* ledgers) { ledgers[blockIdx.x].open_sample(); }

__global__ void md_close_sample(Ledger* ledgers, std::int64_t step, const Energies* potential,
                                const Lambdas* dv_dlambda, Sample* samples) {
  const unsigned k = blockIdx.x;
  samples[k] = ledgers[k].close_sample(step, potential[k], dv_dlambda[k]);
}

class CudaMover final : public Mover {
 public:
  explicit CudaMover(const Bodies& bodies)
      : atom_count_(bodies.atom_count),
        atoms_each_(bodies.atoms_each()),
        dt_(bodies.dt),
        stream_(make_stream()),
        waters_(bodies.waters.size(), stream()),
        atoms_(bodies.atoms.size(), stream()),
        tethers_(bodies.tethers.size(), stream()),
        positions_(atom_count_, stream()),
        forces_(atom_count_, stream()),
        ledgers_(bodies.replicas, stream()),
        potential_(bodies.replicas, stream()),
        dv_dlambda_(bodies.replicas, stream()),
        other_energies_(bodies.replicas * bodies.other_states, stream()),
        pending_(sample_capacity(bodies) * ledgers_.size(), stream()),
        pending_others_(sample_capacity(bodies) * other_energies_.size(), stream()) {
    waters_.upload(bodies.waters.data());
    atoms_.upload(bodies.atoms.data());
    tethers_.upload(bodies.tethers.data());
    ledgers_.upload(std::vector<Ledger>(bodies.replicas).data());
  }

  ~CudaMover() override { cudaStreamSynchronize(stream()); }

  Buffers buffers() override {
    const std::size_t bytes = waters_.bytes() + atoms_.bytes() + tethers_.bytes() +
                              positions_.bytes() + forces_.bytes() + ledgers_.bytes() +
                              pending_.bytes() + pending_others_.bytes();
    return {positions_.data(),
            forces_.data(),
            potential_.data(),
            dv_dlambda_.data(),
            Memory::device,
            Stream{stream()},
            bytes,
            other_energies_.data()};
  }

  void supply(std::span<const Padded> forces, std::span<const Energies> potential) override {
    potential_.upload(potential.data());
    forces_.upload(forces.data());
  }

  void advance() override { on_bodies(md_advance, forces_.data(), positions_.data(), dt_); }

  void advance_and_sample(std::int64_t step) override {
    if (pending_count_ * ledgers_.size() == pending_.size()) collect_samples();
    sum_velocities();
    on_ledgers(md_open_sample);
    advance();
    sum_velocities();
    on_ledgers(md_close_sample, step, potential_.data(), dv_dlambda_.data(),
               pending_.data() + pending_count_ * ledgers_.size());
    if (other_energies_.size() > 0) {
      check(cudaMemcpyAsync(pending_others_.data() + pending_count_ * other_energies_.size(),
                            other_energies_.data(), other_energies_.bytes(),
                            cudaMemcpyDeviceToDevice, stream()),
            "keeping the energies of other states");
    }
    ++pending_count_;
  }

  void couple(std::span<const Coupling> couplings) override {
    sum_velocities();
    for (std::size_t first = 0; first < couplings.size(); first += lanes) {
      const auto count =
          static_cast<unsigned>(std::min<std::size_t>(lanes, couplings.size() - first));
      SomeCouplings some;
      std::copy_n(&couplings[first], count, some.of);
      md_couple<<<1, count, 0, stream()>>>(ledgers_.data() + first, some);
    }
    on_bodies(md_apply<Rescale>, Rescale{ledgers_.data(), atoms_each_});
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

  Samples take_samples() override {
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
  void on_ledgers(Kernel kernel, Arguments... arguments) {
    kernel<<<static_cast<unsigned>(ledgers_.size()), 1, 0, stream()>>>(ledgers_.data(),
                                                                       arguments...);
    check(cudaGetLastError(), "launching a kernel of the dynamics");
  }

  void sum_velocities() {
    on_bodies(md_sum_velocities, Tally::limit(atoms_each_), ledgers_.data(), atoms_each_);
  }

  void collect_samples() {
    const auto append = [](auto& known, const auto& pending, std::size_t count) {
      known.resize(known.size() + count);
      pending.download(known.data() + known.size() - count, count);
    };
    append(samples_.totals, pending_, pending_count_ * ledgers_.size());
    append(samples_.other_energies, pending_others_, pending_count_ * other_energies_.size());
    pending_count_ = 0;
  }

  std::size_t atom_count_;
  int atoms_each_;
  float dt_;
  Owned<cudaStream_t> stream_;
  DeviceArray<WaterTile> waters_;
  DeviceArray<AtomTile> atoms_;
  DeviceArray<TetherTile> tethers_;
  DeviceArray<Padded> positions_;
  DeviceArray<Padded> forces_;
  DeviceArray<Ledger> ledgers_;
  DeviceArray<Energies> potential_;
  DeviceArray<Lambdas> dv_dlambda_;
  DeviceArray<double> other_energies_;
  DeviceArray<Sample> pending_;
  DeviceArray<double> pending_others_;
  std::size_t pending_count_ = 0;
  Samples samples_;
  Owned<cudaGraphExec_t> graphs_[graph_count];
  Bodies copy_;
};

}  // namespace

Mover* nbtwin_new_cuda_mover(const Bodies* bodies, int device) {
  if (device >= 0) check(cudaSetDevice(device), "selecting the GPU");
  return new CudaMover(*bodies);
}

}  // namespace nbtwin::dynamics
