#include "mpi/bricks.hpp"

#include "mpi/refusals.hpp"

namespace nbtwin::mpi {

Bricks::Bricks(Group& group, Slab& slab, Part* part, bool is_on_host)
    : rank_(group.rank()), slab_(slab), messages_(group.communicator(), Tag::grid) {
  Brick own;
  if (part != nullptr && part->pipeline().plan().has_mesh()) {
    executor_ = &part->pipeline().executor();
    own = {part->spans(), executor_->mesh().from_grid_charge};
  }
  bricks_ = group.gather(own);
  const std::vector<int> first_planes = group.gather(slab.first_plane());
  const std::vector<int> planes = group.gather(slab.planes());

  group.together([&] {
    std::vector<int> owner(slab.size().x);
    for (int rank = 0; rank < group.size(); ++rank) {
      if (planes[rank] > 0) std::fill_n(owner.begin() + first_planes[rank], planes[rank], rank);
    }
    own_runs_ = runs_of(own, owner, first_planes);
    std::size_t buffered = 0;
    for (int rank = 0; rank < group.size(); ++rank) {
      for (const Run& run : runs_of(bricks_[rank], owner, first_planes)) {
        if (run.rank != rank_) continue;
        slab_runs_.push_back({rank, run.brick_plane, run.slab_plane, run.planes, buffered});
        if (rank != rank_) buffered += run.planes * bricks_[rank].plane();
      }
    }
    others_charge_.resize(buffered);
    others_potential_.resize(buffered);

    if (executor_ == nullptr) return;
    if (!is_on_host) {
      charge_copy_.resize(own.spans[0].used * own.plane());
      potential_copy_.resize(charge_copy_.size());
    }
    charge_ = is_on_host ? executor_->mesh().charge : charge_copy_.data();
    potential_ = is_on_host ? executor_->mesh().potential : potential_copy_.data();
  });
}

std::vector<Bricks::Run> Bricks::runs_of(const Brick& brick, const std::vector<int>& owner,
                                         const std::vector<int>& first_planes) const {
  std::vector<Run> runs;
  for (int plane = 0; plane < brick.spans[0].used; ++plane) {
    const int x = (brick.spans[0].first + plane) % slab_.size().x;
    const int in_slab = x - first_planes[owner[x]];
    if (plane == 0 || in_slab == 0) runs.push_back({owner[x], plane, in_slab, 0});
    ++runs.back().planes;
  }
  return runs;
}

template <class Use>
void Bricks::for_each_row(const Run& run, const Use& use) {
  const auto& [along_x, along_y, along_z] = bricks_[run.rank].spans;
  const int before_wrap = std::min(along_z.used, slab_.size().z - along_z.first);
  for (int x = 0; x < run.planes; ++x) {
    for (int y = 0; y < along_y.used; ++y) {
      float* row = slab_.row(run.slab_plane + x, (along_y.first + y) % slab_.size().y);
      const std::size_t place = (static_cast<std::size_t>(x) * along_y.size + y) * along_z.size;
      use(row + along_z.first, place, before_wrap);
      use(row, place + before_wrap, along_z.used - before_wrap);
    }
  }
}

void Bricks::read_charge() {
  if (charge_copy_.empty()) return;
  executor_->copy(charge_, executor_->mesh().charge, charge_copy_.size() * sizeof(std::int32_t));
}

void Bricks::send_charge() {
  for (const Run& run : slab_runs_) {
    if (run.rank == rank_) continue;
    messages_.receive(run.rank, others_charge_.data() + run.in_buffer,
                      run.planes * bricks_[run.rank].plane());
  }
  const std::size_t plane = bricks_[rank_].plane();
  for (const Run& run : own_runs_) {
    if (run.rank != rank_)
      messages_.send(run.rank, charge_ + run.brick_plane * plane, run.planes * plane);
  }
}

void Bricks::fill_slab() {
  messages_.wait();
  std::uint32_t seen = 0;
  for (const Run& run : slab_runs_) {
    const Brick& brick = bricks_[run.rank];
    const std::int32_t* counts = run.rank == rank_ ? charge_ + run.brick_plane * brick.plane()
                                                   : others_charge_.data() + run.in_buffer;
    const float unit = brick.from_grid_charge;
    for_each_row(run, [&](float* points, std::size_t place, int count) {
      std::uint32_t bits = 0;
      for (int z = 0; z < count; ++z) {
        points[z] += unit * static_cast<float>(counts[place + z]);
        bits |= static_cast<std::uint32_t>(counts[place + z]) +
                static_cast<std::uint32_t>(largest_grid_charge);
      }
      seen |= bits;
    });
  }
  overflowed_ = seen >> 31U != 0;
}

void Bricks::return_potential() {
  const std::size_t plane = bricks_[rank_].plane();
  for (const Run& run : own_runs_) {
    if (run.rank == rank_) continue;
    messages_.receive(run.rank, potential_ + run.brick_plane * plane, run.planes * plane);
  }
  for (const Run& run : slab_runs_) {
    float* to = run.rank == rank_ ? potential_ + run.brick_plane * plane
                                  : others_potential_.data() + run.in_buffer;
    for_each_row(run, [&](const float* points, std::size_t place, int count) {
      std::copy_n(points, count, to + place);
    });
    if (run.rank != rank_) messages_.send(run.rank, to, run.planes * bricks_[run.rank].plane());
  }
  // `spread` adds to what it finds.
  std::fill_n(charge_, bricks_[rank_].spans[0].used * plane, 0);
  messages_.wait();
}

void Bricks::write_potential() {
  if (overflowed_) {
    refuse(
        "one point of the PME grid holds more charge than it can count: many charges of one "
        "sign overlap, or the grid is far too coarse");
  }
  if (charge_copy_.empty()) return;
  executor_->write(executor_->mesh().charge, charge_copy_);
  executor_->write(executor_->mesh().potential, potential_copy_);
}

}  // namespace nbtwin::mpi
