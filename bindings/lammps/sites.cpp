#include "sites.hpp"

#include <cmath>

namespace nbtwin::lammps {

ChargeSites::ChargeSites(Lammps& lmp) : lmp_(lmp) {
  if (lmp.force->pair->tip4pflag == 0) return;
  oxygen_type_ = pair_value<int>(lmp, "typeO");
  hydrogen_type_ = pair_value<int>(lmp, "typeH");
  const double angle = lmp.force->angle->equilibrium_angle(pair_value<int>(lmp, "typeA"));
  const double bond = lmp.force->bond->equilibrium_distance(pair_value<int>(lmp, "typeB"));
  share_ = pair_value<double>(lmp, "qdist") / (2 * bond * std::cos(angle / 2));
}

Site ChargeSites::of(int atom) const {
  LAMMPS_NS::Atom& atoms = *lmp_.atom;
  if (atoms.type[atom] != oxygen_type_) return {atom};
  Site site{atom, {}, share_};
  for (int k = 0; k < 2; ++k) {
    const int hydrogen = atoms.map(atoms.tag[atom] + 1 + k);
    if (hydrogen < 0 || atoms.type[hydrogen] != hydrogen_type_)
      refuse("the TIP4P oxygen " + std::to_string(atoms.tag[atom]) +
             " lacks a hydrogen nearby with the id " + std::to_string(atoms.tag[atom] + 1 + k));
    site.hydrogens[k] = lmp_.domain->closest_image(atom, hydrogen);
  }
  return site;
}

}  // namespace nbtwin::lammps
