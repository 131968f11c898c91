#include "distributed/border.hpp"

#include <set>

#include "distributed/id_map.hpp"
#include "distributed/refusals.hpp"

namespace nbtwin::mpi {

Border::Border(Group& group, const Surroundings& around, const AtomOwnership& owned,
               std::span<const Place> places, double density)
    : exclusion_(around.plan.pairs.exclusion) {
  const std::vector<Region> regions = group.gather(region_of(places));
  Mail<std::int32_t> exports(group.size());
  std::vector<char> meets_guests;
  const Mail<Guest> guests = group.exchange<Guest>([&](Mail<Guest>& mail) {
    meets_guests.resize(places.size());
    for (int rank = 0; rank < group.size(); ++rank) {
      for (const Contact& contact :
           find_contacts(regions, group.rank(), rank, around.geometry, around.reach)) {
        for (std::int32_t atom = 0; atom < std::ssize(places); ++atom) {
          if (!contact.own.contains(places[atom])) continue;
          if (contact.imports) {
            meets_guests[atom] = 1;
          } else {
            exports[rank].push_back(atom);
          }
        }
      }
      std::ranges::sort(exports[rank]);
      for (const std::int32_t atom : exports[rank]) {
        mail[rank].push_back({owned.identity(atom), places[atom]});
      }
    }
  });

  group.together([&] {
    std::vector<std::size_t> imports(guests.size());
    std::ranges::transform(guests, imports.begin(), [](const auto& some) { return some.size(); });
    near_ = std::make_unique<Halo>(group, Tag::halo, exports, imports);
    const std::vector<Crossing> crossings = deal_crossings(group, owned, guests, exports);
    for (const Crossing& crossing : crossings) meets_guests[crossing.own] = 1;
    for (std::int32_t atom = 0; atom < std::ssize(places); ++atom) {
      if (meets_guests[atom] != 0 && near_->guest_count() > 0) own_.push_back(atom);
    }
    places_.resize(own_.size() + near_->guest_count());
    if (own_.empty()) {
      no_forces_.resize(near_->guest_count());
    } else {
      make_part(around, owned, places, guests, crossings, density);
    }
  });
}

std::vector<Crossing> Border::deal_crossings(const Group& group, const AtomOwnership& owned,
                                             const Mail<Guest>& guests,
                                             const Mail<std::int32_t>& exports) {
  IdMap visiting(near_->guest_count());
  for (const auto& some : guests) {
    for (const Guest& guest : some) visiting.insert(guest.identity.id, 0);
  }

  // Both owners come to the same decision. Where both could take a pair, the lower id's does.
  std::vector<Crossing> near;
  Mail<std::int32_t> far_exports(group.size());
  std::vector<std::size_t> far_imports(group.size());
  for (const Crossing& c : owned.crossings) {
    const bool has_lower = c.other.id == c.pair.j;
    const bool meet_here = visiting[c.other.id] != IdMap::absent;
    const bool meet_there = std::ranges::binary_search(exports[c.rank], c.own);
    if (meet_here && (has_lower || !meet_there)) near.push_back(c);
    if (meet_here || meet_there) continue;
    if (!has_lower) {
      far_exports[c.rank].push_back(c.own);
      continue;
    }
    ++far_imports[c.rank];
    const double charges = owned.system.charges[c.own] * c.other.charge;
    const double scaled =
        c.pair.charge_scale != 0 ? c.pair.charge_scale * charges : c.pair.charge_product;
    far_pairs_.push_back(
        {c.own, c.other.id, c.pair.i, c.is_exclusion, c.pair.counts_as_short_range,
         static_cast<float>(owned.whole->coulomb_constant * (c.is_exclusion ? charges : scaled)),
         LennardJones::coefficients(c.pair.lj)});
  }
  far_ = std::make_unique<Halo>(group, Tag::far_pairs, far_exports, far_imports);
  far_places_.resize(far_pairs_.size());
  far_forces_.resize(far_pairs_.size());
  return near;
}

void Border::make_part(const Surroundings& around, const AtomOwnership& owned,
                       std::span<const Place> places, const Mail<Guest>& guests,
                       const std::vector<Crossing>& crossings, double density) {
  System system;
  std::vector<std::int32_t> ids;
  IdMap numbers(places_.size());
  const auto add = [&](const Identity& atom, const Place& place) {
    numbers.insert(atom.id, static_cast<std::int32_t>(ids.size()));
    places_[ids.size()] = place;
    ids.push_back(atom.id);
    system.charges.push_back(atom.charge);
    system.types.push_back(atom.type);
  };
  for (const std::int32_t atom : own_) add(owned.identity(atom), places[atom]);
  for (const auto& some : guests) {
    for (const Guest& guest : some) add(guest.identity, guest.place);
  }
  for (const Crossing& crossing : crossings) {
    ScaledPair pair = crossing.pair;
    pair.i = numbers[pair.i];
    pair.j = numbers[pair.j];
    if (crossing.is_exclusion) {
      system.exclusions.push_back({pair.i, pair.j});
    } else {
      system.pairs.push_back(pair);
    }
  }
  const std::shared_ptr<Topology> topology =
      owned.as_part({system, around.plan.settings, owned.potentials.table()}, around.plan.settings);
  topology->second_side = static_cast<std::int32_t>(own_.size());
  // The mesh and the self term of each atom are with its owner's other part.
  topology->largest_charge = 0;
  topology->in_state = {};
  part_.emplace(around, topology, places_, std::move(ids), density / 3);
}

void Border::send_places(std::span<const Place> places) {
  near_->send_places(places, places_.data() + own_.size());
  far_->send_places(places, far_places_.data());
}

void Border::progress() { near_->messages().progress(); }

void Border::await_places() {
  near_->messages().wait_for_receives();
  far_->messages().wait_for_receives();
}

void Border::compute(std::span<const Place> places, const Box& box, const Geometry& geometry,
                     bool prunes, Totals* totals) {
  compute_far_pairs(places, geometry, totals);
  if (!part_) return;
  std::ranges::transform(own_, places_.begin(), [&](std::int32_t atom) { return places[atom]; });
  part_->load(places_, box, Terms::short_range, totals);
  if (prunes) part_->prune_anyway();
  part_->run_to(Stage::reduce, totals);
}

void Border::compute_far_pairs(std::span<const Place> places, const Geometry& geometry,
                               Totals* totals) {
  using Math = ScalarMath<false>;
  for (std::size_t k = 0; k < far_pairs_.size(); ++k) {
    const FarPair& pair = far_pairs_[k];
    const Float3 d = separation(geometry, far_places_[k], places[pair.own]);
    const float r2 = separation2<Math>(d);
    const PairTerm<float> term = pair.is_exclusion ? exclusion<Math>(exclusion_, r2, pair.qq)
                                                   : scaled_pair<Math>(r2, pair.qq, pair.lj);
    far_forces_[k] = term.force * d;
    if (!within(far_forces_[k], INFINITY)) {
      refuse("the force on atom {} and atom {} is not finite", pair.own_id, pair.other_id);
    }
    if (totals == nullptr) continue;
    PairSums<float> sums{};
    add_to_sums<Math>(term, d, sums);
    for_each_tally(sums, !pair.is_exclusion && !pair.counts_as_short_range, totals->adder());
  }
}

void Border::send_forces() {
  near_->send_forces(part_ ? part_->forces().data() + own_.size() : no_forces_.data());
  far_->send_forces(far_forces_.data());
}

void Border::add_forces(std::span<Float3> forces) {
  for (std::size_t k = 0; part_ && k < own_.size(); ++k) {
    forces[own_[k]] = forces[own_[k]] + part_->forces()[k];
  }
  for (std::size_t k = 0; k < far_pairs_.size(); ++k) {
    forces[far_pairs_[k].own] = forces[far_pairs_[k].own] - far_forces_[k];
  }
  near_->add_forces(forces);
  far_->add_forces(forces);
}

std::size_t Border::neighbour_count() const {
  std::set<int> ranks;
  for (const Halo* halo : {near_.get(), far_.get()}) {
    for (const int rank : halo->neighbours()) ranks.insert(rank);
  }
  return ranks.size();
}

std::int64_t Border::take_sent_bytes() {
  return near_->messages().take_sent_bytes() + far_->messages().take_sent_bytes();
}

}  // namespace nbtwin::mpi
