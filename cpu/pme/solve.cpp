// The `solve` stage. The influence function is kept from step to step, while the box stays.
#include <cfloat>

#include "cpu/pme/lines.hpp"
#include "cpu/simd/tile.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

/// Denormals to zero, as the processor does by itself. Valgrind does not, and the shortest waves
/// are that weak, so exact mode would have other bits under it.
NBTWIN_INLINE Lanes flushed(const Lanes& values) {
  const Batch x = values.part[0];
  return Lanes(xsimd::select(xsimd::abs(x) < Batch(FLT_MIN), x * 0.0F, x));
}

/// Works out the influence of a batch of lines, and with `totals` tallies their waves.
[[gnu::flatten]] void weigh_waves(const MeshView& mesh, const WaveLines& all,
                                  const InfluenceParameters& parameters, Part& part, int batch,
                                  const Point* line, const std::int32_t* position, bool totals,
                                  float* influence) {
  // A lane without a line keeps these zeros.
  alignas(Batch) float number_y[width]{};
  alignas(Batch) float number_z[width]{};
  alignas(Batch) float undo_y[width]{};
  alignas(Batch) float undo_z[width]{};
  alignas(Batch) float copies[width]{};
  for (int lane = 0; lane < width; ++lane) {
    const int y = all.first_y + (batch * width + line_in_lane(lane)) / mesh.waves_z();
    const int z = (batch * width + line_in_lane(lane)) % mesh.waves_z();
    if (batch * width + line_in_lane(lane) >= all.count || y >= mesh.size.y) continue;
    number_y[lane] = static_cast<float>(wave_number(y, mesh.size.y));
    number_z[lane] = static_cast<float>(z);
    undo_y[lane] = mesh.deconvolution[1][y];
    undo_z[lane] = mesh.deconvolution[2][z];
    copies[lane] = wave_copies(z, mesh.size.z);
  }
  const auto lanes = [](const float* values) { return Lanes(Batch::load_aligned(values)); };
  for (int x = 0; x < mesh.size.x; ++x, influence += width) {
    const Vector3<Lanes> numbers{Lanes(static_cast<float>(wave_number(x, mesh.size.x))),
                                 lanes(number_y), lanes(number_z)};
    const Wave<Lanes> waves =
        wave<PackMath<true>>(parameters, mesh.prolate, numbers,
                             Lanes(mesh.deconvolution[0][x]) * lanes(undo_y) * lanes(undo_z));
    flushed(wave_factor(parameters, waves)).part[0].store_aligned(influence);
    if (!totals) continue;
    const Lanes amplitude2 = norm2(line[position != nullptr ? position[x] : x]);
    for_each_tally(wave_sums(parameters, waves, amplitude2, lanes(copies)), parameters,
                   tally_adder(part, all.tally_rounding));
  }
}

}  // namespace

void solve_lines(const MeshView& mesh, const WaveLines& all, const InfluenceParameters& parameters,
                 Part& part, int batch, Point* line, const std::int32_t* position, bool totals) {
  const bool exact = all.exact;
  const int size = mesh.size.x;
  float* influence = all.influence.as<float>() + std::ptrdiff_t{batch} * size * width;
  if (totals || all.influence_is_for != parameters) {
    weigh_waves(mesh, all, parameters, part, batch, line, position, totals, influence);
  }
  for (int x = 0; x < size; ++x, influence += width) {
    Point& point = line[position != nullptr ? position[x] : x];
    point = Lanes(Batch::load_aligned(influence)) * point;
    if (exact) point = {flushed(point.re), flushed(point.im)};
  }
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
