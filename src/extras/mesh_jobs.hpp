#pragma once

#include "extras/common.hpp"
#include "physics/spline.hpp"

// The jobs around a further run of the mesh stages, on other sources than the charges in `xq`.
namespace nbtwin::extras {

/// What one run adds to the totals.
struct MeshShare {
  float weight;
  float slope;  ///< The weight's derivative by lambda.
};

/// An item is a slot, the far one included.
struct FillSources {
  Common c;
  int state;
  float lj_scale;  ///< 0 for the charges; else it takes the roots of c6 to the grid's range.
  float weight;
  Float4* to_spread;
  Float4* to_gather;

  NBTWIN_JOB void operator()(int slot, int /*worker*/) const {
    const std::int32_t atom = slot < c.slot_count() ? c.w.anchor[slot].atom : no_atom;
    Float4 xq = c.w.xq[slot];
    xq.w = 0;
    if (atom != no_atom) {
      xq.w = lj_scale == 0 ? c.atoms.charge[state][atom]
                           : lj_scale * c.atoms.root_c6[c.atoms.type[state][atom]];
    }
    to_spread[slot] = xq;
    to_gather[slot] = {xq.x, xq.y, xq.z, weight * xq.w};
  }
};

/// Moves what the `solve` stage has tallied to the totals. An item is a tally.
struct TakeTallies {
  Common c;
  double* tally;
  TallyRounding rounding;
  MeshShare share;

  NBTWIN_JOB void operator()(int which, int worker) const {
    double sum = 0;
    for (int copy = 0; copy < tally_copies; ++copy) sum += tally[copy * tally_pitch + which];
    for (int copy = 0; copy < tally_copies; ++copy) tally[copy * tally_pitch + which] = 0;
    if (rounding.offset != 0 && !(fabs(sum) < rounding.offset / 3)) {
      announce(c.w.faults->tally_overflow, 1);
    }
    c.totals.add(worker, which, share.weight * sum);
    if (which == tally_reciprocal) c.totals.add(worker, total_coulomb_slope, share.slope * sum);
  }
};

/// The `solve` stage of LJ-PME. An item is a few waves in a row.
struct SolveDispersion {
  static constexpr int waves_per_item = 8;
  Common c;
  MeshView mesh;
  DispersionWaves table;
  float to_x;       ///< pi / beta
  float prefactor;  ///< -pi^1.5 beta^3 / volume, over the square of the sources' scale.
  MeshShare share;

  NBTWIN_JOB void operator()(int item, int worker) const {
    const int first = item * waves_per_item;
    const int end = lesser(first + waves_per_item, static_cast<int>(mesh.waves()));
    const int row = first / mesh.waves_z();
    Int3 k{row / mesh.size.y, row % mesh.size.y, first % mesh.waves_z()};
    float energy = 0;
    Symmetric<float> pull{};
    for (int index = first; index < end; ++index) {
      const Int3 numbers{wave_number(k.x, mesh.size.x), wave_number(k.y, mesh.size.y), k.z};
      const Float3 m = c.lattice.inverse.apply_transposed(numbers.as<float>());
      const DispersionWave<float> wave = table.at(to_x * sqrtf(norm2(m)));
      const float strength = prefactor * mesh.deconvolution[0][k.x] * mesh.deconvolution[1][k.y] *
                             mesh.deconvolution[2][k.z];
      const Complex<float> amplitude = mesh.spectrum[index];
      mesh.spectrum[index] = (strength * wave.f) * amplitude;
      if (c.with_totals) {
        const float half = 0.5F * wave_copies(k.z, mesh.size.z) * strength * norm2(amplitude);
        const Float3 p = (2 * half * wave.u * to_x * to_x) * m;
        energy += half * wave.f;
        pull = {pull.xx + p.x * m.x, pull.xy + p.x * m.y, pull.xz + p.x * m.z,
                pull.yy + p.y * m.y, pull.yz + p.y * m.z, pull.zz + p.z * m.z};
      }
      if (++k.z < mesh.waves_z()) continue;
      k = k.y + 1 < mesh.size.y ? Int3{k.x, k.y + 1, 0} : Int3{k.x + 1, 0, 0};
    }
    if (!c.with_totals) return;
    const double weight = share.weight;
    c.totals.add(worker, total_lj_reciprocal, weight * energy);
    c.totals.add(worker, total_lj_slope, share.slope * energy);
    for_each_tally(Symmetric<float>{energy + pull.xx, pull.xy, pull.xz, energy + pull.yy, pull.yz,
                                    energy + pull.zz},
                   [&](Tally which, float term) { c.totals.add(worker, which, weight * term); });
  }
};

/// The mesh's share of each atom's values. An item is a slot.
struct ProbeMesh {
  Common c;
  MeshView mesh;
  const Float4* lj_sources;  ///< Null if the mesh holds the electrostatic potential.

  template <int Order>
  NBTWIN_JOB void probe(int slot, const AtomSums::Place& sums) const {
    const GridPlace place = grid_place(c.lattice.inverse, mesh.size, c.w.xq[slot]);
    const auto x = spline<Order>(place.rest.x);
    const auto y = spline<Order>(place.rest.y);
    auto z = spline<Order>(place.rest.z);
    const auto row = [&](int a, int b) {
      return GridRow<Order>::of([&](int k) {
        return mesh.potential[grid_index(mesh.size, place.point + Int3{a, b, k})];
      });
    };
    // With the weights for slopes, the gradient's last component is the value.
    for (int round = lj_sources == nullptr ? 0 : 1; round < 2; ++round) {
      for (int k = 0; k < Order && round == 1; ++k) z.slope[k] = z.weight[k];
      const Float3 found = interpolate_gradient<Order>(x, y, z, row);
      if (round == 0) {
        AtomSums::add(sums, atom_field, mesh_force(c.lattice.inverse, mesh.size, 1.0F, found));
      } else if (lj_sources == nullptr) {
        AtomSums::add(sums, atom_potential, found.z);
      } else {
        AtomSums::add(sums, atom_energy, 0.5F * lj_sources[slot].w * found.z);
      }
    }
  }

  NBTWIN_JOB void operator()(int slot, int worker) const {
    if (slot >= c.slot_count() || c.w.anchor[slot].atom == no_atom) return;
    if (c.w.state->step_is_void != 0) return;  // Before the first sort, no slot has a position.
    const AtomSums::Place sums = c.atom_sums.row(worker, slot);
    if (mesh.order == 4) return probe<4>(slot, sums);
    if (mesh.order == 5) return probe<5>(slot, sums);
    probe<6>(slot, sums);
  }
};

}  // namespace nbtwin::extras
