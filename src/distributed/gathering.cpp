#include "distributed/gathering.hpp"

#include <charconv>
#include <tuple>

#include "distributed/atom_ownership.hpp"
#include "distributed/bridge.hpp"
#include "distributed/id_map.hpp"
#include "distributed/refusals.hpp"

namespace nbtwin::mpi {
namespace {

/// One of the caller's outputs for each atom, as `width` numbers.
struct Column {
  void* data;
  Precision precision;
  std::size_t width, stride;
  bool adds = false;

  void write(std::size_t atom, const double* values) const {
    const auto to = [&]<class T>(T* array) {
      for (std::size_t k = 0; k < width; ++k) {
        T& number = array[atom * stride + k];
        number = static_cast<T>(adds ? number + values[k] : values[k]);
      }
    };
    precision == Precision::float32 ? to(static_cast<float*>(data))
                                    : to(static_cast<double*>(data));
  }
};

constexpr std::size_t column_count = 5;

std::array<Column, column_count> columns_of(const Outputs& out) {
  const auto vectors = [](const Forces& view, bool adds) {
    return Column{view.data, view.precision, 3, static_cast<std::size_t>(view.stride), adds};
  };
  return {vectors(out.forces, out.add_forces),
          {out.potentials.data, out.potentials.precision, 1, 1},
          vectors(out.fields, false),
          {out.atom_energies.data, out.atom_energies.precision, 1, 1},
          {out.atom_virials.data, out.atom_virials.precision, 9, 9}};
}

/// On rank 0, what each rank gave.
template <class T>
Mail<T> collect(Group& group, const std::function<std::vector<T>()>& own) {
  return group.exchange<T>([&](Mail<T>& mail) { mail[0] = own(); });
}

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

bool are_equal(const System& a, const System& b) {
  const auto same = [](const auto& p, const auto& q) { return key_of(p) == key_of(q); };
  return a.charges == b.charges && a.types == b.types && a.lj_table == b.lj_table &&
         a.buckingham_table == b.buckingham_table && a.pair_tables == b.pair_tables &&
         std::ranges::equal(a.exclusions, b.exclusions, same) &&
         std::ranges::equal(a.pairs, b.pairs, same);
}

}  // namespace

Gathering::Gathering(Group& group, Settings settings)
    : group_(group), given_(std::move(settings)), chosen_(given_) {
  group_.together([&] {
    engine_ = std::make_unique<nbtwin::Engine>(System{}, given_);
    info_ = engine_->info();
  });
}

void Gathering::set_atoms(std::span<const std::int32_t> ids, const System& system) {
  const Mail<Identity> atoms = collect<Identity>(group_, [&] {
    std::ignore = index_atoms(ids, system);
    std::vector<Identity> own(ids.size());
    for (std::size_t k = 0; k < ids.size(); ++k)
      own[k] = {ids[k], system.types[k], system.charges[k]};
    return own;
  });
  group_.require_same(potentials_checksum(system), "their LJ tables");
  const Mail<Exclusion> exclusions = collect<Exclusion>(group_, [&] { return system.exclusions; });
  const Mail<ScaledPair> pairs = collect<ScaledPair>(group_, [&] { return system.pairs; });

  group_.together([&] {
    if (group_.rank() != 0) return;
    std::vector<Identity> all = joined(atoms);
    if (group_.size() > 1) std::ranges::sort(all, {}, &Identity::id);
    System whole{{}, {}, system.type_count, system.lj_table, joined(exclusions), joined(pairs)};
    whole.buckingham_table = system.buckingham_table;
    whole.pair_tables = system.pair_tables;
    IdMap places(all.size());
    ids_.clear();
    for (const Identity& atom : all) {
      if (places.insert(atom.id, static_cast<std::int32_t>(ids_.size())) != IdMap::absent)
        refuse("two ranks both own the atom with id {}", atom.id);
      ids_.push_back(atom.id);
      whole.types.push_back(atom.type);
      whole.charges.push_back(atom.charge);
    }
    places_.assign(atoms.size(), {});
    for (std::size_t rank = 0; rank < atoms.size(); ++rank) {
      for (const Identity& atom : atoms[rank]) places_[rank].push_back(places[atom.id]);
    }
    renumber(whole.exclusions, places, "exclusion");
    renumber(whole.pairs, places, "1-4 pair");
    const auto repeats = std::ranges::unique(whole.exclusions, {},
                                             [](const Exclusion& pair) { return key_of(pair); });
    whole.exclusions.erase(repeats.begin(), repeats.end());
    by_ids([&] { adopt(std::move(whole)); });
  });
}

void Gathering::adopt(System whole) {
  if (system_ && are_equal(*system_, whole)) return;
  const bool keeps_size = system_ && system_->charges.size() == whole.charges.size();
  system_.reset();
  if (keeps_size) {
    engine_->set_parameters(whole);
  } else {
    earlier_ = statistics();
    engine_.reset();
    engine_ = std::make_unique<nbtwin::Engine>(whole, given_);
  }
  system_ = std::move(whole);
}

void Gathering::compute(const Step& step) {
  if (group_.size() > 1) {
    compute_for_all(step);
  } else {
    by_ids([&] {
      engine_->compute(step.positions, step.box, step.outputs, step.stream);
      engine_->synchronize(step.stream);
    });
  }
  struct {
    CoulombSettings coulomb;
    ListSettings list;
    double force_error;
  } choices{engine_->settings().coulomb, engine_->settings().list, engine_->info().force_error};
  group_.broadcast(choices);
  info_ = engine_->info();
  chosen_ = engine_->settings();
  chosen_.coulomb = choices.coulomb;
  chosen_.list = choices.list;
  info_.force_error = choices.force_error;
}

void Gathering::compute_for_all(const Step& step) {
  Step own = step;
  const Mail<Vec3> given = collect<Vec3>(group_, [&] {
    if (step.uses(Memory::device)) own = bridge_to_host(bridge_, given_).fetch(step);
    return to_host(own.positions, nullptr, {});
  });
  const std::array<Column, column_count> columns = columns_of(own.outputs);
  std::array<std::int64_t, column_count + 1> wanted{};
  for (std::size_t k = 0; k < column_count; ++k) wanted[k] = columns[k].data != nullptr ? 1 : 0;
  wanted.back() = step.wants_totals() ? 1 : 0;
  group_.agree(wanted);

  struct {
    Energies energies;
    Virial virial;
  } totals{};
  // A rank gets each wanted column of its atoms, one after the other.
  const std::vector<double> values = group_.exchange<double>([&](Mail<double>& mail) {
    if (group_.rank() != 0) return;
    const std::size_t atoms = ids_.size();
    std::vector<Vec3> positions(atoms);
    for (std::size_t rank = 0; rank < given.size(); ++rank) {
      for (std::size_t k = 0; k < given[rank].size(); ++k)
        positions[places_[rank][k]] = given[rank][k];
    }
    std::array<std::vector<double>, column_count> all;
    const auto room_for = [&](std::size_t k, auto& view) {
      all[k].resize(wanted[k] * atoms * columns[k].width);
      if (!all[k].empty()) view = {all[k].data(), atoms};
    };
    Outputs out{.energies = wanted.back() != 0 ? &totals.energies : nullptr,
                .virial = wanted.back() != 0 ? &totals.virial : nullptr,
                .terms = step.outputs.terms};
    room_for(0, out.forces);
    room_for(1, out.potentials);
    room_for(2, out.fields);
    room_for(3, out.atom_energies);
    room_for(4, out.atom_virials);
    by_ids([&] { engine_->compute(positions, step.box, out); });
    for (std::size_t rank = 0; rank < mail.size(); ++rank) {
      for (std::size_t k = 0; k < column_count; ++k) {
        const std::size_t width = wanted[k] * columns[k].width;
        for (const std::int32_t place : places_[rank])
          std::copy_n(all[k].data() + place * width, width, std::back_inserter(mail[rank]));
      }
    }
  })[0];
  group_.broadcast(totals);

  const double* next = values.data();
  for (std::size_t k = 0; k < column_count; ++k) {
    for (std::size_t atom = 0; wanted[k] != 0 && atom < own.positions.count; ++atom) {
      if (columns[k].data != nullptr) columns[k].write(atom, next);
      next += columns[k].width;
    }
  }
  if (own.outputs.energies != nullptr) *own.outputs.energies = totals.energies;
  if (own.outputs.virial != nullptr) *own.outputs.virial = totals.virial;
  group_.together([&] {
    if (bridge_) bridge_->deliver(step);
  });
}

void Gathering::by_ids(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    std::string text = error.what();
    constexpr std::string_view word = "atom ";
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
      at += word.size();
      std::size_t place = 0;
      const auto [end, fault] = std::from_chars(&text[at], text.data() + text.size(), place);
      if (fault == std::errc() && place < ids_.size())
        text.replace(at, end - &text[at], std::to_string(ids_[place]));
    }
    throw Error(error.kind(), text, error.cuda_code());
  }
}

EngineStatistics Gathering::statistics() const {
  EngineStatistics now = engine_ ? engine_->statistics() : EngineStatistics{};
  now.steps += earlier_.steps;
  now.searches += earlier_.searches;
  now.prunes += earlier_.prunes;
  return now;
}

}  // namespace nbtwin::mpi
