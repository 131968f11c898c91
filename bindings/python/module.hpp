// The parts of the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace nbtwin::python {

void bind_engine(nanobind::module_& module);
void bind_ewald(nanobind::module_& module);
void bind_gromacs(nanobind::module_& module);

}  // namespace nbtwin::python
