// One pair's share, and the mesh's share at one atom, of all that a step asks for.
#pragma once

#include "backend/tasks/task.hpp"

namespace nbtwin {

/// `slots` are those of the contact's i and j. A `scaled` pair counts in the 1-4 terms.
template <class Sums>
NBTWIN_TASK void add_contact(const Workspace& w, const Request& request, Sums& sums, AtomPair slots,
                             const Contact<float>& contact, bool scaled = false,
                             float unshared_energy = 0) {
  const auto add = [&]<class Accumulator>(Accumulator /*kind*/, float energy) {
    float at[2][2 * SlotSums::plane_width]{};
    Accumulator::template add<TaskMath>(contact, at[0], at[1]);
    NBTWIN_UNROLL
    for (int end = 0; end < 2; ++end) {
      const float* v = at[end];
      const int slot = end == 0 ? slots.i : slots.j;
      sums.add(Accumulator::first_plane, slot, {v[0], v[1], v[2], v[3] + energy});
      if (Accumulator::width > SlotSums::plane_width)
        sums.add(Accumulator::first_plane + 1, slot, {v[4], v[5], v[6], v[7]});
    }
  };
  request.atom_values ? add(ValueAccumulator{}, unshared_energy / 2) : add(ForceAccumulator{}, 0);
  if (request.atom_virials) add(VirialAccumulator{}, 0);
  if (request.groups) {
    const std::uint8_t* group = w.topology.group;
    sums.group(group[w.anchor[slots.i].atom], group[w.anchor[slots.j].atom], scaled,
               contact.term.coulomb, contact.term.vdw);
  }
  if (!request.totals) return;
  PairSums<float> totals{};
  add_to_sums<TaskMath>(contact.term, contact.d, totals);
  for_each_tally(totals, scaled, [&](Tally which, float term) { sums.tally(which, term); });
}

/// What `gather` does with a channel's potential at one atom, beside the force.
template <class Sums>
NBTWIN_TASK void add_mesh_values(const MeshChannel& channel, const Request& request, int stress,
                                 Sums& sums, int slot, std::int32_t atom, float source,
                                 const Float3& field, float potential) {
  const float half = 0.5F * source * potential;
  if (stress != no_stress) {
    const auto share = [&](int k) { return stress % SlotSums::plane_width == k ? half : 0; };
    return sums.add(diagonal_plane + stress / SlotSums::plane_width, slot,
                    {share(0), share(1), share(2), share(3)});
  }
  const MeshKernel kernel = channel.influence.kernel;
  if (request.totals && channel.is_mixture)
    sums.tally(slope_tally(kernel), channel.sources[atom].y * potential);
  if (!request.atom_values) return;
  if (kernel != MeshKernel::dispersion)
    return sums.add(field_plane, slot, with_fourth(field, potential));
  sums.add(force_plane, slot, {0, 0, 0, half});
}

}  // namespace nbtwin
