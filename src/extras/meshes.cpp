// The further runs of the mesh stages: for each state of a perturbation, and for LJ-PME.
#include <algorithm>
#include <cmath>

#include "extras/extras.hpp"

namespace nbtwin::extras {

std::vector<DispersionWave<Float4>> Extras::tabulate_dispersion_waves() {
  // Newton's form of the cubic through four points of a piece, in powers of the place in it.
  const auto cubic = [](double a, double b, double c, double d) {
    const double first = b - a;
    const double second = (c - 2 * b + a) / 2;
    const double third = (d - 3 * c + 3 * b - a) / 6;
    return Float4{static_cast<float>(a), static_cast<float>(3 * (first - second + 2 * third)),
                  static_cast<float>(9 * (second - 3 * third)), static_cast<float>(27 * third)};
  };
  std::vector<DispersionWave<Float4>> pieces;
  for (int piece = 0; piece < DispersionWaves::pieces; ++piece) {
    DispersionWave<double> at[4];
    for (int k = 0; k < 4; ++k)
      at[k] = dispersion_wave((piece + k / 3.0) / DispersionWaves::pieces_per_unit);
    pieces.push_back(
        {cubic(at[0].f, at[1].f, at[2].f, at[3].f), cubic(at[0].u, at[1].u, at[2].u, at[3].u)});
  }
  return pieces;
}

void Extras::run_mesh(int state, bool dispersion, MeshShare share) {
  if (share.weight == 0 && !c_.with_totals) return;
  const MeshView& mesh = executor_.mesh();
  const std::size_t slots = c_.w.slot_capacity;
  float lj_scale = 0;
  if (dispersion) {
    const float largest = *std::ranges::max_element(tables_.root_c6);
    if (largest == 0) return;
    int exponent = 0;
    std::frexp(largest_source(topology_) / largest, &exponent);
    lj_scale = std::ldexp(1.0F, exponent - 1);
  }
  launch(FillSources{c_, state, lj_scale, share.weight, to_spread_, to_gather_}, slots + 1);

  // Without `reduce` nothing is written to the energies, which only ask for the tallies.
  Step pass{step_.positions, step_.box,  {.totals_memory = home_, .terms = Terms::mesh},
            step_.stream,    to_spread_, mesh_tally_};
  if (c_.with_totals && !dispersion) pass.outputs.energies = reinterpret_cast<Energies*>(totals_);
  if (dispersion) {
    const double beta = c_.grid.beta;
    const double strength = -elementary::pi / elementary::inverse_sqrt_pi * beta * beta * beta;
    executor_.run(pass, frame_, {Stage::spread, Stage::fft});
    launch(SolveDispersion{c_,
                           mesh,
                           {dispersion_waves_},
                           static_cast<float>(elementary::pi / beta),
                           static_cast<float>(strength / step_.box.volume() / lj_scale / lj_scale),
                           share},
           divide_up<std::size_t>(mesh.waves(), SolveDispersion::waves_per_item));
    executor_.run(pass, frame_, {Stage::ifft, Stage::ifft});
    if (c_.with_atom_values) launch(ProbeMesh{c_, mesh, to_spread_}, slots);
  } else {
    executor_.run(pass, frame_, {Stage::spread, Stage::ifft});
    if (c_.with_totals)
      launch(TakeTallies{c_, mesh_tally_, plan_->tally_rounding, share}, tally_count);
  }
  if (share.weight == 0) return;
  pass.sources = to_gather_;
  executor_.run(pass, frame_, {Stage::gather, Stage::gather});
}

void Extras::work_on_meshes() {
  if (c_.with_atom_values && plan_->has_charge_mesh()) {
    launch(ProbeMesh{c_, executor_.mesh(), nullptr}, c_.w.slot_capacity);
  }
  const auto run_states = [&](bool dispersion, bool differ, const float(&weights)[state_count]) {
    if (!differ) return run_mesh(0, dispersion, {1, 0});
    run_mesh(0, dispersion, {weights[0], -1});
    run_mesh(1, dispersion, {weights[1], 1});
  };
  if (topology_.has_perturbed_atoms && plan_->has_charge_mesh()) {
    run_states(false, tables_.charges_differ, c_.weights.coulomb);
  }
  if (c_.has_lj_grid()) run_states(true, tables_.roots_differ, c_.weights.lj);
}

}  // namespace nbtwin::extras
