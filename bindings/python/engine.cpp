// The engine, as Python calls it.
#include <cstdint>
#include <mutex>

#include "buffers.hpp"
#include "module.hpp"
#include "shutdown.hpp"
#include "values.hpp"

namespace nbtwin::python {
namespace {

Engine make_engine(const System& system, const Settings& settings) {
  const GilRelease released;
  return {system, settings};
}

Stream stream_at(std::uintptr_t handle) {
  return {reinterpret_cast<void*>(handle)};  // NOLINT(performance-no-int-to-ptr): Python's form
}

/// An engine that threads take turns at, without the GIL.
class SharedEngine {
 public:
  SharedEngine(const System& system, const Settings& settings)
      : atoms_(system.charges.size()),
        groups_(static_cast<std::size_t>(system.group_count)),
        other_states_(settings.free_energy.other_states.size()),
        engine_(make_engine(system, settings)) {}

  void compute(nb::handle positions, nb::handle box, const nb::dict& outputs, nb::handle terms,
               bool add_forces, std::uintptr_t stream) {
    Buffers buffers(atoms_);
    const Positions from = buffers.positions(positions);
    Outputs to = read_outputs(buffers, outputs);
    to.terms = read_terms(terms);
    to.add_forces = add_forces;
    const Box cell = read_box(box);
    in_turn([&] { engine_.compute(from, cell, to, stream_at(stream)); });
  }

  nb::dict time_stages(nb::handle positions, nb::handle box, const nb::dict& outputs,
                       nb::handle repeats) {
    Buffers buffers(atoms_);
    const Positions from = buffers.positions(positions);
    const Outputs to = read_outputs(buffers, outputs);
    const Box cell = read_box(box);
    const int count = read<int>(repeats, "repeats");
    const auto stages = in_turn([&] { return engine_.time_stages(from, cell, to, count); });
    nb::dict times;
    for (const auto& [name, microseconds] : stages) times[name.c_str()] = microseconds;
    return times;
  }

  void set_charges(nb::handle charges, std::uintptr_t stream) {
    Buffers buffers(atoms_);
    const Charges from = buffers.charges(charges);
    in_turn([&] { engine_.set_charges(from, stream_at(stream)); });
  }

  void set_parameters(nb::handle system, std::uintptr_t stream) {
    const System next = read_system(system);
    in_turn([&] { engine_.set_parameters(next, stream_at(stream)); });
  }

  void set_lambdas(nb::handle lambdas) {
    const Lambdas state = read_lambdas(lambdas);
    in_turn([&] { engine_.set_lambdas(state); });
  }

  void construct_sites(nb::handle positions, nb::handle box, std::uintptr_t stream) {
    Buffers buffers(atoms_);
    const WritablePositions to = buffers.vectors(positions, "positions");
    const Box cell = read_box(box);
    in_turn([&] { engine_.construct_sites(to, cell, stream_at(stream)); });
  }

  void synchronize(std::uintptr_t stream) {
    in_turn([&] { engine_.synchronize(stream_at(stream)); });
  }

  nb::object info() {
    return python_info(in_turn([&] { return engine_.info(); }));
  }
  nb::object settings() {
    return python_settings(in_turn([&] { return engine_.settings(); }));
  }
  nb::object statistics() {
    return python_statistics(in_turn([&] { return engine_.statistics(); }));
  }

 private:
  /// The GIL goes first: a thread that waited for its turn with it would stop all others.
  template <class Work>
  std::invoke_result_t<Work> in_turn(const Work& work) {
    const GilRelease released;
    const std::scoped_lock lock(mutex_);
    return work();
  }

  Outputs read_outputs(Buffers& buffers, const nb::dict& arrays) const {
    Outputs out;
    const auto vectors = [&](const char* name, Vectors<void>& view) {
      if (arrays.contains(name)) view = buffers.vectors(arrays[name], name);
    };
    const auto values = [&](const char* name, AtomValues& view) {
      if (arrays.contains(name)) view = buffers.values(arrays[name], name);
    };
    const auto totals = [&]<class T>(const char* name, T*& first, std::size_t count) {
      if (!arrays.contains(name)) return;
      first = static_cast<T*>(buffers.totals(arrays[name], name, count * sizeof(T) / 8));
    };
    vectors("forces", out.forces);
    vectors("fields", out.fields);
    values("potentials", out.potentials);
    values("atom_energies", out.atom_energies);
    if (arrays.contains("atom_virials"))
      out.atom_virials = buffers.tensors(arrays["atom_virials"], "atom_virials");
    totals("energies", out.energies, 1);
    totals("virial", out.virial, 1);
    totals("group_energies", out.group_energies, groups_ * groups_);
    totals("dv_dlambda", out.dv_dlambda, 1);
    totals("other_energies", out.other_energies, other_states_);
    out.totals_memory = buffers.totals_memory();
    return out;
  }

  std::size_t atoms_;
  std::size_t groups_;
  std::size_t other_states_;
  std::mutex mutex_;
  Engine engine_;
};

}  // namespace

void bind_engine(nb::module_& module) {
  using nb::arg;
  nb::class_<SharedEngine>(module, "Engine")
      .def(
          "__init__",
          [](SharedEngine* self, nb::handle system, nb::handle settings) {
            new (self) SharedEngine(read_system(system), read_settings(settings));
          },
          arg("system"), arg("settings").none(), exit_guard)
      .def("compute", &SharedEngine::compute, arg("positions"), arg("box"), arg("outputs"),
           arg("terms").none(), arg("add_forces"), arg("stream"), exit_guard)
      .def("time_stages", &SharedEngine::time_stages, arg("positions"), arg("box"), arg("outputs"),
           arg("repeats").none(), exit_guard)
      .def("set_charges", &SharedEngine::set_charges, arg("charges"), arg("stream"), exit_guard)
      .def("set_parameters", &SharedEngine::set_parameters, arg("system"), arg("stream"),
           exit_guard)
      .def("set_lambdas", &SharedEngine::set_lambdas, arg("lambdas").none(), exit_guard)
      .def("construct_sites", &SharedEngine::construct_sites, arg("positions"), arg("box"),
           arg("stream"), exit_guard)
      .def("synchronize", &SharedEngine::synchronize, arg("stream"), exit_guard)
      .def("info", &SharedEngine::info, exit_guard)
      .def("settings", &SharedEngine::settings, exit_guard)
      .def("statistics", &SharedEngine::statistics, exit_guard);
}

}  // namespace nbtwin::python
