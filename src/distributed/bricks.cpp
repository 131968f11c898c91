#include "distributed/bricks.hpp"

namespace nbtwin::mpi {

Bricks::Bricks(Group& group, Slab& slab, Part* part)
    : rank_(group.rank()), slab_(slab), messages_(group.communicator(), Tag::grid) {
  Brick own;
  group.together([&] {
    if (part != nullptr && part->pipeline().plan().has_mesh()) own = take_grids(*part);
  });
  bricks_ = group.gather(own);
  const std::vector<int> first_planes = group.gather(slab.transposes().first_plane());
  const std::vector<int> planes = group.gather(slab.transposes().planes());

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
        if (rank != rank_) buffered += run.planes * bricks_[rank].plane_pitch;
      }
    }
    others_ = cpu::Block(buffered * sizeof(float));
  });
}

Bricks::Brick Bricks::take_grids(Part& part) {
  executor_ = &part.pipeline().executor();
  const MeshView& mesh = executor_->mesh();
  Brick brick{part.spans(), mesh.size.z, std::ptrdiff_t{mesh.size.y} * mesh.size.z};
  // The checks of the stages look at the mesh itself.
  const bool is_checked = part.pipeline().plan().settings.debug.checks;
  if (const auto lent = is_checked ? std::nullopt : executor_->lend_grids()) {
    for (int axis = 0; axis < 3; ++axis) {
      Span& span = brick.spans[axis];
      if (span.size == slab_.size()[axis]) span.used += mesh.order - 1;
    }
    charge_ = lent->charge;
    potential_ = lent->potential;
    return {brick.spans, lent->row_pitch, lent->plane_pitch};
  }
  charge_copy_.resize(brick.spans[0].used * brick.plane_pitch);
  potential_copy_.resize(charge_copy_.size());
  charge_ = charge_copy_.data();
  potential_ = potential_copy_.data();
  return brick;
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

template <class T, class Use>
void Bricks::for_each_row(int x, T* own, T* others, const Use& use) const {
  const Int3 size = slab_.size();
  for (const Run& run : slab_runs_) {
    if (x < run.slab_plane || x >= run.slab_plane + run.planes) continue;
    const Brick& brick = bricks_[run.rank];
    const auto [along_x, along_y, along_z] = brick.spans;
    const int before_wrap = std::min(along_z.used, size.z - along_z.first);
    T* points =
        run.rank == rank_ ? own + run.brick_plane * brick.plane_pitch : others + run.in_buffer;
    points += (x - run.slab_plane) * brick.plane_pitch;
    for (int y = 0; y < along_y.used; ++y, points += brick.row_pitch) {
      const std::ptrdiff_t row = std::ptrdiff_t{(along_y.first + y) % size.y} * size.z;
      use(row + along_z.first, points, before_wrap);
      use(row, points + before_wrap, along_z.used - before_wrap);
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
    messages_.receive(run.rank, others_.as<std::int32_t>() + run.in_buffer,
                      run.planes * bricks_[run.rank].plane_pitch);
  }
  const std::ptrdiff_t plane = bricks_[rank_].plane_pitch;
  for (const Run& run : own_runs_) {
    if (run.rank != rank_)
      messages_.send(run.rank, charge_ + run.brick_plane * plane, run.planes * plane);
  }
}

void Bricks::await_charge() { messages_.wait_for_receives(); }

void Bricks::convolve(const InfluenceParameters& parameters, Totals* totals) {
  const auto add_charge = [&](int x, std::int32_t* plane) {
    std::uint32_t marks = 0;
    for_each_row(x, charge_, others_.as<std::int32_t>(),
                 [&](std::ptrdiff_t place, const std::int32_t* counts, int count) {
                   marks |= add_grid_row(plane + place, counts, count);
                 });
    return marks;
  };
  const auto take_potential = [&](int x, const float* plane) {
    for_each_row(
        x, potential_, others_.as<float>(),
        [&](std::ptrdiff_t place, float* to, int count) { std::copy_n(plane + place, count, to); });
  };
  slab_.convolve(parameters, totals, add_charge, take_potential);
}

void Bricks::return_potential() {
  const std::ptrdiff_t plane = bricks_[rank_].plane_pitch;
  for (const Run& run : own_runs_) {
    if (run.rank == rank_) continue;
    messages_.receive(run.rank, potential_ + run.brick_plane * plane, run.planes * plane);
  }
  for (const Run& run : slab_runs_) {
    if (run.rank == rank_) continue;
    messages_.send(run.rank, others_.as<float>() + run.in_buffer,
                   run.planes * bricks_[run.rank].plane_pitch);
  }
  messages_.wait();
}

void Bricks::write_potential() {
  if (charge_copy_.empty()) return;
  std::ranges::fill(charge_copy_, 0);  // `spread` adds to what it finds.
  executor_->write(executor_->mesh().charge, charge_copy_);
  executor_->write(executor_->mesh().potential, potential_copy_);
}

}  // namespace nbtwin::mpi
