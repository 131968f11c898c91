#include "distributed/halo.hpp"

namespace nbtwin::mpi {

Halo::Halo(const Group& group, Tag tag, const Mail<std::int32_t>& exports,
           const std::vector<std::size_t>& imports)
    : messages_(group.communicator(), tag) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (exports[rank].empty() && imports[rank] == 0) continue;
    neighbours_.push_back(
        {rank, exported_.size(), exports[rank].size(), guest_count_, imports[rank]});
    exported_.insert(exported_.end(), exports[rank].begin(), exports[rank].end());
    guest_count_ += imports[rank];
  }
  places_.resize(exported_.size());
  forces_.resize(exported_.size());
}

void Halo::send_places(std::span<const Place> own, Place* guests) {
  for (const Neighbour& n : neighbours_)
    messages_.receive(n.rank, guests + n.first_guest, n.guests);
  std::ranges::transform(exported_, places_.begin(), [&](std::int32_t atom) { return own[atom]; });
  for (const Neighbour& n : neighbours_) {
    messages_.send(n.rank, places_.data() + n.first_export, n.exports);
  }
}

void Halo::send_forces(const Float3* guests) {
  for (const Neighbour& n : neighbours_) {
    messages_.receive(n.rank, forces_.data() + n.first_export, n.exports);
    messages_.send(n.rank, guests + n.first_guest, n.guests);
  }
}

void Halo::add_forces(std::span<Float3> own) {
  messages_.wait();
  for (std::size_t k = 0; k < exported_.size(); ++k) {
    own[exported_[k]] = own[exported_[k]] + forces_[k];
  }
}

std::vector<int> Halo::neighbours() const {
  std::vector<int> ranks(neighbours_.size());
  std::ranges::transform(neighbours_, ranks.begin(), &Neighbour::rank);
  return ranks;
}

}  // namespace nbtwin::mpi
