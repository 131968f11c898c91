#include "provider.hpp"

#include <algorithm>
#include <cmath>

namespace nbtwin::lammps {

Provider::Provider(const Lammps& lammps, ForceField force_field)
    : lammps_(lammps),
      field_(std::move(force_field)),
      engine_(lammps.communicator(), field_.settings) {}

void Provider::provide(std::int64_t step, std::span<const int> ids, double** positions,
                       double** forces) {
  follow_atoms(ids);
  const Units units = field_.units;
  for (std::size_t atom = 0; atom < ids.size(); ++atom) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      positions_[atom][axis] = positions[atom][axis] * units.length;
  }
  Energies energies;
  Virial virial{};
  const bool with_totals = *lammps_.global<std::int64_t>("eflag_global") == step ||
                           *lammps_.global<std::int64_t>("vflag_global") == step;
  engine_.compute(positions_, field_.box(lammps_),
                  {forces_, with_totals ? &energies : nullptr, with_totals ? &virial : nullptr});
  const double per_force = units.length / units.energy;
  for (std::size_t atom = 0; atom < ids.size(); ++atom) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      forces[atom][axis] = forces_[atom][axis] * per_force;
  }
  if (with_totals) deliver_totals(energies, virial);
}

void Provider::follow_atoms(std::span<const int> ids) {
  const std::span types(lammps_.of_atoms<int>("type"), ids.size());
  const std::span charges(lammps_.of_atoms<double>("q"), ids.size());
  int are_the_same = has_atoms_ && std::ranges::equal(ids, ids_) &&
                     std::ranges::equal(types, types_) && std::ranges::equal(charges, charges_);
  MPI_Allreduce(MPI_IN_PLACE, &are_the_same, 1, MPI_INT, MPI_MIN, lammps_.communicator());
  if (are_the_same != 0) return;

  ids_.assign(ids.begin(), ids.end());
  types_.assign(types.begin(), types.end());
  charges_.assign(charges.begin(), charges.end());
  positions_.resize(ids.size());
  forces_.resize(ids.size());
  System system{charges_, types_, field_.type_count, field_.lj_table};
  for (double& charge : system.charges) charge *= field_.units.charge;
  for (std::int32_t& type : system.types) --type;
  int torn = add_special_pairs(system);
  MPI_Allreduce(MPI_IN_PLACE, &torn, 1, MPI_INT, MPI_MAX, lammps_.communicator());
  MPI_Allreduce(MPI_IN_PLACE, &scaled_shift_, 1, MPI_DOUBLE, MPI_SUM, lammps_.communicator());
  if (torn != 0) {
    throw Error(ErrorKind::input,
                "atom " + std::to_string(torn) +
                    " is beyond the cut-off from an atom that special_bonds pairs it with");
  }
  engine_.set_atoms(ids, system);
  has_atoms_ = true;
}

int Provider::add_special_pairs(System& system) {
  scaled_shift_ = 0;
  const auto* counts = lammps_.of_atoms<int*>("nspecial");
  const auto* partners = lammps_.of_atoms<int*>("special");
  if (counts == nullptr || partners == nullptr) return 0;
  const auto* lj_weight = lammps_.global<double>("special_lj");
  const auto* coulomb_weight = lammps_.global<double>("special_coul");
  const auto* types = lammps_.of_atoms<int>("type");  // These two go on with the ghost atoms.
  const auto* charges = lammps_.of_atoms<double>("q");
  const LjSettings& lj = field_.settings.lj;
  const double at_cutoff = lj.modifier == LjModifier::none ? 0 : std::pow(lj.cutoff, -6);

  for (std::size_t atom = 0; atom < ids_.size(); ++atom) {
    for (int bonds = 1, k = 0; bonds <= 3; ++bonds) {
      const double of_lj = lj_weight[bonds];
      const double of_coulomb = coulomb_weight[bonds];
      for (; k < counts[atom][bonds - 1]; ++k) {
        const int partner = partners[atom][k];
        if (partner < ids_[atom] || (of_lj == 1 && of_coulomb == 1)) continue;
        system.exclusions.push_back({ids_[atom], partner});
        if (of_lj == 0 && of_coulomb == 0) continue;
        const int other = lammps_map_atom(lammps_.handle(), &partner);
        if (other < 0) return ids_[atom];
        const LjPair& full =
            field_.lj_table[system.types[atom] * field_.type_count + types[other] - 1];
        const LjPair scaled{of_lj * full.c6, of_lj * full.c12};
        system.pairs.push_back(
            {ids_[atom], partner,
             of_coulomb * system.charges[atom] * charges[other] * field_.units.charge, scaled});
        scaled_shift_ += (scaled.c12 * at_cutoff - scaled.c6) * at_cutoff;
      }
    }
  }
  return 0;
}

void Provider::deliver_totals(const Energies& e, const Virial& v) const {
  const double unit = field_.units.energy;
  const std::array terms{e.lj_short + e.lj_14 - scaled_shift_,
                         e.coulomb_short + e.coulomb_14 + e.coulomb_reciprocal};
  for (int k = 0; k < 2; ++k)
    lammps_fix_external_set_vector(lammps_.handle(), fix_id, k + 1, terms[k] / unit);
  lammps_fix_external_set_energy_global(lammps_.handle(), fix_id, (terms[0] + terms[1]) / unit);
  // LAMMPS's virial is the sum of r (x) f.
  std::array virial{v[0][0], v[1][1], v[2][2], v[0][1], v[0][2], v[1][2]};
  for (double& element : virial) element *= -2 / unit;
  lammps_fix_external_set_virial_global(lammps_.handle(), fix_id, virial.data());
}

}  // namespace nbtwin::lammps
