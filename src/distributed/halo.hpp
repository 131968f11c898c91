// The exchange of positions and forces between neighbouring ranks.
#pragma once

#include "distributed/group.hpp"
#include "distributed/region.hpp"

namespace nbtwin::mpi {

/// Atoms that visit other ranks at every step: their places go out, and their forces come back.
class Halo {
 public:
  /// For each rank, the own atoms that visit it, and the number of its atoms that visit here.
  Halo(const Group& group, Tag tag, const Mail<std::int32_t>& exports,
       const std::vector<std::size_t>& imports);

  /// Starts both directions. `guests` is filled, by ascending rank, once they are received.
  void send_places(std::span<const Place> own, Place* guests);
  /// The same; `guests` must last until `add_forces`.
  void send_forces(const Float3* guests);
  /// Waits.
  void add_forces(std::span<Float3> own);

  [[nodiscard]] Messages& messages() { return messages_; }
  [[nodiscard]] std::size_t guest_count() const { return guest_count_; }
  [[nodiscard]] std::vector<int> neighbours() const;

 private:
  struct Neighbour {
    int rank;
    std::size_t first_export, exports, first_guest, guests;
  };

  Messages messages_;
  std::vector<Neighbour> neighbours_;
  std::vector<std::int32_t> exported_;
  std::vector<Place> places_;
  std::vector<Float3> forces_;
  std::size_t guest_count_ = 0;
};

}  // namespace nbtwin::mpi
