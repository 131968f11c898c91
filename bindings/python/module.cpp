#include "module.hpp"

#include <bit>

#include "buffers.hpp"
#include "shutdown.hpp"
#include "values.hpp"

namespace nbtwin::python {
namespace {

void translate(const std::exception_ptr& thrown, void* errors) {
  const InsideModule inside;
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    constexpr std::array classes{"InputError", "DeviceError", "MismatchError"};
    const nb::object type =
        nb::handle(static_cast<PyObject*>(errors)).attr(classes.at(static_cast<int>(error.kind())));
    // A message may quote a file's bytes.
    const nb::object raised =
        type(nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace"));
    if (error.kind() == ErrorKind::device) raised.attr("cuda_code") = error.cuda_code();
    if (!error.systems().empty()) {
      nb::list systems;
      for (const std::size_t system : error.systems()) systems.append(system);
      raised.attr("systems") = nb::tuple(systems);
    }
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

nb::object combine(nb::handle rule, nb::handle types) {
  constexpr std::array<std::string_view, 3> rules{"geometric_c6_c12", "lorentz_berthelot",
                                                  "geometric_sigma"};
  const int number = 1 + read_choice(rule, rules.data(), rules.size(), {nullptr, "rule"});
  const auto own = copy_of<std::array<double, 2>, double>(types);
  return to_array<double>(combine_lj(static_cast<CombinationRule>(number), own), own.size(),
                          own.size(), 2);
}

nb::object tabulate_function(nb::handle types, const nb::callable& energy, nb::handle first,
                             nb::handle last, nb::handle accuracy) {
  return python_table(tabulate(
      read<std::array<std::int32_t, 2>>(types, "types"),
      [&](double r) { return read<double>(energy(r), "the energy"); }, read<double>(first, "first"),
      read<double>(last, "last"), read<double>(accuracy, "accuracy")));
}

/// For the OpenMM plugin, which has no Python of its own.
nb::object copy_at(const char* kind, std::uintptr_t address) {
  const std::string_view which = kind;
  const auto* value = std::bit_cast<const void*>(address);
  if (which == "system") return python_system(*static_cast<const System*>(value));
  if (which == "settings") return python_settings(*static_cast<const Settings*>(value));
  if (which == "info") return python_info(*static_cast<const EngineInfo*>(value));
  return python_statistics(*static_cast<const EngineStatistics*>(value));
}

nb::list simd_levels() {
  nb::list levels;
  for (const Simd level : available_simd()) levels.append(to_python(std::string(name(level))));
  return levels;
}

}  // namespace
}  // namespace nbtwin::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's signature
NB_MODULE(_core, module) {
  using namespace nbtwin::python;
  // Engines that are alive when the interpreter ends are no fault of the program.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate,
                                    nb::module_::import_("nbtwin._errors").release().ptr());
  module.def(
      "version", [] { return to_python(std::string(nbtwin::version())); }, exit_guard);
  module.def("available_simd", simd_levels, exit_guard);
  module.def(
      "default_settings", [] { return python_settings({}); }, exit_guard);
  module.def("combine_lj", combine, nb::arg("rule").none(), nb::arg("types"), exit_guard);
  module.def("tabulate", tabulate_function, nb::arg("types").none(), nb::arg("energy"),
             nb::arg("first").none(), nb::arg("last").none(), nb::arg("accuracy").none(),
             exit_guard);
  module.def("copy_at", copy_at, nb::arg("kind"), nb::arg("address"), exit_guard);
  module.def(
      "call_guarded",
      [](nb::handle function, const nb::tuple& arguments, const nb::dict& keywords) {
        return function(*arguments, **keywords);
      },
      nb::arg("function"), nb::arg("arguments"), nb::arg("keywords"), exit_guard);
  watch_for_shutdown();
  bind_engine(module);
  bind_ewald(module);
  bind_gromacs(module);
}
