#include "verify/stage_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace nbtwin::verify {
namespace {

constexpr std::array axis_names{"x", "y", "z"};
constexpr std::array element_names{"xx", "xy", "xz", "yy", "yz", "zz"};

std::vector<std::string> energy_names() {
  std::vector<std::string> names(energy_terms.size());
  std::ranges::transform(energy_terms, names.begin(), &EnergyTerm::name);
  return names;
}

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

Field per_atom(std::string name, const std::vector<Virial>& tensors) {
  Field field{std::move(name),
              {},
              [](std::size_t k) {
                return atom_place(static_cast<std::int32_t>(k / 9),
                                  fmt::format("{}{}", axis_names[k / 3 % 3], axis_names[k % 3]));
              },
              Rounding::force};
  for (const Virial& tensor : tensors) {
    for (const Vec3& row : tensor) field.values.insert(field.values.end(), row.begin(), row.end());
  }
  return field;
}

Field numbered(std::string name, std::vector<double> values, Rounding rounding = Rounding::energy) {
  return {std::move(name), std::move(values),
          [](std::size_t k) { return Place{fmt::format("number {}", k)}; }, rounding};
}

std::vector<double> read_tallies(Executor& executor) {
  const auto copies =
      executor.read(executor.workspace().tally, std::size_t{tally_copies} * tally_pitch);
  std::vector<double> sums(tally_pitch);
  for (std::size_t k = 0; k < copies.size(); ++k) sums[k % tally_pitch] += copies[k];
  sums.resize(tally_count);
  return sums;
}

class StageReader {
 public:
  explicit StageReader(Pipeline& pipeline)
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
        return lists(w_.outer, executor_.read(w_.storage).outer, perturbed_lists());
      case Stage::prune:
        return lists(w_.inner, executor_.read(w_.storage).inner,
                     {points("anchor", w_.prune_anchor)});
      case Stage::spread:
      case Stage::fft:
      case Stage::solve:
      case Stage::ifft:
        return grids(stage);
      default:
        return sums();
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
                                   same_bits<float>(moved.largest2), 1.0 * moved.escaped});
    }
    values.push_back(state_.motion.has_jump);
    values.push_back(static_cast<int>(state_.renewal));
    return named(
        "list decision", values,
        {"outer sum u^2", "outer sum u^4", "outer largest u^2", "outer escaped", "inner sum u^2",
         "inner sum u^4", "inner largest u^2", "inner escaped", "jump", "renewal"});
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
      for (int k = 0; k < list.far_end() && std::cmp_less(k, words); ++k) {
        if (k >= list.end && k < list.far_begin()) continue;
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

  std::vector<Field> perturbed_lists() {
    if (w_.topology.perturbed_count == 0) return {};
    const ListStorage storage = executor_.read(w_.storage);
    const auto words =
        executor_.read(storage.outer, std::min(state_.list_chunks, storage.capacity) * chunk_size);
    std::vector<double> values;
    for (const auto [first_chunk, count] : executor_.read(
             w_.perturbed_lists, std::size_t{perturbed_strands} * w_.topology.perturbed_count)) {
      values.push_back(count);
      const std::size_t first = std::size_t{first_chunk} * chunk_size;
      for (std::size_t k = first; k < std::min(first + count, words.size()); ++k)
        values.push_back(words[k]);
    }
    return {numbered("perturbed lists", values, Rounding::none)};
  }

  /// `parts` names the first so many of the plane's sums.
  Field plane(std::string name, int which, std::vector<std::string> parts) {
    const SlotSums& sums = w_.sums;
    const auto fast = executor_.read(sums.fast[which], sums.is_exact() ? 0 : slots_);
    const auto exact =
        executor_.read(sums.exact[which], sums.is_exact() ? SlotSums::plane_width * sums.pitch : 0);
    Field field = per_slot(std::move(name), std::move(parts), [&](std::size_t slot, int k) {
      if (sums.is_exact()) return from_fixed(exact[k * sums.pitch + slot]);
      const double value = k < 3 ? fast[slot].xyz()[k] : fast[slot].w;
      // An atom without charge may sit on a charge, unless its field is asked for.
      return which == field_plane && !(std::abs(value) < largest_exact_force) ? 0 : value;
    });
    field.rounding = Rounding::force;
    return field;
  }

  std::vector<Field> sums() {
    const Request& request = pipeline_.request();
    std::vector<std::string> parts{"x", "y", "z"};
    if (request.atom_values) parts.emplace_back("energy");
    std::vector fields{plane("force", force_plane, parts), tallies()};
    if (request.atom_values)
      fields.push_back(plane("field", field_plane, {"x", "y", "z", "potential"}));
    if (request.atom_virials) {
      fields.push_back(
          plane("r f", diagonal_plane,
                {element_names.begin(), element_names.begin() + SlotSums::plane_width}));
      fields.push_back(plane("r f", across_plane,
                             {element_names.begin() + SlotSums::plane_width, element_names.end()}));
    }
    if (request.states) {
      auto words = executor_.read(w_.wide.data, w_.wide.size());
      const WideSums copy{words.data(), w_.wide.count, w_.wide.copies};
      std::vector<double> values(copy.count);
      for (int index = 0; index < copy.count; ++index) values[index] = copy.value(index);
      fields.push_back(numbered("sums of the states", values));
    }
    if (request.groups) {
      const auto copies = executor_.read(w_.group_tallies.data, w_.group_tallies.size());
      std::vector<double> values(copies.size() / w_.group_tallies.copies);
      for (std::size_t k = 0; k < copies.size(); ++k) values[k % values.size()] += copies[k];
      fields.push_back(numbered("sums of the groups", values));
    }
    return fields;
  }

  Field tallies() {
    std::vector<std::string> names = energy_names();
    for (const char* element : element_names) names.push_back(fmt::format("r f {}", element));
    names.insert(names.end(), {"Coulomb slope", "LJ slope"});
    return named("sum", read_tallies(executor_), names, Rounding::energy);
  }

  std::vector<Field> grids(Stage stage) {
    std::vector<Field> fields;
    for (int channel = 0; channel < pipeline_.channels(); ++channel) {
      const MeshView one = mesh_.of_channel(channel);
      if (stage == Stage::spread) {
        fields.push_back(grid("charge", one.charge, one.size.z, 1, Rounding::none));
      } else if (stage == Stage::ifft) {
        fields.push_back(grid("potential", one.potential, one.size.z, 1, Rounding::grid));
      } else {
        fields.push_back(grid("wave", &one.spectrum->re, one.waves_z(), 2, Rounding::grid));
      }
      if (channel > 0) fields.back().name += fmt::format(" in channel {}", channel);
    }
    if (stage == Stage::solve) fields.push_back(tallies());
    return fields;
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
  return StageReader(pipeline).output(stage);
}

std::vector<Field> fields_of(const Results& results) {
  std::vector<std::string> names = energy_names();
  std::vector<double> totals(names.size());
  std::ranges::transform(energy_terms, totals.begin(),
                         [&](const EnergyTerm& term) { return results.energies.*term.member; });
  for (std::size_t k = 0; k < 9; ++k) {
    totals.push_back(results.virial[k / 3][k % 3]);
    names.push_back(fmt::format("virial {}{}", axis_names[k / 3], axis_names[k % 3]));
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
        per_atom("energy", results.atom_energies), per_atom("virial", results.atom_virials),
        numbered("groups' energies", groups), numbered("dV/dlambda", slopes),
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
  const MeshView& mesh = source.mesh();
  if (stage == Stage::fft || stage == Stage::solve) {
    copy(mesh.spectrum, target.mesh().spectrum, mesh.channels * mesh.wave_pitch());
  } else if (stage == Stage::ifft) {
    copy(mesh.potential, target.mesh().potential, mesh.channels * mesh.point_pitch());
  } else {
    const SlotSums& sums = source.workspace().sums;
    for (int plane = 0; plane < plane_count; ++plane) {
      if (from.request().uses(plane))
        copy(sums.fast[plane], target.workspace().sums.fast[plane], sums.pitch);
    }
  }
  std::vector<double> tallies = read_tallies(source);
  tallies.resize(std::size_t{tally_copies} * tally_pitch);
  target.copy(target.workspace().tally, tallies.data(), tallies.size() * sizeof(double));
}

}  // namespace nbtwin::verify
