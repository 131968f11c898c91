#include "kspace_style.hpp"

#include <algorithm>

#include "pair_style.hpp"

namespace nbtwin::lammps {

KspaceStyle::KspaceStyle(Lammps* instance, std::unique_ptr<KSpace> own)
    : KSpace(instance), own_(std::move(own)), provider_(*instance, nullptr) {
  for (int KSpace::*flag :
       {&KSpace::ewaldflag, &KSpace::pppmflag, &KSpace::tip4pflag, &KSpace::triclinic_support,
        &KSpace::group_group_enable, &KSpace::centroidstressflag}) {
    this->*flag = *own_.*flag;
  }
  scale = 1;
}

void KspaceStyle::settings(int count, char** words) {
  own_->settings(count, words);
  accuracy_relative = own_->accuracy_relative;
}

void KspaceStyle::init() {
  guarded(*lmp, [&] {
    if (std::string_view(update->integrate_style).starts_with("verlet/split"))
      lacks("run_style verlet/split");
  });
  // `kspace_modify` has written these members directly.
  for (int KSpace::*setting :
       {&KspaceStyle::order, &KspaceStyle::minorder, &KspaceStyle::overlap_allowed,
        &KspaceStyle::gridflag, &KspaceStyle::nx_pppm, &KspaceStyle::ny_pppm, &KspaceStyle::nz_pppm,
        &KspaceStyle::gewaldflag, &KspaceStyle::kewaldflag, &KspaceStyle::kx_ewald,
        &KspaceStyle::ky_ewald, &KspaceStyle::kz_ewald, &KspaceStyle::slabflag,
        &KspaceStyle::wireflag, &KspaceStyle::differentiation_flag}) {
    *own_.*setting = this->*setting;
  }
  own_->g_ewald = g_ewald;
  own_->slab_volfactor = slab_volfactor;
  own_->accuracy_absolute = accuracy_absolute;
  own_->init();

  guarded(*lmp, [&] {
    const auto cutoff = pair_value<double>(*lmp, "cut_coul");
    g_ewald = own_->g_ewald =
        std::clamp(own_->g_ewald, least_screening / cutoff, most_screening / cutoff);
  });
  accuracy = own_->accuracy;
  two_charge_force = own_->two_charge_force;
  scale = 1;
  provider_.forget_styles(true);
}

void KspaceStyle::compute(int eflag, int vflag) {
  ev_init(eflag, vflag);
  auto* pair = dynamic_cast<PairStyle*>(force->pair);
  guarded(*lmp, [&] {
    const Totals totals =
        (pair != nullptr ? pair->provider() : provider_)
            .mesh({{atom->f, eflag_atom != 0 ? eatom : nullptr, vflag_atom != 0 ? vatom : nullptr},
                   eflag_global != 0 || vflag_global != 0},
                  scale);
    if (eflag_global != 0) energy = totals.coulomb;
    if (vflag_global != 0) std::ranges::copy(totals.stress, virial);
  });
}

void KspaceStyle::compute_group_group(int one, int other, int is_within_one) {
  // LAMMPS's own style does this, from what it has set up in a step of its own.
  const std::size_t numbers = 3 * static_cast<std::size_t>(atom->nlocal + atom->nghost);
  double* forces = numbers > 0 ? atom->f[0] : nullptr;
  const std::vector<double> kept(forces, forces + numbers);
  own_->qsum_qsq(0);
  own_->setup();
  own_->compute(0, 0);
  std::ranges::copy(kept, forces);
  own_->compute_group_group(one, other, is_within_one);
  e2group = own_->e2group;
  std::ranges::copy(own_->f2group, f2group);
}

}  // namespace nbtwin::lammps
