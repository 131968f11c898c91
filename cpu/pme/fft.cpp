#include <algorithm>

#include "cpu/pme/lines.hpp"

// The shared FFT, with one line in each lane. A thread takes a plane along z and y while it is in
// the cache, and a batch of lines along x forward, through the solve and back.
namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

template <bool Forward>
[[gnu::flatten, gnu::noinline]] void transform(const FftLine& plan, Point* line) {
  const Complex<float>* twiddle = plan.twiddle;
  for (int k = 0; k < plan.pass_count; ++k) {
    const FftPass pass = plan.passes[Forward ? k : plan.pass_count - 1 - k];
    with_radix(pass.radix, [&](auto radix) {
      for (int index = 0; index < pass.butterflies; ++index) {
        butterfly<Forward, radix()>(pass, twiddle, index, line, 1);
      }
    });
  }
}

/// A batch of lines along x or y. Point k goes to `position[k]`, or to k if that is null.
class Lines {
 public:
  /// The lines from `first` on, of the `stride` that lie side by side at `start`.
  Lines(Complex<float>* start, std::ptrdiff_t stride, std::ptrdiff_t first, int size)
      : start_(&start[first].re),
        stride_(2 * stride),
        floats_(2 * static_cast<int>(lesser<std::ptrdiff_t>(stride - first, width))),
        size_(size) {}

  void load(Point* line, const std::int32_t* position) const {
    for_each_point(line, position, [](const float* from, int floats, Point& point) NBTWIN_LAMBDA {
      // What the next batch of lines will read.
      __builtin_prefetch(from + 3L * width);
      __builtin_prefetch(from + 4L * width);
      const Batch low = load_first(from, floats);
      const Batch high = load_first(from + width, floats - width);
      point = {Lanes(shuffle<0x88>(low, high)), Lanes(shuffle<0xDD>(low, high))};
    });
  }
  void store(Point* line, const std::int32_t* position) const {
    for_each_point(line, position, [](float* to, int floats, const Point& point) NBTWIN_LAMBDA {
      const Batch re = point.re.part[0];
      const Batch im = point.im.part[0];
      store_first(to, floats, interleave_low(re, im));
      store_first(to + width, floats - width, interleave_high(re, im));
    });
  }

 private:
  template <class Use>
  NBTWIN_INLINE void for_each_point(Point* line, const std::int32_t* position,
                                    const Use& use) const {
    const auto all = [&, own = *this](int floats) NBTWIN_LAMBDA {
      for (int k = 0; k < own.size_; ++k) {
        use(own.start_ + k * own.stride_, floats, line[position != nullptr ? position[k] : k]);
      }
    };
    floats_ == 2 * width ? all(2 * width) : all(floats_);
  }

  float* start_;
  std::ptrdiff_t stride_;
  int floats_;
  int size_;
};

template <bool Forward>
void transform_along_y(const MeshView& mesh, int x, Point* line) {
  const FftLine& plan = mesh.line[1];
  for (int z = 0; z < mesh.waves_z(); z += width) {
    const Lines lines(mesh.spectrum + std::ptrdiff_t{x} * mesh.size.y * mesh.waves_z(),
                      mesh.waves_z(), z, plan.size);
    lines.load(line, Forward ? nullptr : plan.position);
    transform<Forward>(plan, line);
    lines.store(line, Forward ? plan.position : nullptr);
  }
}

/// Where a batch of pairs of rows along z is in one array. A lane without a row has a spare one.
class Rows {
 public:
  /// Pairs are counted through the planes; the pitches are in floats.
  Rows(const MeshView& mesh, int first_pair, int end_pair, void* array, std::ptrdiff_t plane_pitch,
       std::ptrdiff_t row_pitch, float* spare) {
    const int in_plane = divide_up(mesh.size.y, 2);
    int x = first_pair / in_plane;
    int y = first_pair % in_plane * 2;
    for (int lane = 0; lane < width; ++lane) {
      for (int half = 0; half < 2; ++half) {
        row_[half][lane] =
            first_pair + lane < end_pair && y + half < mesh.size.y
                ? static_cast<float*>(array) + x * plane_pitch + (y + half) * row_pitch
                : spare;
      }
      y += 2;
      if (y >= mesh.size.y) y = 0, ++x;
    }
  }

  /// Four floats from `at` on.
  [[nodiscard]] NBTWIN_INLINE Columns load(int half, std::ptrdiff_t at) const {
    return load_columns([&](int lane) NBTWIN_LAMBDA { return row_[half][lane] + at; });
  }
  NBTWIN_INLINE void store(int half, std::ptrdiff_t at, const Columns& values) const {
    for_each_row(values, [&](int lane, Quad quad) NBTWIN_LAMBDA {
      *reinterpret_cast<Quad*>(row_[half][lane] + at) = quad;
    });
  }

 private:
  float* row_[2][width]{};
};

/// Calls `use(start)` for runs of `run` that cover [0, count); the last may overlap another.
template <class Use>
NBTWIN_INLINE void cover(int count, int run, const Use& use) {
  for (int start = 0; start < count; start += run) use(lesser(start, count - run));
}

[[gnu::flatten]] void load_charges(const MeshView& mesh, const Rows& rows, Point* line) {
  const Batch scale(mesh.from_grid_charge);
  const auto charge = [&](const Lanes& bits) {
    return Lanes(xsimd::to_float(same_lanes<Ints>(bits.part[0])) * scale);
  };
  cover(mesh.size.z, 4, [&](int z) {
    const Columns re = rows.load(0, z);
    const Columns im = rows.load(1, z);
    line[z] = {charge(re.x), charge(im.x)};
    line[z + 1] = {charge(re.y), charge(im.y)};
    line[z + 2] = {charge(re.z), charge(im.z)};
    line[z + 3] = {charge(re.w), charge(im.w)};
  });
}

[[gnu::flatten]] void store_waves(const FftLine& plan, const Rows& rows, const Point* line) {
  const auto waves = [&](int k) {
    return separate_rows(line[plan.position[k]], line[plan.position[k == 0 ? 0 : plan.size - k]]);
  };
  cover(plan.size / 2 + 1, 2, [&](int k) {
    const TwoWaves<Lanes> a = waves(k);
    const TwoWaves<Lanes> b = waves(k + 1);
    rows.store(0, 2L * k, {a.first.re, a.first.im, b.first.re, b.first.im});
    rows.store(1, 2L * k, {a.second.re, a.second.im, b.second.re, b.second.im});
  });
}

[[gnu::flatten]] void load_waves(const FftLine& plan, const Rows& rows, Point* line) {
  const auto join = [&](int k, const Point& a, const Point& b) {
    const int mirror = k == 0 ? 0 : plan.size - k;
    const TwoWaves<Lanes> joined = join_rows(a, b, mirror == k);
    line[plan.position[k]] = {joined.first.re, joined.first.im};
    line[plan.position[mirror]] = {joined.second.re, joined.second.im};
  };
  cover(plan.size / 2 + 1, 2, [&](int k) {
    const Columns a = rows.load(0, 2L * k);
    const Columns b = rows.load(1, 2L * k);
    join(k, {a.x, a.y}, {b.x, b.y});
    join(k + 1, {a.z, a.w}, {b.z, b.w});
  });
}

[[gnu::flatten]] void store_potential(int size, const Rows& rows, const Point* line) {
  cover(size, 4, [&](int z) {
    const Point* p = line + z;
    rows.store(0, z, {p[0].re, p[1].re, p[2].re, p[3].re});
    rows.store(1, z, {p[0].im, p[1].im, p[2].im, p[3].im});
  });
}

/// Takes planes along z, a batch of rows at a time. Calls `before(x)` just before a batch first
/// reaches plane x, and `after(x)` as soon as the plane is done.
template <class Before, class Work, class After>
void for_each_batch_of_rows(const MeshView& mesh, int first_x, int end_x, const Before& before,
                            const Work& work, const After& after) {
  const int in_plane = divide_up(mesh.size.y, 2);
  int begun = first_x;
  int done = first_x;
  for (int pair = first_x * in_plane; pair < end_x * in_plane; pair += width) {
    const int end = lesser(pair + width, end_x * in_plane);
    while (begun * in_plane < end) before(begun++);
    work(pair, end);
    while ((done + 1) * in_plane <= end) after(done++);
  }
}

}  // namespace

void planes_forward(const MeshView& mesh, Part& part, int first_x, int end_x, const Grid* grid) {
  auto* line = part.scratch.as<Point>();
  const std::ptrdiff_t points = std::ptrdiff_t{mesh.size.y} * mesh.size.z;
  const std::ptrdiff_t floats = 2L * mesh.waves_z();
  const auto before = [&](int x) {
    if (grid != nullptr) collect_charges(*grid, x, part.faults);
  };
  const auto work = [&](int first, int end) {
    load_charges(mesh, {mesh, first, end, mesh.charge, points, mesh.size.z, part.zero_row.data()},
                 line);
    transform<true>(mesh.line[2], line);
    store_waves(
        mesh.line[2],
        {mesh, first, end, mesh.spectrum, mesh.size.y * floats, floats, part.spare_row.data()},
        line);
  };
  const auto after = [&](int x) {
    std::fill_n(mesh.charge + x * points, points, 0);
    transform_along_y<true>(mesh, x, line);
  };
  for_each_batch_of_rows(mesh, first_x, end_x, before, work, after);
}

void planes_backward(const MeshView& mesh, Part& part, int first_x, int end_x, const Grid* grid) {
  const bool pad = grid != nullptr;
  auto* line = part.scratch.as<Point>();
  const std::ptrdiff_t floats = 2L * mesh.waves_z();
  const std::ptrdiff_t row_pitch = pad ? grid->padded.row_pitch : mesh.size.z;
  const std::ptrdiff_t plane_pitch = pad ? grid->padded.plane_pitch : mesh.size.y * row_pitch;
  float* potential = pad ? grid->potential : mesh.potential;
  const auto before = [&](int x) { transform_along_y<false>(mesh, x, line); };
  const auto work = [&](int first, int end) {
    load_waves(
        mesh.line[2],
        {mesh, first, end, mesh.spectrum, mesh.size.y * floats, floats, part.zero_row.data()},
        line);
    transform<false>(mesh.line[2], line);
    store_potential(mesh.size.z,
                    {mesh, first, end, potential, plane_pitch, row_pitch, part.spare_row.data()},
                    line);
  };
  const auto after = [&](int x) {
    if (pad) pad_potential(*grid, x, false);
  };
  for_each_batch_of_rows(mesh, first_x, end_x, before, work, after);
}

void along_x(Team& team, std::span<Part> parts, const MeshView& mesh, WaveLines& all,
             const InfluenceParameters& parameters, Stages stages, bool totals) {
  const FftLine& plan = mesh.line[0];
  const bool forward = stages.has(Stage::fft);
  const bool backward = stages.has(Stage::ifft);
  const std::int32_t* position = forward || backward ? plan.position : nullptr;
  team.split(divide_up(all.count, width), [&](int share, int first, int end) {
    Part& part = parts[share];
    auto* line = part.scratch.as<Point>();
    for (int batch = first; batch < end; ++batch) {
      const Lines lines(all.waves, all.count, std::ptrdiff_t{batch} * width, mesh.size.x);
      lines.load(line, forward ? nullptr : position);
      if (forward) transform<true>(plan, line);
      if (stages.has(Stage::solve)) {
        solve_lines(mesh, all, parameters, part, batch, line, position, totals);
      }
      if (backward) transform<false>(plan, line);
      lines.store(line, backward ? nullptr : position);
    }
  });
  if (stages.has(Stage::solve)) all.influence_is_for = parameters;
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
