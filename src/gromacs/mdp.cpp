#include "gromacs/mdp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gromacs/mdp_spelling.hpp"

namespace nbtwin::gromacs {
namespace {

void refuse_unsupported(const MdpFile& file) {
  constexpr auto features = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"nwall", "walls"},
      {"energygrp-excl", "exclusions between energy groups"},
      {"energygrp-table", "tabulated potentials"},
      {"implicit-solvent", "implicit solvent"},
      {"adress", "AdResS"},
      {"qmmm", "QM/MM"},
      {"qmmm-cp2k-active", "QM/MM"},
      {"nnpot-active", "neural-network potentials"},
  });
  for (const auto& [key, feature] : features) {
    if (file.is_on(key)) file.refuse(key, fmt::format("is not supported ({})", feature));
  }
  // grompp takes the charges off these atoms, for another program to compute their forces.
  if (folded(file.text("integrator")) == "mimic" && !file.text("qmmm-grps").empty()) {
    file.refuse("qmmm-grps", "with integrator = mimic is not supported (QM/MM)");
  }
  static_cast<void>(file.choice("cutoff-scheme", {"Verlet"}));
  if (folded(file.text("pbc")) == "no" && file.real("rcoulomb", 1) == 0) {
    file.refuse("rcoulomb",
                "(no cut-off) is not supported; give rcoulomb and rvdw a length above the system's "
                "size, and set both modifiers to None");
  }
}

double read_tolerance(const MdpFile& file, std::string_view key, double fallback) {
  const double tolerance = file.positive(key, fallback);
  if (tolerance >= 1) file.refuse(key, "must be below 1");
  return tolerance;
}

/// Coulomb and LJ share it.
void read_grid(const MdpFile& file, PmeSettings& pme) {
  const std::int64_t order = file.integer("pme-order", 4);
  if (order < 4 || order > 6)
    file.refuse("pme-order", "is not supported; the choices are: 4, 5, 6");
  pme.order = static_cast<int>(order);

  constexpr std::array keys{"fourier-nx", "fourier-ny", "fourier-nz"};
  for (std::size_t axis = 0; axis < keys.size(); ++axis) {
    const std::int64_t points = std::max<std::int64_t>(file.integer(keys[axis], 0), 0);
    if (points > max_grid_edge) {
      file.refuse(keys[axis], fmt::format("is above the limit of {}", max_grid_edge));
    }
    pme.grid[axis] = static_cast<int>(points);
  }
  // A .tpr file has a spacing of 0 if its .mdp gave every edge.
  constexpr double default_spacing = 0.12;
  const bool is_unused = std::ranges::min(pme.grid) > 0 && file.real("fourierspacing", 0) <= 0;
  pme.spacing = is_unused ? default_spacing : file.positive("fourierspacing", default_spacing);
}

PmeSettings read_pme(const MdpFile& file, Notes& notes) {
  PmeSettings pme;
  pme.tolerance = read_tolerance(file, "ewald-rtol", 1e-5);
  read_grid(file, pme);
  pme.slab = file.choice("ewald-geometry", {"3d", "3dc"}) == "3dc";
  pme.epsilon_surface = file.not_negative("epsilon-surface", 0);
  if (pme.slab && std::exchange(pme.epsilon_surface, 0) != 0) {
    notes.add(file.where("epsilon-surface"),
              "as in GROMACS, ewald-geometry = 3dc replaces the term of epsilon-surface");
  }
  if (pme.epsilon_surface != 0 && file.is_on("periodic-molecules")) {
    file.refuse("epsilon-surface", "needs whole molecules, which periodic-molecules rules out");
  }
  return pme;
}

/// GROMACS passes over these in silence, though whoever set one expects an effect.
void note_idle_options(const MdpFile& file, CoulombMethod method, Notes& notes) {
  const auto note = [&](std::string_view key, std::string_view needed) {
    notes.add(file.where(key),
              fmt::format("as in GROMACS, {} has no effect without {}", key, needed));
  };
  if (method != CoulombMethod::pme) {
    if (folded(file.text("ewald-geometry")) == "3dc") note("ewald-geometry", "coulombtype = PME");
    if (file.is_on("epsilon-surface")) note("epsilon-surface", "coulombtype = PME");
  }
  // 1 was once the default, and stands in many files.
  if (method != CoulombMethod::reaction_field && file.is_on("epsilon-rf") &&
      to_real(file.text("epsilon-rf")) != 1.0) {
    note("epsilon-rf", "a reaction field");
  }
}

CoulombSettings read_coulomb(const MdpFile& file, Notes& notes) {
  const std::string_view type = file.choice(
      "coulombtype", {"Cut-off", "Reaction-Field", "Reaction-Field-zero", "PME", "PME-Switch"});
  CoulombSettings coulomb;
  coulomb.cutoff = file.positive("rcoulomb", 1);
  coulomb.potential_shift =
      file.choice("coulomb-modifier", {"Potential-shift", "Potential-shift-Verlet", "None"}) !=
      "None";
  coulomb.epsilon_r = file.not_negative("epsilon-r", 1);

  if (type == "PME-Switch") {
    notes.add(file.where("coulombtype"), "as in GROMACS, PME-Switch is PME: nothing is switched");
  }
  if (type.starts_with("PME")) {
    coulomb.method = CoulombMethod::pme;
    coulomb.pme = read_pme(file, notes);
  } else if (type == "Cut-off") {
    coulomb.method = CoulombMethod::cutoff;
  } else {
    coulomb.method = CoulombMethod::reaction_field;
    coulomb.potential_shift = true;  // GROMACS shifts it under any modifier.
    coulomb.epsilon_rf = file.not_negative("epsilon-rf", 0);
    if (coulomb.epsilon_rf == 1 && coulomb.epsilon_r != 1) {
      std::swap(coulomb.epsilon_r, coulomb.epsilon_rf);
      notes.add(file.where("epsilon-rf"),
                "as in grompp, epsilon-rf = 1 is read as the old format, and exchanged with "
                "epsilon-r");
    }
    if (type == "Reaction-Field-zero" && std::exchange(coulomb.epsilon_rf, 0) != 0) {
      notes.add(file.where("epsilon-rf"), "Reaction-Field-zero sets epsilon-rf to 0 (infinity)");
    }
  }
  note_idle_options(file, coulomb.method, notes);
  return coulomb;
}

LjModifier read_lj_modifier(const MdpFile& file) {
  const std::string_view type = file.choice("vdwtype", {"Cut-off", "PME", "Shift", "Switch"});
  const std::string_view modifier = file.choice(
      "vdw-modifier",
      {"Potential-shift", "Potential-shift-Verlet", "None", "Force-switch", "Potential-switch"});
  if (type != "Cut-off") {
    if (modifier.ends_with("switch")) file.refuse("vdw-modifier", "needs vdwtype = Cut-off");
    if (type == "Shift") return LjModifier::force_switch;
    if (type == "Switch") return LjModifier::potential_switch;
  }
  if (modifier == "Force-switch") return LjModifier::force_switch;
  if (modifier == "Potential-switch") return LjModifier::potential_switch;
  return modifier == "None" ? LjModifier::none : LjModifier::potential_shift;
}

DispersionCorrection read_dispersion_correction(const MdpFile& file) {
  const std::string_view name =
      file.choice("dispcorr", {"No", "Ener", "EnerPres", "AllEner", "AllEnerPres"});
  if (name == "Ener") return DispersionCorrection::energy;
  if (name == "EnerPres") return DispersionCorrection::energy_and_pressure;
  if (name == "AllEner") return DispersionCorrection::all_energy;
  if (name == "AllEnerPres") return DispersionCorrection::all_energy_and_pressure;
  return DispersionCorrection::none;
}

LjSettings read_lj(const MdpFile& file, double coulomb_cutoff) {
  LjSettings lj;
  lj.cutoff = file.positive("rvdw", 1);
  if (lj.cutoff > coulomb_cutoff) {
    file.where("rvdw").fail(fmt::format("rvdw ({} nm) above rcoulomb ({} nm) is not supported",
                                        lj.cutoff, coulomb_cutoff));
  }
  lj.modifier = read_lj_modifier(file);
  if (lj.modifier == LjModifier::force_switch || lj.modifier == LjModifier::potential_switch) {
    lj.switch_from = file.not_negative("rvdw-switch", 0);
    if (lj.switch_from >= lj.cutoff) {
      file.refuse("rvdw-switch", fmt::format("must be below rvdw ({} nm)", lj.cutoff));
    }
  }
  lj.dispersion_correction = read_dispersion_correction(file);
  if (folded(file.text("vdwtype")) == "pme") {
    static_cast<void>(file.choice("lj-pme-comb-rule", {"Geometric"}));
    lj.method = LjMethod::pme;
    lj.pme_tolerance = read_tolerance(file, "ewald-rtol-lj", 1e-3);
  }
  return lj;
}

void check_without_box(const MdpFile& file, const Settings& settings) {
  constexpr std::string_view cause = "needs a periodic box, but pbc is no";
  if (settings.coulomb.method == CoulombMethod::pme) file.refuse("coulombtype", cause);
  if (settings.lj.method == LjMethod::pme) file.refuse("vdwtype", cause);
  if (settings.lj.dispersion_correction != DispersionCorrection::none) {
    file.refuse("dispcorr", cause);
  }
}

Dynamics read_dynamics(const MdpFile& file) {
  Dynamics d;
  const auto attempt = [&](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      d.problems.emplace_back(error.what());
    }
  };
  const auto real = [&](std::string_view key, double& value) {
    attempt([&] { value = file.real(key, value); });
  };
  const auto integer = [&](std::string_view key, std::int64_t& value) {
    attempt([&] { value = file.integer(key, value); });
  };
  const auto flag = [&](std::string_view key, bool& value) {
    attempt([&] { value = file.choice(key, {"no", "yes"}) == "yes"; });
  };
  const auto choice = [&](std::string_view key, std::string& value, std::string_view choices) {
    attempt([&] { value = file.choice(key, split(choices)); });
  };
  const auto names = [&](std::string_view key, std::vector<std::string>& values) {
    attempt([&] {
      for (const std::string_view word : split(file.text(key))) values.emplace_back(word);
    });
  };

  choice("integrator", d.integrator, "md md-vv md-vv-avek sd bd steep cg l-bfgs nm tpi tpic mimic");
  real("dt", d.dt);
  integer("nsteps", d.nsteps);
  real("tinit", d.tinit);
  integer("init-step", d.init_step);
  flag("continuation", d.continuation);
  choice("constraints", d.constraints, "none h-bonds all-bonds h-angles all-angles");
  choice("tcoupl", d.tcoupl, "no berendsen nose-hoover andersen andersen-massive v-rescale yes");
  if (d.tcoupl == "yes") d.tcoupl = "berendsen";
  names("tc-grps", d.tc_grps);
  attempt([&] { d.tau_t = file.reals("tau-t"); });
  attempt([&] { d.ref_t = file.reals("ref-t"); });
  integer("nsttcouple", d.nsttcouple);
  choice("pcoupl", d.pcoupl, "no berendsen c-rescale parrinello-rahman mttk isotropic");
  if (d.pcoupl == "isotropic") d.pcoupl = "berendsen";
  flag("gen-vel", d.gen_vel);
  real("gen-temp", d.gen_temp);
  integer("gen-seed", d.gen_seed);
  integer("ld-seed", d.ld_seed);
  choice("comm-mode", d.comm_mode, "linear angular none linear-acceleration-correction");
  names("comm-grps", d.comm_grps);
  integer("nstcomm", d.nstcomm);
  integer("nstcalcenergy", d.nstcalcenergy);
  integer("nstdhdl", d.nstdhdl);
  real("verlet-buffer-tolerance", d.verlet_buffer_tolerance);

  for (const std::string_view key :
       split("mts annealing pull awh rotation ramd freezegrps accelerate cos-acceleration deform "
             "electric-field-x electric-field-y electric-field-z e-x e-y e-z swapcoords "
             "simulated-tempering "
             "density-guided-simulation-active colvars-active")) {
    attempt([&] {
      if (file.is_on(key)) d.other_options.emplace_back(key);
    });
  }
  attempt([&] {
    if (!file.is_on("free-energy")) return;
    if (folded(file.text("free-energy")) == "expanded") d.other_options.emplace_back("free-energy");
    if (file.is_on("delta-lambda")) d.other_options.emplace_back("delta-lambda");
  });
  double mass_factor = 1;
  real("mass-repartition-factor", mass_factor);
  if (mass_factor != 1) d.other_options.emplace_back("mass-repartition-factor");
  return d;
}

std::vector<Define> read_defines(const MdpFile& file) {
  std::vector<Define> defines;
  for (const std::string_view word : split(file.text("define"))) {
    const std::size_t equals = std::min(word.find('='), word.size());
    if (!word.starts_with("-D") || equals == 2) {
      file.refuse("define", "must be a list of -DNAME and -DNAME=VALUE");
    }
    defines.push_back({std::string(word.substr(2, equals - 2)),
                       std::string(word.substr(std::min(equals + 1, word.size())))});
  }
  return defines;
}

std::vector<std::filesystem::path> read_include_directories(const MdpFile& file, Notes& notes) {
  std::vector<std::filesystem::path> directories;
  for (const std::string_view word : split(file.text("include"))) {
    if (word.starts_with("-I") && word.size() > 2) {
      directories.emplace_back(word.substr(2));
    } else {
      notes.add(file.where("include"), quote(word) + " is not of the form -IPATH, and is ignored");
    }
  }
  return directories;
}

}  // namespace

RunParameters interpret(const MdpFile& file, Notes& notes) {
  RunParameters run;
  run.dynamics = read_dynamics(file);
  check_spelling(file, run.dynamics, notes);
  refuse_unsupported(file);
  if (run.dynamics.integrator.starts_with("tpi")) {
    notes.add(file.where("integrator"),
              "no particle is inserted: the last molecule counts where the coordinates place it");
  }
  run.settings.coulomb = read_coulomb(file, notes);
  run.settings.lj = read_lj(file, run.settings.coulomb.cutoff);
  if (run.settings.lj.method == LjMethod::pme) read_grid(file, run.settings.coulomb.pme);
  run.is_periodic = file.choice("pbc", {"xyz", "no"}) == "xyz";
  if (!run.is_periodic) check_without_box(file, run.settings);
  run.perturbation = read_perturbation(file);
  run.settings.free_energy = run.perturbation.settings;
  run.defines = read_defines(file);
  run.include_directories = read_include_directories(file, notes);
  return run;
}

}  // namespace nbtwin::gromacs
