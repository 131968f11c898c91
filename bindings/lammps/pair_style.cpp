#include "pair_style.hpp"

#if __has_include(<neigh_request.h>)
#include <neigh_request.h>
#else
// An installed LAMMPS lacks this header, but exports the function.
class LAMMPS_NS::NeighRequest {
 public:
  void apply_flags(int flags);
};
#endif

#include <algorithm>

namespace nbtwin::lammps {

PairStyle::PairStyle(Lammps* instance, std::unique_ptr<Pair> own)
    : Pair(instance), own_(std::move(own)), provider_(*instance, own_.get()) {
  no_virial_fdotr_compute = 1;
  mirror();
}

void PairStyle::mirror() {
  // A protected member of another object can be reached through a pointer to the member.
  for (int Pair::*flag :
       {&PairStyle::allocated, &PairStyle::single_enable, &PairStyle::born_matrix_enable,
        &PairStyle::restartinfo, &PairStyle::writedata, &PairStyle::ewaldflag, &PairStyle::pppmflag,
        &PairStyle::tip4pflag, &PairStyle::reinitflag, &PairStyle::centroidstressflag,
        &PairStyle::tail_flag, &PairStyle::offset_flag, &PairStyle::mix_flag,
        &PairStyle::compute_flag, &PairStyle::ncoultablebits}) {
    this->*flag = *own_.*flag;
  }
  setflag = own_->setflag;
  cutsq = own_->cutsq;
}

void PairStyle::settings(int count, char** words) {
  own_->settings(count, words);
  mirror();
}

void PairStyle::coeff(int count, char** words) {
  own_->coeff(count, words);
  mirror();
}

void PairStyle::modify_params(int count, char** words) {
  own_->modify_params(count, words);
  mirror();
}

void PairStyle::read_restart(FILE* file) {
  own_->read_restart(file);
  mirror();
}

void PairStyle::init_style() {
  guarded(*lmp, [&] {
    if (neighbor->includegroup != 0) lacks("neigh_modify include");
    if (std::count(neighbor->ex_mol_intra, neighbor->ex_mol_intra + neighbor->nex_mol, 0) > 0)
      lacks("neigh_modify exclude molecule/inter");
  });
  own_->init_style();
  // LAMMPS builds an occasional list only when it is asked to, which is never.
  neighbor->find_request(own_.get())->apply_flags(LAMMPS_NS::NeighConst::REQ_OCCASIONAL);
  provider_.forget_styles(true);
}

double PairStyle::init_one(int s, int t) {
  own_->did_mix = false;
  const double cutoff = own_->init_one(s, t);
  did_mix = own_->did_mix;
  if (tail_flag != 0) {
    etail_ij = own_->etail_ij;
    ptail_ij = own_->ptail_ij;
  }
  return cutoff;
}

void PairStyle::reinit() {
  Pair::reinit();
  provider_.forget_styles(false);
}

void PairStyle::add_tally_callback(LAMMPS_NS::Compute* /*compute*/) {
  guarded(*lmp, [] { lacks("a compute of the TALLY package"); });
}

void PairStyle::compute(int eflag, int vflag) {
  ev_init(eflag, vflag);
  guarded(*lmp, [&] {
    const Totals totals = provider_.pairs(
        {{atom->f, eflag_atom != 0 ? eatom : nullptr, vflag_atom != 0 ? vatom : nullptr},
         eflag_global != 0 || vflag_global != 0});
    if (eflag_global != 0) {
      eng_vdwl = totals.vdw;
      eng_coul = totals.coulomb;
    }
    if (vflag_global != 0) std::ranges::copy(totals.stress, virial);
  });
}

}  // namespace nbtwin::lammps
