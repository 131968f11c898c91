#include "distributed/collection.hpp"

#include <charconv>
#include <tuple>

#include "base/refusal.hpp"
#include "distributed/atom_ownership.hpp"

namespace nbtwin::mpi {
namespace {

template <class T>
std::vector<T> joined(const Mail<T>& mail) {
  std::vector<T> all;
  for (const std::vector<T>& some : mail) all.insert(all.end(), some.begin(), some.end());
  return all;
}

auto key_of(const Exclusion& pair) { return std::pair(pair.i, pair.j); }
auto key_of(const ScaledPair& p) {
  return std::tuple(p.i, p.j, p.charge_product, p.lj.c6, p.lj.c12, p.charge_scale,
                    p.counts_as_short_range);
}

/// Into the engine's numbers, and into an order that does not depend on who gave which.
template <class Pair>
void renumber(std::vector<Pair>& pairs, const IdMap& places, const char* what) {
  for (Pair& pair : pairs) {
    for (const std::int32_t id : {pair.i, pair.j}) {
      if (id < 0 || places[id] == IdMap::absent) {
        refuse("the {} of ids {} and {} names id {}, which no rank owns", what, pair.i, pair.j, id);
      }
    }
    std::tie(pair.i, pair.j) =
        std::pair<std::int32_t, std::int32_t>(std::minmax(places[pair.i], places[pair.j]));
  }
  std::ranges::sort(pairs, {}, [](const Pair& pair) { return key_of(pair); });
}

}  // namespace

std::vector<Vec3> Numbering::in_order(const Mail<Vec3>& of_ranks) const {
  std::vector<Vec3> all(ids.size());
  for (std::size_t rank = 0; rank < of_ranks.size(); ++rank) {
    for (std::size_t k = 0; k < of_ranks[rank].size(); ++k)
      all[places[rank][k]] = of_ranks[rank][k];
  }
  return all;
}

void Numbering::by_ids(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    std::string text = error.what();
    constexpr std::string_view word = "atom ";
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
      at += word.size();
      std::size_t place = 0;
      const auto [end, fault] = std::from_chars(&text[at], text.data() + text.size(), place);
      if (fault == std::errc() && place < ids.size())
        text.replace(at, end - &text[at], std::to_string(ids[place]));
    }
    throw Error(error.kind(), text, error.cuda_code());
  }
}

System collect_system(Group& group, std::span<const std::int32_t> ids, const System& system,
                      Numbering& numbering) {
  const Mail<Identity> atoms = collect<Identity>(group, [&] {
    std::ignore = index_atoms(ids, system);
    std::vector<Identity> own(ids.size());
    for (std::size_t k = 0; k < ids.size(); ++k)
      own[k] = {ids[k], system.types[k], system.charges[k]};
    return own;
  });
  require_same_potentials(group, system);
  const Mail<Exclusion> exclusions = collect<Exclusion>(group, [&] { return system.exclusions; });
  const Mail<ScaledPair> pairs = collect<ScaledPair>(group, [&] { return system.pairs; });

  System whole;
  group.together([&] {
    if (group.rank() != 0) return;
    std::vector<Identity> all = joined(atoms);
    if (group.size() > 1) std::ranges::sort(all, {}, &Identity::id);
    whole = potentials_of(system);
    whole.exclusions = joined(exclusions);
    whole.pairs = joined(pairs);
    IdMap places(all.size());
    numbering = {};
    for (const Identity& atom : all) {
      if (places.insert(atom.id, static_cast<std::int32_t>(numbering.ids.size())) != IdMap::absent)
        refuse("two ranks both own the atom with id {}", atom.id);
      numbering.ids.push_back(atom.id);
      whole.types.push_back(atom.type);
      whole.charges.push_back(atom.charge);
    }
    numbering.places.assign(atoms.size(), {});
    for (std::size_t rank = 0; rank < atoms.size(); ++rank) {
      for (const Identity& atom : atoms[rank]) numbering.places[rank].push_back(places[atom.id]);
    }
    renumber(whole.exclusions, places, "exclusion");
    renumber(whole.pairs, places, "1-4 pair");
    const auto repeats = std::ranges::unique(whole.exclusions, {},
                                             [](const Exclusion& pair) { return key_of(pair); });
    whole.exclusions.erase(repeats.begin(), repeats.end());
  });
  return whole;
}

bool are_equal(const System& a, const System& b) {
  const auto same = [](const auto& p, const auto& q) { return key_of(p) == key_of(q); };
  return a.charges == b.charges && a.types == b.types && have_same_potentials(a, b) &&
         std::ranges::equal(a.exclusions, b.exclusions, same) &&
         std::ranges::equal(a.pairs, b.pairs, same);
}

}  // namespace nbtwin::mpi
