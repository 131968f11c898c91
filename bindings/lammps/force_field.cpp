#include "force_field.hpp"

#include <algorithm>
#include <charconv>
#include <numbers>

#include "nbtwin/engine.hpp"

namespace nbtwin::lammps {
namespace {

/// From the script's variables.
Settings where_to_compute(const Lammps& lmp) {
  const auto variable = [&](const char* name, const char* otherwise) {
    const char* text = lmp.input->variable->retrieve(name);
    return std::string(text != nullptr ? text : otherwise);
  };
  Settings settings;
  settings.device = variable("nbtwin_device", "");
  const std::string backend = variable("nbtwin_backend", "auto");
  for (const BackendKind kind : {BackendKind::cuda, BackendKind::cpu}) {
    if (name(kind) == backend) settings.backend = kind;
  }
  if (name(settings.backend) != backend)
    refuse("the backend " + backend + " is not auto, cuda or cpu");
  const std::string threads = variable("nbtwin_threads", "0");
  const char* end = threads.data() + threads.size();
  const auto read = std::from_chars(threads.data(), end, settings.threads);
  if (read.ec != std::errc() || read.ptr != end) refuse(threads + " is not a number of threads");
  return settings;
}

/// The spacing at which the mesh has a third of the error that the script allows, for charges at
/// random. LAMMPS has chosen g_ewald so that the pairs have most of the rest.
double mesh_spacing(const Lammps& lmp, const ForceField& field) {
  const Units& units = field.units;
  double squares = 0;
  for (int atom = 0; atom < lmp.atom->nlocal; ++atom)
    squares += coulomb_constant * std::pow(lmp.atom->q[atom] * units.charge, 2);
  squares = sum_over_ranks(lmp, squares);
  const LAMMPS_NS::Domain& domain = *lmp.domain;  // Without the gap of a slab.
  const double volume = domain.xprd * domain.yprd * domain.zprd * std::pow(units.length, 3);
  const double scale = squares / std::sqrt(static_cast<double>(lmp.atom->natoms) * volume);
  const double allowed = lmp.force->kspace->accuracy * units.energy / units.length / 3;
  const double beta = field.g_ewald / units.length;
  // The aliasing error of order 5, for beta h up to 0.5.
  const auto error = [&](double beta_h) {
    return scale * std::sqrt(beta) * std::pow(beta_h, 4) * (0.0155 + 0.075 * beta_h * beta_h);
  };
  double beta_h = 0.5;
  while (beta_h > 0.05 && error(beta_h) > allowed) beta_h *= 0.99;
  return beta_h / beta;
}

void choose_ewald_sum(const Lammps& lmp, ForceField& field) {
  const LAMMPS_NS::KSpace& kspace = *lmp.force->kspace;
  if (kspace.slabflag > 1 || kspace.wireflag != 0)
    lacks("kspace_modify slab nozforce, ew2d or wire");
  field.g_ewald = kspace.g_ewald;
  const double screening = field.g_ewald * field.coulomb_cutoff;
  if (screening < 0.999 * least_screening || screening > 1.001 * most_screening)
    lacks("a g_ewald of " + std::to_string(screening) + " over the cut-off");
  CoulombSettings& coulomb = field.settings.coulomb;
  coulomb.method = CoulombMethod::pme;
  coulomb.pme.tolerance = std::erfc(screening);
  coulomb.pme.slab = kspace.slabflag != 0;
  coulomb.pme.order = 5;
  coulomb.pme.spacing = mesh_spacing(lmp, field);
}

}  // namespace

ForceField::ForceField(Lammps& lmp, LAMMPS_NS::Pair* own_style, RangeReader& reader)
    : style(own_style), units(lmp, lmp.force->pair->cutforce), settings(where_to_compute(lmp)) {
  const bool has_ewald_sum = style == nullptr || style->ewaldflag != 0 || style->pppmflag != 0;
  if (has_ewald_sum) {
    coulomb_cutoff = pair_value<double>(lmp, "cut_coul");
  } else if (lmp.atom->q_flag != 0) {
    coulomb_cutoff = read_coulomb_cutoff(lmp, *style, units);
  }
  if (style != nullptr) ranges = reader.read(lmp, *style, units);
  if (ranges.empty())
    ranges = {empty_range(lmp, coulomb_cutoff > 0 ? coulomb_cutoff * units.length : 0.5)};
  settings.coulomb = {CoulombMethod::cutoff, coulomb_cutoff * units.length, false};
  if (has_ewald_sum) choose_ewald_sum(lmp, *this);
}

Box ForceField::box(const Lammps& lmp) const {
  const LAMMPS_NS::Domain& domain = *lmp.domain;
  const double leans = domain.triclinic != 0 ? 1 : 0;
  Box box{{{{domain.xprd, 0, 0},
            {leans * domain.xy, domain.yprd, 0},
            {leans * domain.xz, leans * domain.yz, domain.zprd}}}};
  for (int axis = 0; axis < 3; ++axis) {
    double scale = domain.periodicity[axis] != 0 && axis < domain.dimension ? 1 : 0;
    if (axis == 2 && settings.coulomb.pme.slab) {
      scale = lmp.force->kspace->slab_volfactor;
      if (style != nullptr &&
          (scale - 1) * domain.zprd < lmp.neighbor->cutneighmax + lmp.neighbor->skin)
        refuse(
            "kspace_modify slab leaves a gap that is narrower than the cut-off; give it a larger "
            "factor");
    }
    for (double& component : box.vectors[axis]) component *= scale * units.length;
  }
  return box;
}

double ForceField::self_energy(const Lammps& lmp) const {
  return -lmp.force->qqrd2e * g_ewald * std::numbers::inv_sqrtpi;
}

}  // namespace nbtwin::lammps
