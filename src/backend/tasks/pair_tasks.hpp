// The pairs that are taken one at a time: perturbed ones, and those excluded and 1-4 pairs that the
// pair kernel's launch leaves out.
#pragma once

#include "backend/tasks/contact.hpp"
#include "layout/perturbed_list.hpp"

namespace nbtwin {

struct PairTask : Task {
  static constexpr bool adds_to_slots = true;
};

/// Adds up one pair's terms over the states A and B, and their derivatives by lambda.
template <class Sums>
class StateMixer {
 public:
  NBTWIN_TASK StateMixer(const TaskContext& c, Sums& sums)
      : c_(c), sums_(sums), weights_(StateWeights::of(c.step.lambdas)) {}

  /// `unit` for unit charges, times `qq` of each state.
  NBTWIN_TASK void add_linear_coulomb(const VdwSum<float>& unit, float qq_a, float qq_b) {
    const float qq = mixed(weights_.coulomb, qq_a, qq_b);
    term.force += qq * unit.force;
    term.coulomb += qq * unit.energy;
    if (c_.request.totals && qq_a != qq_b)
      sums_.tally(tally_coulomb_slope, (qq_b - qq_a) * unit.energy);
  }
  NBTWIN_TASK void add_linear_vdw(const VdwSum<float>& a, const VdwSum<float>& b) {
    term.force += mixed(weights_.vdw, a.force, b.force);
    term.vdw += mixed(weights_.vdw, a.energy, b.energy);
    if (c_.request.totals && a.energy != b.energy) sums_.tally(tally_lj_slope, b.energy - a.energy);
  }

  /// With the soft core; see physics/soft_core.hpp.
  template <class Form>
  NBTWIN_TASK void add_softened(const Coupling (&states)[state_count], float r2, const Form& form) {
    PerturbedTerm own{};
    for (int other = -1; other < c_.request.other_count; ++other) {
      const StateWeights weights =
          other < 0 ? weights_ : StateWeights::of(c_.w.topology.other_states[other]);
      const PerturbedTerm there =
          perturbed_pair<TaskMath>(c_.pairs.soft_core, weights, states, r2, form);
      if (other < 0) {
        own = there;
      } else {
        sums_.wide(wide_other_states + other, (double{there.coulomb.energy} - own.coulomb.energy) +
                                                  (double{there.vdw.energy} - own.vdw.energy));
      }
    }
    term.force += own.coulomb.force + own.vdw.force;
    term.coulomb += own.coulomb.energy;
    term.vdw += own.vdw.energy;
    if (!c_.request.states) return;
    sums_.wide(wide_coulomb_dv, own.coulomb.dv_dlambda);
    sums_.wide(wide_lj_dv, own.vdw.dv_dlambda);
  }

  PairTerm<float> term{};

 private:
  NBTWIN_TASK static float mixed(const float (&weights)[state_count], float a, float b) {
    return a == b ? a : weights[0] * a + weights[1] * b;
  }

  const TaskContext& c_;
  Sums& sums_;
  StateWeights weights_;
};

/// What acts between two listed atoms, as a `Form`. A method without a mesh is cut off at the
/// softened distance. A mesh has counted the pair at the true one, and so is cut off there.
struct ListedForm {
  using Fit = ScreenedCoulomb<any_degree>;
  const PairPlan& p;
  TypePairLookup lookup[state_count];
  float true_r2;

  [[nodiscard]] NBTWIN_TASK VdwSum<float> screening(float r2) const {
    // Up to a longer van der Waals cut-off, the soft core still takes the place of the mesh's 1/r.
    if (!(r2 < p.pair.coulomb_cutoff2)) {
      const Distance<float> r = distance<TaskMath>(r2);
      return {-r.inverse2 * r.inverse, -r.inverse};
    }
    return {-Fit::screening_force<TaskMath>(p.pair.screening, r2),
            -Fit::screening_potential<TaskMath>(p.pair.screening, r2)};
  }
  [[nodiscard]] NBTWIN_TASK Coupling coupling(int state, float qq) const {
    const PotentialSet set = p.pair.vdw.set;
    Coupling c{qq, (set & set_of<LennardJones>) != 0 ? lookup[state](0) : Coefficients<float>{},
               false};
    for (int plane = planes_of(set & set_of<LennardJones, MeshDispersion>); plane < planes_of(set);
         ++plane) {
      c.has_other_vdw = c.has_other_vdw || same_bits<std::uint64_t>(lookup[state](plane)) != 0;
    }
    return c;
  }

  [[nodiscard]] NBTWIN_TASK VdwTerm<float> coulomb(const Distance<float>& r,
                                                   const VdwTerm<float>& bare) const {
    if (p.exclusion.beta > 0) return bare;
    if (!(r.r2 < p.pair.coulomb_cutoff2)) return {0, 0};
    const VdwSum<float> s = screening(r.r2);
    return {bare.virial + s.force * r.r2, bare.energy + s.energy};
  }
  [[nodiscard]] NBTWIN_TASK VdwTerm<float> vdw(int state, const Distance<float>& r,
                                               const VdwTerm<float>& bare) const {
    const VdwParameters& v = p.pair.vdw;
    if (!is_inside(r)) return {0, 0};
    const VdwTerm<float> lj = apply_modifier<any_modifier, TaskMath>(
        v, bare, LennardJones::offsets<TaskMath>(v, coupling(state, 0).lj), r);
    VdwSum<float> others{};
    AnyVdw::Without<LennardJones, MeshDispersion>::add<TaskMath>(v, lookup[state], r, others);
    return {lj.virial + others.force * r.r2, lj.energy + others.energy};
  }
  [[nodiscard]] NBTWIN_TASK float fade(const Distance<float>& r) const {
    return is_inside(r)
               ? apply_modifier<any_modifier, TaskMath>(p.pair.vdw, VdwTerm<float>{0, 1}, {}, r)
                     .energy
               : 0;
  }
  [[nodiscard]] NBTWIN_TASK bool is_inside(const Distance<float>& r) const {
    return (p.pair.vdw.beta > 0 ? true_r2 : r.r2) < p.pair.vdw.cutoff2;
  }
};

/// Two atoms of which one or both are perturbed, at the separation `d`, inside the cut-off.
template <class Sums>
NBTWIN_TASK void add_perturbed_pair(const TaskContext& c, AtomPair slots, const Float3& d, float r2,
                                    Sums& sums) {
  const Workspace& w = c.w;
  const AtomStates i = w.topology.states_of(w.anchor[slots.i].atom);
  const AtomStates j = w.topology.states_of(w.anchor[slots.j].atom);
  const ListedForm form{
      c.pairs,
      {w.topology.lookup(i.type[0], j.type[0]), w.topology.lookup(i.type[1], j.type[1])},
      r2};
  const Coupling states[]{form.coupling(0, i.charge[0] * j.charge[0]),
                          form.coupling(1, i.charge[1] * j.charge[1])};
  StateMixer<Sums> mixer(c, sums);
  mixer.add_softened(states, r2, form);
  if (c.pairs.exclusion.beta > 0)
    mixer.add_linear_coulomb(form.screening(r2), states[0].qq, states[1].qq);
  if (const VdwParameters& vdw = c.pairs.pair.vdw; vdw.beta > 0 && r2 < vdw.cutoff2) {
    VdwSum<float> smooth[state_count]{};
    NBTWIN_UNROLL
    for (int state = 0; state < state_count; ++state) {
      OnlyVdw<MeshDispersion>::add<TaskMath>(vdw, form.lookup[state], distance<TaskMath>(r2),
                                             smooth[state]);
    }
    mixer.add_linear_vdw(smooth[0], smooth[1]);
  }
  add_contact(w, c.request, sums, slots, {mixer.term, d, 0, 0});
}

/// The same for two others.
template <class Sums>
NBTWIN_TASK void add_plain_pair(const Workspace& w, const PairParameters& pair,
                                const Request& request, AtomPair slots, const Float3& d, float r2,
                                Sums& sums, bool with_vdw = true) {
  const float qi = w.xq[slots.i].w;
  const float qj = w.xq[slots.j].w;
  const PairTerm<float> term = evaluate_pair<TaskMath, AnyVdw, true>(
      pair, ScreenedCoulomb<any_degree>{pair.coulomb_cutoff2}, r2, qi * qj,
      w.topology.lookup(with_vdw ? w.type[slots.i] : 0, w.type[slots.j]));
  add_contact(w, request, sums, slots, {term, d, qi, qj});
}

/// The pairs of layout/perturbed_list.hpp. So many `lanes` share a list, and each is an item.
struct PerturbedPairs : PairTask {
  int lanes;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    const int index = item / lanes;
    const PerturbedList list = c.w.perturbed_lists[index];
    if (c.is_void() || item % lanes >= list.count) return;
    const std::int32_t atom = c.w.topology.perturbed_atoms[index / perturbed_strands];
    for (int k = item % lanes; k < list.count; k += lanes)
      add_pair(c, atom, entry_of(c, index, list, k), sums);
  }

 private:
  /// A list for which storage ran out is found afresh. The atoms have then just been sorted.
  NBTWIN_TASK static Entry entry_of(const TaskContext& c, int index, const PerturbedList& list,
                                    int k) {
    if (list.first_chunk != ListHeader::unlisted)
      return c.w.storage->outer[std::size_t{list.first_chunk} * chunk_size + k];
    Entry found = c.w.padding_entry(c.step.geometry.images);
    for_each_partner(c.w, c.step.geometry, index, [&](Entry entry) {
      if (k-- == 0) found = entry;
    });
    return found;
  }

  template <class Sums>
  NBTWIN_TASK static void add_pair(const TaskContext& c, std::int32_t atom, Entry entry,
                                   Sums& sums) {
    const Workspace& w = c.w;
    const Geometry& geometry = c.step.geometry;
    const Images images = geometry.images;
    const AtomPair slots{w.slot_of[atom], static_cast<std::int32_t>(images.slot_of(entry))};
    const Float3 d =
        w.xq[slots.i].xyz() -
        (w.xq[slots.j].xyz() + w.shift(images, geometry.lattice.box, images.image_of(entry)));
    const float r2 = separation2<TaskMath>(d);
    if (r2 < c.pairs.pair.cutoff2) add_perturbed_pair(c, slots, d, r2, sums);
  }
};

/// Two atoms of the topology at their nearest image.
struct NearestPair {
  AtomPair slots;
  AtomStates i, j;
  Float3 d;
  float r2;

  NBTWIN_TASK NearestPair(const TaskContext& c, AtomPair atoms)
      : slots{c.w.slot_of[atoms.i], c.w.slot_of[atoms.j]},
        i(c.w.topology.states_of(atoms.i)),
        j(c.w.topology.states_of(atoms.j)),
        d(nearest_image(c.step.geometry.lattice, c.w.xq[slots.i].xyz() - c.w.xq[slots.j].xyz())),
        r2(separation2<TaskMath>(d)) {}
};

/// In a small cell, an atom meets its own images, and every image of an excluded partner but the
/// nearest. The lists leave out all of those, since the nearest may change at any step. So many
/// `lanes` share an atom, and each is an item.
struct OtherImages : PairTask {
  int lanes;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    if (c.is_void()) return;
    const TopologyView& t = c.w.topology;
    const Geometry& geometry = c.step.geometry;
    const float radius = sqrtf(c.pairs.pair.cutoff2) + geometry.rounding;
    const std::int32_t atom = item / lanes;
    for (std::int32_t k = t.partner_start[atom] - 1; k < t.partner_start[atom + 1]; ++k) {
      const std::int32_t other = k < t.partner_start[atom] ? atom : t.partner[k];
      if (other < atom) continue;
      const NearestPair pair(c, {atom, other});
      const bool is_perturbed = t.is_perturbed(atom) || t.is_perturbed(other);
      const auto add = [&](const Float3& d) {
        const float r2 = separation2<TaskMath>(d);
        if (!(r2 < c.pairs.pair.cutoff2)) return;
        is_perturbed ? add_perturbed_pair(c, pair.slots, d, r2, sums)
                     : add_plain_pair(c.w, c.pairs.pair, c.request, pair.slots, d, r2, sums);
      };
      for_each_other_image(geometry.lattice, pair.d, radius, other == atom, item % lanes, lanes,
                           add);
    }
  }
};

/// An item is an excluded pair, from `first` on. It takes out what the meshes count for it.
struct ExcludedPairs : PairTask {
  int first;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    if (c.is_void()) return;
    const TopologyView& t = c.w.topology;
    const NearestPair pair(c, t.excluded[first + item]);
    const auto& [slots, i, j, d, r2] = pair;
    const PairTerm<float> unit = exclusion<TaskMath>(c.pairs.exclusion, r2, 1);
    StateMixer<Sums> mixer(c, sums);
    mixer.term = {0, 0, 0, unit.force, unit.coulomb};
    mixer.add_linear_coulomb({unit.force, unit.coulomb}, i.charge[0] * j.charge[0],
                             i.charge[1] * j.charge[1]);
    if (const VdwParameters& vdw = c.pairs.pair.vdw; (vdw.set & set_of<MeshDispersion>) != 0) {
      const int plane = planes_of<Potentials::index_of<MeshDispersion>>(vdw.set);
      const float a = t.lookup(i.type[0], j.type[0])(plane).first;
      const float b = t.lookup(i.type[1], j.type[1])(plane).first;
      const VdwSum<float> s = MeshDispersion::excluded<TaskMath>(vdw, r2);
      mixer.add_linear_vdw({a * s.force, a * s.energy}, {b * s.force, b * s.energy});
    }
    add_contact(c.w, c.request, sums, slots, {mixer.term, d, i.charge[0], j.charge[0]});
  }
};

/// An item is a 1-4 pair, from `first` on.
struct ScaledPairs : PairTask {
  int first;

  struct BareForm {
    NBTWIN_TASK static VdwTerm<float> coulomb(const Distance<float>& /*r*/,
                                              const VdwTerm<float>& bare) {
      return bare;
    }
    NBTWIN_TASK static VdwTerm<float> vdw(int /*state*/, const Distance<float>& /*r*/,
                                          const VdwTerm<float>& bare) {
      return bare;
    }
    NBTWIN_TASK static float fade(const Distance<float>& /*r*/) { return 1; }
  };

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    if (c.is_void()) return;
    const TopologyView& t = c.w.topology;
    const int index = first + item;
    const NearestPair pair(c, t.scaled[index]);
    const auto& [slots, i, j, d, r2] = pair;
    const ScaledTerm a = t.scaled_term[index];
    const bool is_plain = index < t.scaled_count.plain;
    const ScaledDetails more =
        is_plain ? ScaledDetails{} : t.scaled_details[index - t.scaled_count.plain];
    const bool follows = !is_plain && a.charge_scale != 0;
    const Coupling states[]{
        {follows ? a.charge_scale * i.charge[0] * j.charge[0] : a.qq, a.lj, false},
        {follows ? a.charge_scale * i.charge[1] * j.charge[1] : more.qq_in_b, more.lj_in_b, false}};
    StateMixer<Sums> mixer(c, sums);
    if (more.is_perturbed) {
      mixer.add_softened(states, r2, BareForm{});
    } else {
      mixer.term = scaled_pair<TaskMath>(r2, states[0].qq, a.lj);
    }
    // A pair that does not follow the charges is in no potential, but still in the atoms' energies.
    add_contact(c.w, c.request, sums, slots,
                {mixer.term, d, a.charge_scale * i.charge[0], a.charge_scale * j.charge[0]},
                !more.counts_as_short_range, a.charge_scale == 0 ? mixer.term.coulomb : 0);
  }
};

/// The self terms, for each atom and each group; the totals have them as sums. An item is an atom.
struct SelfTerms : PairTask {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int atom, Sums& sums) const {
    if (c.is_void()) return;
    const TopologyView& t = c.w.topology;
    const AtomStates own = t.states_of(atom);
    const StateWeights weights = StateWeights::of(c.step.lambdas);
    const VdwParameters& vdw = c.pairs.pair.vdw;
    double coulomb = 0;
    double dispersion = 0;
    for (int state = 0; state < state_count; ++state) {
      coulomb +=
          weights.coulomb[state] * c.pairs.self_factor * own.charge[state] * own.charge[state];
      if ((vdw.set & set_of<MeshDispersion>) == 0) continue;
      const int plane = planes_of<Potentials::index_of<MeshDispersion>>(vdw.set);
      dispersion += weights.vdw[state] * MeshDispersion::self_factor(vdw) *
                    t.lookup(own.type[state], own.type[state])(plane).first;
    }
    if (c.request.groups) sums.group(t.group[atom], t.group[atom], false, coulomb, dispersion);
    if (!c.request.atom_values) return;
    const int slot = c.w.slot_of[atom];
    sums.add(field_plane, slot,
             {0, 0, 0, static_cast<float>(2 * c.pairs.self_factor * own.charge[0])});
    if (dispersion != 0) sums.add(force_plane, slot, {0, 0, 0, static_cast<float>(dispersion)});
  }
};

}  // namespace nbtwin
