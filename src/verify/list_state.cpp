#include "verify/list_state.hpp"

#include <algorithm>

namespace nbtwin::verify {

/// Calls `use(copy, the executor's array, count)`.
template <class Self, class Use>
void ListState::for_each_array(Self& self, const Workspace& w, const ListStorage& storage,
                               const Use& use) {
  const SortLimits limits = SortLimits::of(std::max(self.atoms_, 1));
  const std::size_t slots = limits.slots;
  use(self.xq_, w.xq, slots);
  use(self.prune_anchor_, w.prune_anchor, slots);
  use(self.anchor_, w.anchor, slots);
  use(self.type_, w.type, slots);
  use(self.weight_, w.weight, slots);
  use(self.slot_of_, w.slot_of, self.atoms_);
  use(self.column_start_, w.column_start, limits.columns + 1);
  use(self.cell_start_, w.cell_start, limits.cells);
  use(self.bounds_, w.bounds, slots / cluster_size);
  use(self.outer_headers_, w.outer, slots / cluster_size);
  use(self.inner_headers_, w.inner, slots / cluster_size);
  use(self.perturbed_lists_, w.perturbed_lists,
      std::size_t{perturbed_strands} * w.topology.perturbed_count);
  use(self.outer_, storage.outer, self.words_);
  use(self.inner_, storage.inner, self.words_);
}

ListState::ListState(Executor& from, bool with_charges)
    : state_(from.read(from.workspace().state)), atoms_(from.workspace().topology.atom_count) {
  const Workspace& w = from.workspace();
  const ListStorage storage = from.read(w.storage);
  if (with_charges) charges_ = from.read(w.topology.charge, atoms_);
  words_ = std::min(state_.list_chunks, storage.capacity) * chunk_size;
  for_each_array(*this, w, storage, [&](auto& copy, const auto* array, std::size_t count) {
    copy = from.read(array, count);
  });

  // The CPU reads whole batches, and needs the padding that the GPU's search leaves out.
  for (const ListHeader& list : outer_headers_) {
    const bool in_use = &list - outer_headers_.data() < state_.cluster_count && list.end > 0;
    const std::size_t end = list.entries_at() + round_up(list.end, chunk_size);
    if (!has_lists() || !in_use || end > words_ || list.masks_at() > list.entries_at()) continue;
    Entry* words = outer_.data();
    std::fill(words + list.masks_at() + list.masked_end, words + list.entries_at(), 0);
    std::fill(words + list.entries_at() + list.end, words + end, w.padding_entry(state_.images));
  }
}

void ListState::restore(Executor& to) const {
  const Workspace& w = to.workspace();
  to.reserve_lists(words_ / chunk_size);
  // Kernels read past a list's end, and must find entries there that are numbered like the rest.
  if (to.read(&w.state->images) != state_.images) {
    const ListStorage storage = to.read(w.storage);
    for (Entry* list : {storage.outer, storage.inner})
      to.write(list, std::vector<Entry>(storage.capacity * chunk_size));
  }
  State state = state_;
  state.generation = w.topology.generation;
  to.write(w.state, state);
  for_each_array(
      *this, w, to.read(w.storage),
      [&](const auto& copy, auto* array, std::size_t /*count*/) { to.write(array, copy); });
  to.write(w.topology.charge, charges_);
  to.adopt_lists();
}

History ListState::history(const Box& box) const {
  History history;
  const UprightBox u = upright(box, {});
  if (!has_lists() || u.open != 0 || u.flaw != Flaw::none) return history;
  for (const Renewal renewal : {Renewal::search, Renewal::prune}) {
    if (renewal == Renewal::prune && state_.inner.age == state_.outer.age) break;
    std::vector<Vec3> positions;
    positions.reserve(atoms_);
    for (const std::int32_t slot : slot_of_) {
      const Float3 s =
          renewal == Renewal::search ? anchor_.at(slot).s : prune_anchor_.at(slot).xyz();
      const auto [x, y, z] = u.turn.to_caller(u.box.apply(s.as<double>() + state_.origin));
      positions.push_back({x, y, z});
    }
    history.add({std::move(positions), box, renewal});
  }
  return history;
}

}  // namespace nbtwin::verify
