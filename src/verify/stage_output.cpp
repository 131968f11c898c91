#include "verify/stage_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "extras/extras.hpp"

namespace nbtwin::verify {
namespace {

constexpr std::array axis_names{"x", "y", "z"};
constexpr std::array tally_names{
    "coulomb_short", "lj_short", "coulomb_14", "lj_14", "coulomb_reciprocal", "r f xx", "r f xy",
    "r f xz",        "r f yy",   "r f yz",     "r f zz"};

Field named(std::string name, std::vector<double> values, std::vector<std::string> names,
            Rounding rounding = Rounding::none) {
  return {std::move(name), std::move(values),
          [names = std::move(names)](std::size_t k) { return Place{names[k]}; }, rounding};
}

Place atom_place(std::int32_t atom, std::string_view part) {
  const std::string who = atom == no_atom ? "an empty slot" : fmt::format("atom {}", atom);
  return {part.empty() ? who : fmt::format("{}, {}", who, part), atom};
}

Field per_atom(std::string name, const std::vector<Vec3>& vectors) {
  Field field{
      std::move(name),
      {},
      [](std::size_t k) { return atom_place(static_cast<std::int32_t>(k / 3), axis_names[k % 3]); },
      Rounding::force};
  for (const Vec3& vector : vectors)
    field.values.insert(field.values.end(), vector.begin(), vector.end());
  return field;
}

Field per_atom(std::string name, const std::vector<double>& values) {
  return {std::move(name), values,
          [](std::size_t k) { return atom_place(static_cast<std::int32_t>(k), ""); },
          Rounding::force};
}

Field numbered(std::string name, std::vector<double> values) {
  return {std::move(name), std::move(values),
          [](std::size_t k) { return Place{fmt::format("number {}", k)}; }, Rounding::energy};
}

std::vector<double> read_tallies(Executor& executor) {
  const auto copies =
      executor.read(executor.workspace().tally, std::size_t{tally_copies} * tally_pitch);
  std::vector<double> sums(tally_pitch);
  for (std::size_t k = 0; k < copies.size(); ++k) sums[k % tally_pitch] += copies[k];
  sums.resize(tally_count);
  return sums;
}

class Reader {
 public:
  explicit Reader(Pipeline& pipeline)
      : pipeline_(pipeline),
        executor_(pipeline.executor()),
        w_(executor_.workspace()),
        mesh_(executor_.mesh()),
        state_(executor_.read(w_.state)),
        slots_(std::size_t{cluster_size} *
               std::clamp(state_.cluster_count, 0, w_.slot_capacity / cluster_size)),
        anchors_(std::make_shared<std::vector<Anchor>>(executor_.read(w_.anchor, slots_))) {}

  std::vector<Field> output(Stage stage) {
    if (stage == Stage::reduce || !pipeline_.has_work(stage, state_.renewal)) return {};
    switch (stage) {
      case Stage::load:
        return {points("position and charge", w_.xq), decision()};
      case Stage::sort:
        return sorted();
      case Stage::list:
        return lists(w_.outer, executor_.read(w_.storage).outer, {});
      case Stage::prune:
        return lists(w_.inner, executor_.read(w_.storage).inner,
                     {points("anchor", w_.prune_anchor)});
      case Stage::spread:
        return {grid("charge", mesh_.charge, mesh_.size.z, 1, Rounding::none)};
      case Stage::fft:
        return {spectrum()};
      case Stage::solve:
        return {spectrum(), tallies()};
      case Stage::ifft:
        return {grid("potential", mesh_.potential, mesh_.size.z, 1, Rounding::grid)};
      case Stage::extras:
        return {forces(), extra_sums(), atom_values()};
      default:
        return {forces(), tallies()};
    }
  }

 private:
  /// `value(slot, k)` for each of a slot's parts.
  template <class Value>
  Field per_slot(std::string name, std::vector<std::string> parts, const Value& value) const {
    Field field{std::move(name), {}, {}};
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      for (std::size_t k = 0; k < parts.size(); ++k)
        field.values.push_back(value(slot, static_cast<int>(k)));
    }
    field.place = [anchors = anchors_, parts = std::move(parts)](std::size_t k) {
      return atom_place((*anchors)[k / parts.size()].atom, parts[k % parts.size()]);
    };
    return field;
  }

  /// An empty slot holds whatever is harmless.
  Field points(std::string name, const Float4* array) {
    const auto values = executor_.read(array, slots_);
    return per_slot(std::move(name), {"x", "y", "z", "charge"}, [&](std::size_t slot, int k) {
      if ((*anchors_)[slot].atom == no_atom) return 0.0F;
      return k < 3 ? values[slot].xyz()[k] : values[slot].w;
    });
  }

  [[nodiscard]] Field decision() const {
    std::vector<double> values;
    for (const Movement& moved : {state_.motion.since_search, state_.motion.since_prune}) {
      values.insert(values.end(), {static_cast<double>(moved.sum2), static_cast<double>(moved.sum4),
                                   same_bits<float>(moved.largest2)});
    }
    values.push_back(state_.motion.has_jump);
    values.push_back(static_cast<int>(state_.renewal));
    return named("list decision", values,
                 {"outer sum u^2", "outer sum u^4", "outer largest u^2", "inner sum u^2",
                  "inner sum u^4", "inner largest u^2", "jump", "renewal"});
  }

  std::vector<Field> sorted() {
    const CellGrid& grid = state_.grid;
    const auto types = executor_.read(w_.type, slots_);
    const auto weights = executor_.read(w_.weight, slots_);
    const auto slot_of = executor_.read(w_.slot_of, w_.topology.atom_count);
    const auto bounds = executor_.read(w_.bounds, slots_ / cluster_size);
    const auto cells = executor_.read(
        w_.cell_start, std::clamp(grid.cells(), 0, SortLimits::of(w_.topology.atom_count).cells));
    return {named("cell grid",
                  {1.0 * grid.nx, 1.0 * grid.ny, 1.0 * grid.nz, 1.0 * state_.cluster_count,
                   state_.density, state_.origin.x, state_.origin.y, state_.origin.z},
                  {"nx", "ny", "nz", "clusters", "density", "origin x", "origin y", "origin z"}),
            {"slot",
             {slot_of.begin(), slot_of.end()},
             [](std::size_t atom) { return atom_place(static_cast<std::int32_t>(atom), ""); }},
            per_slot("anchor", {"x", "y", "z", "number"},
                     [&](std::size_t slot, int k) {
                       const Anchor& anchor = (*anchors_)[slot];
                       return k < 3 ? double{anchor.s[k]} : anchor.atom;
                     }),
            points("position and charge", w_.xq),
            per_slot("LJ type", {""}, [&](std::size_t slot, int /*k*/) { return types[slot]; }),
            per_slot("weight", {""}, [&](std::size_t slot, int /*k*/) { return weights[slot]; }),
            per_slot("cluster bounds", {"low x", "low y", "low z", "high x", "high y", "high z"},
                     [&](std::size_t slot, int k) {
                       const Bounds& b = bounds[slot / cluster_size];
                       return (k < 3 ? b.low : b.high).xyz()[k % 3];
                     }),
            {"cell start", {cells.begin(), cells.end()}, [](std::size_t cell) {
               return Place{fmt::format("cell {}", cell)};
             }}};
  }

  /// Where a list lies in storage differs from run to run; what it holds does not.
  std::vector<Field> lists(const ListHeader* array, const Entry* stored,
                           std::vector<Field> fields) {
    const ListStorage storage = executor_.read(w_.storage);
    const std::size_t words = std::min(state_.list_chunks, storage.capacity) * chunk_size;
    const auto headers = executor_.read(array, slots_ / cluster_size);
    const auto entries = executor_.read(stored, words);
    const auto masks = executor_.read(storage.outer, words);
    const auto word = [&](const std::vector<Entry>& from, std::size_t k) {
      return k < words ? from[k] : 0.0;
    };

    Field field{"list", {}, {}};
    std::vector<std::size_t> starts;
    for (const ListHeader& list : headers) {
      starts.push_back(field.values.size());
      field.values.insert(field.values.end(),
                          {1.0 * list.masked_end, 1.0 * list.lj_end, 1.0 * list.end});
      for (int k = 0; k < list.end && std::cmp_less(k, words); ++k) {
        field.values.push_back(word(entries, list.entries_at() + k));
        if (k < list.masked_end) field.values.push_back(word(masks, list.masks_at() + k));
      }
    }
    field.place = [anchors = anchors_, starts = std::move(starts)](std::size_t k) {
      constexpr std::array counts{"masked entries", "entries with LJ", "entries"};
      const auto cluster =
          static_cast<std::size_t>(std::ranges::upper_bound(starts, k) - starts.begin() - 1);
      const std::size_t at = k - starts[cluster];
      return atom_place((*anchors)[cluster * cluster_size].atom,
                        at < counts.size()
                            ? fmt::format("its cluster's {}", counts[at])
                            : fmt::format("word {} of its cluster's list", at - counts.size()));
    };
    fields.push_back(std::move(field));
    return fields;
  }

  Field forces() {
    const std::size_t pitch = w_.slot_capacity;
    const auto fast = executor_.read(w_.force, w_.force != nullptr ? slots_ : 0);
    const auto exact = executor_.read(w_.exact_force, w_.force != nullptr ? 0 : 3 * pitch);
    Field field = per_slot("force", {"x", "y", "z"}, [&](std::size_t slot, int k) {
      return exact.empty() ? fast[slot].xyz()[k] : from_fixed(exact[k * pitch + slot]);
    });
    field.rounding = Rounding::force;
    return field;
  }

  Field tallies() {
    return named("sum", read_tallies(executor_), {tally_names.begin(), tally_names.end()},
                 Rounding::energy);
  }

  Field extra_sums() {
    const auto place = [](std::size_t k) {
      constexpr std::array further{"lj_reciprocal", "Coulomb slope", "LJ slope", "Coulomb dV/dl",
                                   "LJ dV/dl"};
      if (k < tally_count) return Place{tally_names[k]};
      return Place{k < extras::total_count
                       ? further[k - tally_count]
                       : fmt::format("number {} of states and groups", k - extras::total_count)};
    };
    return {"sum", pipeline_.extras().totals(), place, Rounding::energy};
  }

  Field atom_values() {
    constexpr std::array parts{"potential", "field x", "field y", "field z", "energy"};
    Field field{"value",
                {},
                [=](std::size_t k) {
                  return atom_place(static_cast<std::int32_t>(k / parts.size()),
                                    parts[k % parts.size()]);
                },
                Rounding::force};
    for (const extras::AtomResult& atom : pipeline_.extras().atom_results()) {
      field.values.insert(field.values.end(), std::begin(atom.value), std::end(atom.value));
    }
    return field;
  }

  template <class T>
  Field grid(std::string name, const T* array, std::size_t row, std::size_t parts,
             Rounding rounding) {
    const auto values = executor_.read(array, mesh_.rows() * row * parts);
    const auto place = [rows = static_cast<std::size_t>(mesh_.size.y), row, parts](std::size_t k) {
      const std::size_t point = k / parts;
      const char* part = k % parts == 0 ? ", real" : ", imaginary";
      return Place{fmt::format("grid point ({}, {}, {}){}", point / row / rows, point / row % rows,
                               point % row, parts == 1 ? "" : part)};
    };
    return {std::move(name), {values.begin(), values.end()}, place, rounding};
  }

  Field spectrum() {
    return grid("wave", reinterpret_cast<const float*>(mesh_.spectrum), mesh_.waves_z(), 2,
                Rounding::grid);
  }

  Pipeline& pipeline_;
  Executor& executor_;
  Workspace w_;
  MeshView mesh_;
  State state_;
  std::size_t slots_;
  std::shared_ptr<const std::vector<Anchor>> anchors_;
};

}  // namespace

std::vector<Field> read_output(Pipeline& pipeline, Stage stage) {
  return Reader(pipeline).output(stage);
}

std::vector<Field> fields_of(const Results& results) {
  const Energies& e = results.energies;
  std::vector totals{e.lj_short,           e.lj_14,     e.dispersion_correction, e.coulomb_short,
                     e.coulomb_reciprocal, e.coulomb_14};
  std::vector<std::string> names{
      "lj_short",           "lj_14",     "dispersion_correction", "coulomb_short",
      "coulomb_reciprocal", "coulomb_14"};
  for (std::size_t k = 0; k < 9; ++k) {
    totals.push_back(results.virial[k / 3][k % 3]);
    names.push_back(fmt::format("virial {}{}", axis_names[k / 3], axis_names[k % 3]));
  }
  if (e.lj_reciprocal != 0) {
    totals.push_back(e.lj_reciprocal);
    names.emplace_back("lj_reciprocal");
  }
  std::vector<double> groups;
  for (const auto& [lj, lj_14, coulomb, coulomb_14] : results.groups) {
    groups.insert(groups.end(), {lj, lj_14, coulomb, coulomb_14});
  }
  std::vector<double> slopes;
  for (const auto& [coulomb, lj] : results.dv_dlambda) slopes = {coulomb, lj};

  std::vector fields{per_atom("force", results.forces),
                     named("total", totals, names, Rounding::energy)};
  for (const Field& further :
       {per_atom("potential", results.potentials), per_atom("field", results.fields),
        per_atom("energy", results.atom_energies), numbered("groups' energies", groups),
        numbered("dV/dlambda", slopes),
        numbered("other states' energies", results.other_energies)}) {
    if (!further.values.empty()) fields.push_back(further);
  }
  return fields;
}

void copy_output(Pipeline& from, Pipeline& to, Stage stage) {
  Executor& source = from.executor();
  Executor& target = to.executor();
  if (from.plan().settings.exact || stage < Stage::pairs || stage == Stage::spread ||
      stage == Stage::reduce)
    return;
  const auto copy = [&](const auto* array, auto* other, std::size_t count) {
    if (count > 0) target.copy(other, source.read(array, count).data(), count * sizeof(*array));
  };
  if (stage == Stage::fft || stage == Stage::solve) {
    copy(source.mesh().spectrum, target.mesh().spectrum, source.mesh().waves());
  } else if (stage == Stage::ifft) {
    copy(source.mesh().potential, target.mesh().potential, source.mesh().points());
  } else {
    copy(source.workspace().force, target.workspace().force, source.workspace().slot_capacity);
  }
  std::vector<double> tallies = read_tallies(source);
  tallies.resize(std::size_t{tally_copies} * tally_pitch);
  target.copy(target.workspace().tally, tallies.data(), tallies.size() * sizeof(double));
}

}  // namespace nbtwin::verify
