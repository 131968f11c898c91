// Converts systems and settings between Python and C++.
#pragma once

#include "nbtwin/nbtwin.hpp"
#include "records.hpp"

namespace nbtwin::python {

System read_system(nb::handle system);
Settings read_settings(nb::handle settings);
Lambdas read_lambdas(nb::handle lambdas);
Terms read_terms(nb::handle terms);

nb::object python_system(const System& system);
nb::object python_sites(const std::vector<VirtualSite>& sites);
nb::object python_table(const PairTable& table);
nb::object python_settings(const Settings& settings);
nb::object python_info(const EngineInfo& info);
nb::object python_statistics(const EngineStatistics& statistics);

}  // namespace nbtwin::python

/// Begins the `Record` of a struct; the braces after it hold an `NBTWIN_FIELD` for each member.
#define NBTWIN_RECORD(Type, python_module, python_name)  \
  template <>                                            \
  struct Record<Type> {                                  \
    static constexpr const char* module = python_module; \
    static constexpr const char* name = python_name;     \
    static void fields(auto& record, const auto& use);   \
  };                                                     \
  void Record<Type>::fields(auto& record, const auto& use)
#define NBTWIN_FIELD(member) use(#member, record.member)

namespace nbtwin::python {

NBTWIN_RECORD(Lambdas, "nbtwin._settings", "Lambdas") {
  NBTWIN_FIELD(coulomb);
  NBTWIN_FIELD(lj);
}

}  // namespace nbtwin::python
