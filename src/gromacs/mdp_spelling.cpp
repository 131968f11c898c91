#include "gromacs/mdp_spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace nbtwin::gromacs {
namespace {

constexpr std::string_view nonbonded_keys =
    "define include cutoff-scheme pbc coulombtype coulomb-modifier rcoulomb epsilon-r epsilon-rf "
    "vdwtype vdw-modifier rvdw rvdw-switch dispcorr fourierspacing fourier-nx fourier-ny "
    "fourier-nz pme-order ewald-rtol ewald-geometry epsilon-surface implicit-solvent nwall "
    "energygrp-excl energygrp-table free-energy qmmm adress qmmm-cp2k-active nnpot-active "
    "ewald-rtol-lj lj-pme-comb-rule init-lambda init-lambda-state fep-lambdas coul-lambdas "
    "vdw-lambdas couple-moltype couple-lambda0 couple-lambda1 couple-intramol sc-function sc-alpha "
    "sc-power sc-r-power sc-sigma sc-coul delta-lambda foreign-lambda qmmm-grps "
    "sc-gapsys-scale-linpoint-lj sc-gapsys-scale-linpoint-q sc-gapsys-sigma-lj";

constexpr std::string_view dynamics_keys =
    "integrator dt nsteps tinit init-step continuation unconstrained-start constraints tcoupl "
    "tc-grps tau-t ref-t "
    "nsttcouple pcoupl gen-vel gen-temp gen-seed ld-seed comm-mode comm-grps nstcomm "
    "nstcalcenergy nstdhdl verlet-buffer-tolerance verlet-buffer-drift";

constexpr std::string_view other_keys =
    "simulation-part mts mass-repartition-factor bd-fric emtol emstep niter "
    "fcstep nstcgsteep nbfgscorr rtpi nstxout nstvout nstfout nstlog nstenergy nstxout-compressed "
    "compressed-x-precision compressed-x-grps energygrps nstlist periodic-molecules rlist "
    "verlet-buffer-pressure-tolerance rcoulomb-switch table-extension "
    "ensemble-temperature ensemble-temperature-setting nh-chain-length "
    "print-nose-hoover-chain-variables pcoupltype nstpcouple tau-p compressibility ref-p "
    "refcoord-scaling constraint-algorithm shake-sor shake-tol morse rotation imd-group "
    "nstdisreout nstorireout calc-lambda-neighbors separate-dhdl-file "
    "mass-lambdas bonded-lambdas restraint-lambdas "
    "temperature-lambdas acc-grps accelerate freezegrps freezedim cos-acceleration swapcoords "
    "nstexpanded mc-temperature nst-transition-matrix mininum-var-min init-wl-delta "
    "symmetrized-transition-matrix init-lambda-counts init-wl-histogram-counts swap-frequency "
    "solvent-group "
    "coupl-steps iontypes threshold "
    // Obsolete.
    "title cpp domain-decomposition andersen-seed nstdihreout nstcheckpoint optimize-fft "
    "rlistlong nstcalclr nstgbradii rgbradii ns-type nstxtcout xtc-grps "
    "xtc-precision qmmethod qmmmscheme qmbasis qmcharge qmmult sh casorbitals caselectrons saon "
    "saoff sasteps mmchargescalefactor bopt bts e-x e-xt e-y e-yt e-z e-zt sa-algorithm "
    "sa-surface-tension bd-temp";

/// Families of keys, many of them numbered, that only matter once another key turns them on.
constexpr std::string_view other_prefixes =
    "pull awh rot- wall- init-lambda-weights dhdl- dh-hist lincs- annealing disre orire "
    "dihre "
    "user electric-field- deform density-guided- qmmm-cp2k- colvars- nnpot- fmm- ramd mts-level "
    "adress- gb- lmc- weight- wl- simulated-tempering sim-temp- split-group massw-split cyl0- "
    "cyl1- iontype bulk-offset";

/// A key with one of these in it is about the nonbonded forces, however it is spelt.
constexpr std::string_view nonbonded_stems =
    "coulomb vdw ewald pme fourier epsilon dispcorr cutoff";

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

struct Match {
  static constexpr std::size_t far = 3;
  std::string_view key;
  std::size_t distance = far;
};

class KeyList {
 public:
  explicit KeyList(std::string_view list) : keys_(split(list)) {
    for (const std::string_view key : keys_) folded_.push_back(folded(key));
  }

  /// The nearest key, if `name` is within one slip of a short key or two of a long one.
  [[nodiscard]] Match nearest(std::string_view name) const {
    Match best;
    for (std::size_t k = 0; k < keys_.size(); ++k) {
      const std::string& key = folded_[k];
      const std::size_t slips = key.size() < 7 ? 1 : 2;
      if (name.size() > key.size() + slips || key.size() > name.size() + slips) continue;
      const std::size_t distance = edit_distance(name, key);
      if (distance <= slips && distance < best.distance) best = {keys_[k], distance};
    }
    return best;
  }
  [[nodiscard]] bool has(std::string_view name) const {
    return std::find(folded_.begin(), folded_.end(), name) != folded_.end();
  }
  [[nodiscard]] bool starts(std::string_view name) const {
    return std::any_of(folded_.begin(), folded_.end(),
                       [&](const std::string& key) { return name.starts_with(key); });
  }
  [[nodiscard]] bool occurs_in(std::string_view name) const {
    return std::any_of(folded_.begin(), folded_.end(),
                       [&](const std::string& key) { return name.find(key) != std::string::npos; });
  }

 private:
  Words keys_;
  std::vector<std::string> folded_;
};

}  // namespace

void check_spelling(const MdpFile& file, Dynamics& dynamics, Notes& notes) {
  const KeyList nonbonded(nonbonded_keys);
  const KeyList motion(dynamics_keys);
  const KeyList others(other_keys);
  const KeyList families(other_prefixes);
  const KeyList stems(nonbonded_stems);

  for (const MdpFile::Option& option : file.options()) {
    const std::string name = folded(option.key);
    if (nonbonded.has(name) || motion.has(name) || others.has(name)) continue;
    const std::array matches{nonbonded.nearest(name), motion.nearest(name), others.nearest(name)};
    const auto& [force_match, motion_match, other_match] = matches;
    const Match& best = *std::min_element(matches.begin(), matches.end(),
                                          [](Match a, Match b) { return a.distance < b.distance; });
    const bool is_near = best.distance < Match::far;
    const bool like_nonbonded = is_near && &best == &force_match;
    if (!like_nonbonded && families.starts(name)) continue;

    const Location where = file.where(option.key);
    const std::string message = fmt::format("unknown option {}{}", quote(option.key),
                                            is_near ? fmt::format(" (is it {}?)", best.key) : "");
    // Lambda follows the step number, if it moves.
    const bool sets_lambda = is_near && best.key == "init-step" && file.is_on("delta-lambda");
    if (like_nonbonded || sets_lambda || (!is_near && stems.occurs_in(name))) {
      where.fail(message + ", which seems meant to change the nonbonded forces");
    }
    if (is_near && &best == &motion_match) dynamics.problems.push_back(where.says(message));
    notes.add(where, message + " is ignored");
  }
}

}  // namespace nbtwin::gromacs
