#include "gromacs/tpr_functions.hpp"

namespace nbtwin::gromacs::tpr {

std::vector<Function> functions_of(int format) {
  std::vector<Function> all;
  const auto add = [&](std::initializer_list<Function> more) { all.insert(all.end(), more); };
  const auto energy_terms = [&](int count) { all.resize(all.size() + count); };
  const auto site = [&](std::string_view section, int atoms, int reals, SiteKind kind) {
    all.push_back({section, atoms, reals, kind == SiteKind::weighted ? 1 : 0, Use::site, kind});
  };
  const int martini = format >= since::martini_b_states ? 2 : 1;

  // Harmonic, GROMOS, Morse, cubic, connection, harmonic potential, FENE, two tables, restraint.
  add({{"bonds", 2, 4}, {"bonds", 2, 4}, {"bonds", 2, 6}, {"bonds", 2, 3}, {"bonds", 2, 0}});
  add({{"bonds", 2, 4}, {"bonds", 2, 2}, {"bonds", 2, 2, 1}, {"bonds", 2, 2, 1}, {"bonds", 2, 8}});
  // Harmonic, GROMOS, restricted, linear, two cross terms, Urey-Bradley, quartic, table.
  add({{"angles", 3, 4}, {"angles", 3, 4}, {"angles", 3, 2 * martini}, {"angles", 3, 4}});
  add({{"angles", 3, 3}, {"angles", 3, 4}, {"angles", 3, 8}, {"angles", 3, 6}});
  add({{"angles", 3, 2, 1}});
  // Proper, Ryckaert-Bellemans, restricted, bending-torsion, Fourier, two impropers, table.
  add({{"dihedrals", 4, 4, 1}, {"dihedrals", 4, 12}, {"dihedrals", 4, 2 * martini}});
  add({{"dihedrals", 4, 6 * martini}, {"dihedrals", 4, 12}, {"dihedrals", 4, 4}});
  add({{"dihedrals", 4, 4, 1}, {"dihedrals", 4, 2, 1}, {"cmap", 5, 0, 2}});
  energy_terms(5);  // Implicit solvent.
  add({{"", 2, 4, 0, Use::pair}, {}, {"", 2, 5, 0, Use::charged_pair}});
  add({{"", 2, 4, 0, Use::plain_pair}, {"", 2, 2, 0, Use::lj}});
  energy_terms(10);  // Buckingham to DPD.
  // Isotropic, water, Thole, anharmonic.
  add({{"polarization", 2, 1}, {"water_polarization", 5, 6}});
  add({{"thole_polarization", 4, format >= since::short_thole ? 3 : 4}, {"polarization", 2, 3}});
  add({{"position_restraints", 1, 12}, {"position_restraints", 1, 5, 1}});
  add({{"distance_restraints", 2, 4, 2}, {}, {"orientation_restraints", 2, 3, 3}, {}});
  add({{"angle_restraints", 4, 4, 1}, {"angle_restraints_z", 2, 4, 1}});
  add({{"dihedral_restraints", 4, 6}, {}});
  add({{"constraints", 2, 2}, {"constraints", 2, 2}, {"", 3, 2, 0, Use::settle}});

  if (format >= since::site_1) site("virtual_sites1", 2, 0, SiteKind::on_atom);
  site("virtual_sites2", 3, 1, SiteKind::two);
  if (format >= since::site_2fd) site("virtual_sites2", 3, 1, SiteKind::two_fd);
  site("virtual_sites3", 4, 2, SiteKind::three);
  site("virtual_sites3", 4, 2, SiteKind::three_fd);
  site("virtual_sites3", 4, 2, SiteKind::three_fad);
  site("virtual_sites3", 4, 3, SiteKind::three_out);
  site("virtual_sites4", 5, 3, SiteKind::four_fd);
  site("virtual_sites4", 5, 3, SiteKind::four_fdn);
  site("virtual_sitesn", 2, 1, SiteKind::weighted);

  energy_terms(18);                                           // Pulling to dV/dlambda.
  if (format >= since::internal_parameters) energy_terms(1);  // Density fitting.
  if (format >= since::neural_network) energy_terms(1);
  return all;
}

}  // namespace nbtwin::gromacs::tpr
