// The C interface of one engine.
#include "nbtwin/nbtwin.h"

#include <map>
#include <optional>

#include "bindings/c/values.hpp"

struct nbtwin_engine {  // NOLINT(readability-identifier-naming): C's
  nbtwin::Engine engine;
  std::size_t atoms;
};

namespace nbtwin::c {
namespace {

/// A fixed buffer, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> last_error{};
thread_local std::optional<Error> last_thrown;

Memory memory_of(std::int64_t memory, const char* what) {
  return count_of(memory, NBTWIN_DEVICE, what) == NBTWIN_DEVICE ? Memory::device : Memory::host;
}

template <class Void>
Vectors<Void> vectors(Void* data, std::size_t atoms, int type, int memory, std::int64_t stride,
                      const std::array<const char*, 3>& names) {
  Vectors<Void> result;
  result.data = data;
  result.count = atoms;
  result.precision = count_of(type, NBTWIN_FLOAT, names[0]) == NBTWIN_FLOAT ? Precision::float32
                                                                            : Precision::float64;
  result.memory = memory_of(memory, names[1]);
  if (stride != 0) result.stride = static_cast<int>(count_of(stride, INT32_MAX, names[2]));
  return result;
}

template <class Value = double, class Void>
Scalars<Void, Value> scalars(const Vectors<Void>& like) {
  Scalars<Void, Value> result;
  result.data = like.data;
  result.count = like.count;
  result.precision = like.precision;
  result.memory = like.memory;
  return result;
}

Box box_of(const nbtwin_step& step) {
  Box box;
  for (std::size_t row = 0; row < 3; ++row)
    std::ranges::copy(step.box[row], box.vectors[row].begin());
  return box;
}

template <class Void>
Vectors<Void> positions_of(std::size_t atoms, const nbtwin_step& step, Void* data) {
  return vectors(data, atoms, step.position_type, step.position_memory, step.position_stride,
                 {"step.position_type", "step.position_memory", "step.position_stride"});
}

/// It points into `step`.
Boxes boxes_of(const nbtwin_step& step, const Engine& engine) {
  if (step.boxes == nullptr) return {&step.box[0][0], 1};
  const Memory memory = memory_of(step.box_memory, "step.box_memory");
  if (count_of(step.box_type, NBTWIN_FLOAT, "step.box_type") == NBTWIN_FLOAT)
    return {static_cast<const float*>(step.boxes), engine.system_count(), memory};
  return {static_cast<const double*>(step.boxes), engine.system_count(), memory};
}

std::size_t index_in(const nbtwin_engine* engine, std::int64_t index) {
  return count_of(index,
                  static_cast<std::int64_t>(present(engine, "engine").engine.system_count()) - 1,
                  "index");
}

}  // namespace

Call to_call(const nbtwin_step& step, std::size_t atoms) {
  const auto output = [&](void* data) {
    return vectors(data, data != nullptr ? atoms : 0, step.force_type, step.force_memory,
                   step.force_stride,
                   {"step.force_type", "step.force_memory", "step.force_stride"});
  };
  return {
      positions_of(atoms, step, step.positions),
      box_of(step),
      {output(step.forces), reinterpret_cast<Energies*>(step.energies),
       reinterpret_cast<Virial*>(step.virial), memory_of(step.totals_memory, "step.totals_memory"),
       step.add_forces != 0, static_cast<Terms>(step.terms), scalars(output(step.potentials)),
       output(step.fields), scalars(output(step.atom_energies)),
       reinterpret_cast<GroupEnergies*>(step.group_energies),
       reinterpret_cast<Lambdas*>(step.dv_dlambda), step.other_energies,
       scalars<Virial>(output(step.atom_virials)), NBTWIN_ENERGY_ROOM},
      {step.stream}};
}

nbtwin_info to_c(const EngineInfo& where, const EngineStatistics& counts) {
  return {0,
          static_cast<std::int32_t>(where.backend),
          where.cuda_device,
          where.device.c_str(),
          where.note.c_str(),
          counts.steps,
          counts.searches,
          counts.prunes,
          counts.listed_pairs,
          static_cast<std::int64_t>(counts.device_bytes),
          where.force_error};
}

int fail(int status, const char* message, const Error* error) noexcept {
  last_thrown = error != nullptr ? std::optional(*error) : std::nullopt;
  const std::size_t length = std::min(std::strlen(message), last_error.size() - 1);
  *std::copy_n(message, length, last_error.begin()) = '\0';
  return status;
}

}  // namespace nbtwin::c

using namespace nbtwin;
using namespace nbtwin::c;

const char* nbtwin_version() {
  return version().data();
}  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
const char* nbtwin_last_error() { return last_error.data(); }

int64_t nbtwin_last_error_systems(int64_t* systems, int64_t room) {
  if (!last_thrown) return 0;
  const std::span<const std::size_t> all = last_thrown->systems();
  if (systems != nullptr)
    std::copy_n(all.begin(), std::clamp<int64_t>(room, 0, std::ssize(all)), systems);
  return std::ssize(all);
}

int nbtwin_default_settings(nbtwin_settings* settings) {
  return status_of([&] { write(settings, "settings", to_c({})); });
}

int nbtwin_combine_lj(int rule, int64_t type_count, const double* types, double* table) {
  return status_of([&] {
    const auto own = elements(types, count_of(type_count, most_types, "type_count"), 2, "types",
                              [](const double* two) {
                                return std::array{two[0], two[1]};
                              });
    if (type_count > 0) present(table, "table");
    for (const auto& [c6, c12] : combine_lj(static_cast<CombinationRule>(rule), own)) {
      *table++ = c6;
      *table++ = c12;
    }
  });
}

int nbtwin_create(const nbtwin_system* system, const nbtwin_settings* settings,
                  nbtwin_engine** engine) {
  return status_of([&] {
    present(engine, "engine") = nullptr;
    const Settings chosen = to_settings(read(settings, "settings", to_c({})));
    const System atoms = to_system(read(system, "system"));
    *engine = std::make_unique<nbtwin_engine>(nbtwin_engine{{atoms, chosen}, atoms.charges.size()})
                  .release();
  });
}

int nbtwin_create_batch(const nbtwin_system* const* systems, int64_t count,
                        const nbtwin_settings* settings, nbtwin_engine** engine) {
  return status_of([&] {
    present(engine, "engine") = nullptr;
    const Settings chosen = to_settings(read(settings, "settings", to_c({})));
    std::vector<const System*> all(count_of(count, max_systems, "count"));
    if (count > 0) present(systems, "systems");
    std::map<const nbtwin_system*, System> distinct;
    std::size_t atoms = 0;
    for (std::size_t k = 0; k < all.size(); ++k) {
      const auto [known, is_new] = distinct.try_emplace(systems[k]);
      try {
        if (is_new) known->second = to_system(read(systems[k], "system"));
      } catch (const Error& error) {
        throw Error(error.kind(), "system " + std::to_string(k) + ": " + error.what(),
                    std::vector{k});
      }
      all[k] = &known->second;
      atoms += all[k]->charges.size();
    }
    *engine = std::make_unique<nbtwin_engine>(nbtwin_engine{Batch(all, chosen), atoms}).release();
  });
}

void nbtwin_destroy(nbtwin_engine* engine) { delete engine; }

int nbtwin_compute(nbtwin_engine* engine, const nbtwin_step* step) {
  return status_of([&] {
    const std::size_t atoms = present(engine, "engine").atoms;
    const nbtwin_step form = read(step, "step");
    const Call call = to_call(form, atoms);
    engine->engine.compute(call.positions, boxes_of(form, engine->engine), call.outputs,
                           call.stream);
  });
}

int nbtwin_synchronize(nbtwin_engine* engine, void* stream) {
  return status_of([&] { present(engine, "engine").engine.synchronize({stream}); });
}

int nbtwin_set_charges(nbtwin_engine* engine, const void* charges, int type, int memory,
                       void* stream) {
  return status_of([&] {
    const std::size_t atoms = present(engine, "engine").atoms;
    engine->engine.set_charges(
        scalars(vectors(charges, atoms, type, memory, 0, {"type", "memory", ""})), {stream});
  });
}

int nbtwin_set_parameters(nbtwin_engine* engine, const nbtwin_system* system, void* stream) {
  return status_of([&] {
    present(engine, "engine").engine.set_parameters(to_system(read(system, "system")), {stream});
  });
}

int nbtwin_set_lambdas(nbtwin_engine* engine, double coulomb, double lj) {
  return status_of([&] { present(engine, "engine").engine.set_lambdas({coulomb, lj}); });
}

int nbtwin_set_parameters_at(nbtwin_engine* engine, int64_t index, const nbtwin_system* system,
                             void* stream) {
  return status_of([&] {
    const std::size_t k = index_in(engine, index);
    engine->engine.set_parameters(k, to_system(read(system, "system")), {stream});
  });
}

int nbtwin_set_lambdas_at(nbtwin_engine* engine, int64_t index, double coulomb, double lj) {
  return status_of([&] {
    const std::size_t k = index_in(engine, index);
    engine->engine.set_lambdas(k, {coulomb, lj});
  });
}

int nbtwin_construct_sites(nbtwin_engine* engine, const nbtwin_step* step, void* positions) {
  return status_of([&] {
    const nbtwin_step form = read(step, "step");
    const WritablePositions view = positions_of(present(engine, "engine").atoms, form, positions);
    engine->engine.construct_sites(view, boxes_of(form, engine->engine), {form.stream});
  });
}

int nbtwin_get_info(const nbtwin_engine* engine, nbtwin_info* info) {
  return status_of([&] {
    const Engine& own = present(engine, "engine").engine;
    write(info, "info", to_c(own.info(), own.statistics()));
  });
}

int nbtwin_get_settings(const nbtwin_engine* engine, nbtwin_settings* settings) {
  return nbtwin_get_settings_at(engine, 0, settings);
}

int nbtwin_get_settings_at(const nbtwin_engine* engine, int64_t index, nbtwin_settings* settings) {
  return status_of([&] {
    const std::size_t k = index_in(engine, index);
    write(settings, "settings", to_c(engine->engine.settings(k)));
  });
}
