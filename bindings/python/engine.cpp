// The engine, as Python calls it.
#include <cstdint>
#include <mutex>

#include "buffers.hpp"
#include "module.hpp"
#include "nbtwin/nearby.hpp"
#include "shutdown.hpp"
#include "values.hpp"

namespace nbtwin::python {
namespace {

/// `order` has the number among the `distinct` of each system of a batch, and is None for one
/// alone.
class Systems {
 public:
  Systems(const nb::list& distinct, nb::handle order) : is_batch_(!order.is_none()) {
    const auto numbers = is_batch_ ? copy_of<std::int32_t, std::int32_t>(order) : std::vector{0};
    distinct_.reserve(distinct.size());
    for (const std::size_t number : numbers) {
      try {
        if (number == distinct_.size()) distinct_.push_back(read_system(distinct[number]));
      } catch (const Error& error) {
        if (!is_batch_) throw;
        throw Error(error.kind(), "system " + std::to_string(all_.size()) + ": " + error.what(),
                    std::vector{all_.size()});
      }
      const System& system = *all_.emplace_back(&distinct_.at(number));
      shape.atoms += system.charges.size();
      shape.group_pairs += static_cast<std::size_t>(system.group_count) * system.group_count;
    }
    shape.systems = all_.size();
  }

  [[nodiscard]] Engine make_engine(const Settings& settings) const {
    const GilRelease released;
    if (is_batch_) return Batch(all_, settings);
    return {*all_.front(), settings};
  }

  OutputShape shape{};

 private:
  bool is_batch_;
  std::vector<System> distinct_;
  std::vector<const System*> all_;
};

Stream stream_at(std::uintptr_t handle) {
  return {reinterpret_cast<void*>(handle)};  // NOLINT(performance-no-int-to-ptr): Python's form
}

/// An engine that threads take turns at, without the GIL.
class SharedEngine {
 public:
  SharedEngine(const Systems& systems, const Settings& settings)
      : shape_(systems.shape), engine_(systems.make_engine(settings)) {
    shape_.other_states = settings.free_energy.other_states.size();
  }

  void compute(nb::handle positions, nb::handle box, const nb::dict& outputs, nb::handle terms,
               bool add_forces, std::uintptr_t stream) {
    Buffers buffers(shape_.atoms);
    const Positions from = buffers.positions(positions);
    Outputs to = buffers.outputs(outputs, shape_);
    to.terms = read_terms(terms);
    to.add_forces = add_forces;
    const Boxes boxes = buffers.boxes(box);
    in_turn([&] { engine_.compute(from, boxes, to, stream_at(stream)); });
  }

  nb::dict time_stages(nb::handle positions, nb::handle box, const nb::dict& outputs,
                       nb::handle repeats) {
    Buffers buffers(shape_.atoms);
    const Positions from = buffers.positions(positions);
    const Outputs to = buffers.outputs(outputs, shape_);
    const Box cell = read_box(box);
    const int count = read<int>(repeats, "repeats");
    const auto stages = in_turn([&] { return engine_.time_stages(from, cell, to, count); });
    nb::dict times;
    for (const auto& [name, microseconds] : stages) times[name.c_str()] = microseconds;
    return times;
  }

  void set_charges(nb::handle charges, std::uintptr_t stream) {
    Buffers buffers(shape_.atoms);
    const Charges from = buffers.charges(charges);
    in_turn([&] { engine_.set_charges(from, stream_at(stream)); });
  }

  void set_parameters(nb::handle system, nb::handle index, std::uintptr_t stream) {
    const System next = read_system(system);
    if (index.is_none()) return in_turn([&] { engine_.set_parameters(next, stream_at(stream)); });
    const std::size_t k = read_index(index);
    in_turn([&] { engine_.set_parameters(k, next, stream_at(stream)); });
  }

  void set_lambdas(nb::handle lambdas, nb::handle index) {
    const Lambdas state = read_lambdas(lambdas);
    if (index.is_none()) return in_turn([&] { engine_.set_lambdas(state); });
    const std::size_t k = read_index(index);
    in_turn([&] { engine_.set_lambdas(k, state); });
  }

  void construct_sites(nb::handle positions, nb::handle box, std::uintptr_t stream) {
    Buffers buffers(shape_.atoms);
    const WritablePositions to = buffers.vectors(positions, "positions");
    const Boxes boxes = buffers.boxes(box);
    in_turn([&] { engine_.construct_sites(to, boxes, stream_at(stream)); });
  }

  void synchronize(std::uintptr_t stream) {
    in_turn([&] { engine_.synchronize(stream_at(stream)); });
  }

  nb::object info() {
    return python_info(in_turn([&] { return engine_.info(); }));
  }
  nb::object settings(nb::handle index) {
    const std::size_t k = read_index(index);
    return python_settings(in_turn([&] { return engine_.settings(k); }));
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

  [[nodiscard]] std::size_t read_index(nb::handle index) const {
    const int k = read<int>(index, "index");
    if (k < 0 || std::cmp_greater_equal(k, shape_.systems))
      refuse("there is no system " + std::to_string(k) + "; the batch has " +
             std::to_string(shape_.systems));
    return k;
  }

  OutputShape shape_;
  std::mutex mutex_;
  Engine engine_;
};

void compute_near(nb::handle system, nb::handle settings, nb::handle from, nb::handle from_box,
                  nb::handle positions, nb::handle box, const nb::dict& outputs) {
  const System parameters = read_system(system);
  const Settings chosen = read_settings(settings);
  Buffers buffers(parameters.charges.size());
  const Outputs to = buffers.outputs(outputs, {});
  const std::array frames{copy_of<Vec3, double>(from), copy_of<Vec3, double>(positions)};
  const std::array boxes{read_box(from_box), read_box(box)};
  const GilRelease released;
  compute_nearby(parameters, chosen, frames[0], boxes[0], frames[1], boxes[1], to);
}

}  // namespace

void bind_engine(nb::module_& module) {
  using nb::arg;
  module.def("compute_nearby", compute_near, arg("system"), arg("settings"), arg("start"),
             arg("start_box"), arg("positions"), arg("box"), arg("outputs"), exit_guard);
  nb::class_<SharedEngine>(module, "Engine")
      .def(
          "__init__",
          [](SharedEngine* self, const nb::list& systems, nb::handle order, nb::handle settings) {
            new (self) SharedEngine(Systems(systems, order), read_settings(settings));
          },
          arg("systems"), arg("order").none(), arg("settings").none(), exit_guard)
      .def("compute", &SharedEngine::compute, arg("positions"), arg("box"), arg("outputs"),
           arg("terms").none(), arg("add_forces"), arg("stream"), exit_guard)
      .def("time_stages", &SharedEngine::time_stages, arg("positions"), arg("box"), arg("outputs"),
           arg("repeats").none(), exit_guard)
      .def("set_charges", &SharedEngine::set_charges, arg("charges"), arg("stream"), exit_guard)
      .def("set_parameters", &SharedEngine::set_parameters, arg("system"), arg("index").none(),
           arg("stream"), exit_guard)
      .def("set_lambdas", &SharedEngine::set_lambdas, arg("lambdas").none(), arg("index").none(),
           exit_guard)
      .def("construct_sites", &SharedEngine::construct_sites, arg("positions"), arg("box"),
           arg("stream"), exit_guard)
      .def("synchronize", &SharedEngine::synchronize, arg("stream"), exit_guard)
      .def("info", &SharedEngine::info, exit_guard)
      .def("settings", &SharedEngine::settings, arg("index").none(), exit_guard)
      .def("statistics", &SharedEngine::statistics, exit_guard);
}

}  // namespace nbtwin::python
