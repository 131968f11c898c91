#include "distributed/shared_potentials.hpp"

#include "plan/topology.hpp"
#include "plan/validation.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::mpi {

System potentials_of(const System& system) {
  return {.type_count = system.type_count,
          .lj_table = system.lj_table,
          .buckingham_table = system.buckingham_table,
          .pair_tables = system.pair_tables};
}

bool have_same_potentials(const System& a, const System& b) {
  return a.lj_table == b.lj_table && a.buckingham_table == b.buckingham_table &&
         a.pair_tables == b.pair_tables;
}

void require_same_potentials(Group& group, const System& system) {
  verify::Checksum sum;
  for (const auto& [c6, c12] : system.lj_table) sum.add(c6).add(c12);
  for (const auto& [a, b, c6] : system.buckingham_table) sum.add(a).add(b).add(c6);
  for (const PairTable& table : system.pair_tables) {
    for (const double type : table.types) sum.add(type);
    for (const auto* values : {&table.distances, &table.energies, &table.forces}) {
      for (const double value : *values) sum.add(value);
    }
  }
  group.require_same(sum.value(), "their LJ tables");
}

void SharedPotentials::follow(Group& group, const System& own, const Settings& settings) {
  group.require_same(own.type_count, "their LJ tables");
  std::vector<std::int64_t> counts(own.type_count);
  for (const std::int32_t type : own.types) ++counts[type];
  group.sum(counts);
  std::vector<std::int32_t> used;
  for (std::int32_t type = 0; type < own.type_count; ++type) {
    if (counts[type] > 0) used.push_back(type);
  }
  std::array<std::int64_t, 1> is_new{
      table_ && used == system_.types && have_same_potentials(own, system_) ? 0 : 1};
  group.agree(is_new);
  if (is_new[0] == 0) return;

  table_.reset();
  require_same_potentials(group, own);
  group.together([&] {
    system_ = potentials_of(own);
    system_.types = used;
    system_.charges.resize(used.size());
    validate(system_, settings);
    table_ = std::make_unique<const VdwTable>(Topology(system_, settings).vdw);
  });
}

}  // namespace nbtwin::mpi
