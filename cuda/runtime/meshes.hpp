// The arrays of an executor's PME grid.
#pragma once

#include <list>
#include <optional>

#include "backend/make_workspace.hpp"
#include "cuda/pme/library_fft.hpp"
#include "cuda/runtime/arena.hpp"

namespace nbtwin::cuda {

/// When the engine chooses another grid, one that a caller's
/// graph has captured stays allocated, since that graph may be replayed at any time.
class Meshes {
 public:
  struct Mesh {
    Mesh(cudaStream_t stream, const std::shared_ptr<Slabs>& slabs) : arena(stream, slabs) {}

    Arena arena;
    MeshView view{};
    std::optional<LibraryFft> library_fft;
    bool is_captured = false;
  };

  /// Makes the plan's grid the current one. Its arrays are ready once `stream` is.
  void select(const Plan& plan, cudaStream_t stream, const std::shared_ptr<Slabs>& slabs) {
    const MeshView& wanted = plan.mesh.view;
    auto found = std::ranges::find_if(meshes_, [&](const Mesh& mesh) {
      return mesh.view.size == wanted.size && mesh.view.order == wanted.order &&
             mesh.view.channels == wanted.channels && mesh.view.kernel == wanted.kernel;
    });
    if (found != meshes_.end()) {
      found->view.to_grid_charge = wanted.to_grid_charge;
      found->view.from_grid_charge = wanted.from_grid_charge;
      found->view.prolate = wanted.prolate;
      return meshes_.splice(meshes_.begin(), meshes_, found);
    }
    std::list<Mesh> fresh;
    Mesh& mesh = fresh.emplace_back(stream, slabs);
    mesh.view = make_mesh(plan, mesh.arena);
    if (plan.has_mesh() && !mesh.view.has_shared_fft()) mesh.library_fft.emplace(mesh.view);
    meshes_.splice(meshes_.begin(), fresh);
  }

  /// Frees those that nothing can launch any more. The device must have finished with them.
  void drop_unused() {
    const Mesh* in_use = &current();
    meshes_.remove_if([&](const Mesh& mesh) { return &mesh != in_use && !mesh.is_captured; });
  }

  [[nodiscard]] Mesh& current() { return meshes_.front(); }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const Mesh& mesh : meshes_) sum += mesh.arena.bytes();
    return sum;
  }

 private:
  std::list<Mesh> meshes_;
};

}  // namespace nbtwin::cuda
