#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

class Mdp : public Sample {
 protected:
  Settings settings(const std::string& text) {
    mdp = text;
    return load().settings;
  }
  void expect_refused(const std::vector<std::pair<std::string, std::string>>& lines) {
    for (const auto& [line, message] : lines) {
      mdp = line + "\ncoulombtype = PME\n";
      EXPECT_THAT(error(), AllOf(HasSubstr("a.mdp:1: "), HasSubstr(message))) << line;
    }
  }
};

TEST_F(Mdp, AnEmptyFileGivesTheDefaultsOfGromacs) {
  const Settings empty = settings("");
  EXPECT_EQ(empty.coulomb, (CoulombSettings{CoulombMethod::cutoff, 1, true, 1, 0}));
  EXPECT_EQ(empty.lj, (LjSettings{1, LjModifier::potential_shift, 0, DispersionCorrection::none}));
  EXPECT_EQ(settings("coulombtype = PME").coulomb.pme,
            (PmeSettings{1e-5, 4, {36, 42, 52}, 0.12, false}));
}

TEST_F(Mdp, KeysAndValuesTakeAnySpelling) {
  const Settings found = settings(
      "CoulombType=pme\nRCOULOMB = 1.2;nm\ncoulomb_modifier = NONE\nepsilon_r = +2\nrvdw =\n"
      "rvdw = .9\nvdw-type = cutoff\nvdwmodifier = force_switch\nrvdw_switch = 8e-1\n"
      "DispCorr = allenerpres\nfourier-spacing = 0.1\nfourier_ny = 20\npme_order = 6\n"
      "ewald_rtol = 1E-6\n");
  EXPECT_EQ(
      found.coulomb,
      (CoulombSettings{CoulombMethod::pme, 1.2, false, 2, 0, {1e-6, 6, {40, 20, 60}, 0.1, false}}));
  EXPECT_EQ(found.lj, (LjSettings{0.9, LjModifier::force_switch, 0.8,
                                  DispersionCorrection::all_energy_and_pressure}));
}

TEST_F(Mdp, MapsEveryModifierAndCorrection) {
  EXPECT_EQ(settings("vdw-modifier = None").lj.modifier, LjModifier::none);
  EXPECT_EQ(settings("vdw-modifier = Potential-switch").lj.modifier, LjModifier::potential_switch);
  EXPECT_EQ(settings("vdw-modifier = Potential-shift-Verlet").lj.modifier,
            LjModifier::potential_shift);
  EXPECT_EQ(settings("vdwtype = Shift").lj.modifier, LjModifier::force_switch);
  EXPECT_EQ(settings("vdwtype = Switch").lj.modifier, LjModifier::potential_switch);
  const auto correction = [&](const std::string& name) {
    return settings("dispcorr = " + name).lj.dispersion_correction;
  };
  EXPECT_EQ(correction("Ener"), DispersionCorrection::energy);
  EXPECT_EQ(correction("EnerPres"), DispersionCorrection::energy_and_pressure);
  EXPECT_EQ(correction("AllEner"), DispersionCorrection::all_energy);
}

TEST_F(Mdp, ReadsReactionFieldAsGromppDoes) {
  const auto field = [&](const std::string& text) {
    const CoulombSettings coulomb = settings("coulombtype = Reaction-Field" + text).coulomb;
    EXPECT_EQ(coulomb.method, CoulombMethod::reaction_field);
    return std::pair{coulomb.epsilon_r, coulomb.epsilon_rf};
  };
  EXPECT_EQ(field("\nepsilon-r = 2\nepsilon-rf = 60"), std::pair(2.0, 60.0));
  EXPECT_EQ(field("-zero\nepsilon-rf = 60"), std::pair(1.0, 0.0));
  EXPECT_EQ(field("\nepsilon-r = 78\nepsilon-rf = 1"), std::pair(1.0, 78.0));
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("old format")));
}

TEST_F(Mdp, OptionsThatChangeNoForceAreAcceptedInSilence) {
  const Settings plain = settings("");
  EXPECT_EQ(settings("title = a = b\nns_type = grid\noptimize_fft = yes\nrlist = 1.4\n"
                     "rcoulomb-switch = 0\npull-coord12-k = 5\nfree_energy = no\nnwall = 0\n"
                     "couple-moltype = Chain\nenergygrp-excl =\nvdw-lambdas = 0 1\nQMMM = No\n"
                     "pme-order = 8\newald-geometry = 3d\nepsilon-rf = 1\nrvdw-switch = 3\n"
                     "lj-pme-comb-rule = Geometric\nqmmm-cp2k-active = false\nnstlog = often\n"),
            plain);
  EXPECT_THAT(load().notes, IsEmpty());
}

TEST_F(Mdp, AnOptionOfAnotherMethodSetsNothingAndGetsANote) {
  for (const std::string method : {"", "vdwtype = PME\n"}) {
    const Settings plain = settings(method);
    EXPECT_EQ(settings(method + "ewald-geometry = 3DC\nepsilon-surface = 2\nepsilon-rf = 9"),
              plain);
    EXPECT_THAT(load().notes, ElementsAre(HasSubstr("ewald-geometry has no effect"),
                                          HasSubstr("epsilon-surface has no effect"),
                                          HasSubstr("epsilon-rf has no effect")));
  }
}

TEST_F(Mdp, PmeSwitchIsPme) {
  const Settings pme = settings("coulombtype = PME");
  EXPECT_EQ(settings("coulombtype = pme_switch\nrcoulomb-switch = 0.9"), pme);
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("nothing is switched")));
}

TEST_F(Mdp, WhatTakesEffectOnlyWithAnotherOptionIsRefusedWithIt) {
  expect_refused({{"QMMM-grps = Chain\nintegrator = MiMiC", "is not supported (QM/MM)"},
                  {"epsilon-surface = 2\nperiodic-molecules = yes", "needs whole molecules"},
                  {"init-stp = 5\ndelta-lambda = 0.1", "(is it init-step?)"}});
  const Settings plain = settings("");
  for (const char* alone :
       {"QMMM-grps = Chain", "integrator = mimic", "periodic-molecules = yes"}) {
    EXPECT_EQ(settings(alone), plain) << alone;
  }
  EXPECT_EQ(settings("integrator = tpi"), plain);
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("no particle is inserted")));
  mdp = "E-x = 0\nE-z = 1 2 0";
  EXPECT_THAT(load().dynamics.other_options, ElementsAre("e-z"));
}

TEST_F(Mdp, NamesWhatIsNotSupported) {
  for (const std::string line :
       {"vdwtype = 'User'", "nwall = '2'", "pbc = 'xy'", "pbc = 'screw'", "energygrp-excl = 'a b'",
        "energygrp-table = 'a b'", "pme-order = '8'", "cutoff-scheme = 'group'",
        "implicit-solvent = 'GBSA'", "qmmm-cp2k-active = 'true'",
        "coulomb-modifier = 'Force-switch'", "nnpot-active = 'yes'", "dispcorr = 'yes'"}) {
    expect_refused({{replaced(line, "'", ""), line + " is not supported"}});
  }
  for (const std::string type : {"Ewald", "P3M-AD", "PME-User", "User", "PEM"}) {
    mdp = "coulombtype = " + type;
    EXPECT_THAT(error(), HasSubstr("coulombtype = '" + type + "' is not supported"));
  }
}

TEST_F(Mdp, NamesBadValues) {
  expect_refused({
      {"rcoulomb = 1,2", "rcoulomb = '1,2' is not a finite number"},
      {"rcoulomb = 1.2 nm", "is not a finite number"},
      {"rcoulomb = nan", "is not a finite number"},
      {"rcoulomb = 0", "must be above 0"},
      {"rvdw = 1.2", "rvdw (1.2 nm) above rcoulomb (1 nm)"},
      {"epsilon-r = -1", "must not be negative"},
      {"ewald-rtol = 1", "must be below 1"},
      {"fourierspacing = 0", "must be above 0"},
      {"fourier-nx = 4294967328", "is above the limit"},
      {"pme-order = 4.5", "is not a whole number"},
      {"rvdw-switch = 1\nvdw-modifier = force-switch", "must be below rvdw"},
      {"define = FLEXIBLE", "must be a list of -DNAME"},
      {"rcoulomb 1.2", "expected 'option = value'"},
  });
  mdp = "rvdw = 1\nRVDW = 0.9";
  EXPECT_THAT(error(), HasSubstr("a.mdp:2: rvdw already has another value, on line 1"));
}

TEST_F(Mdp, AMisspeltNonbondedKeyIsAnError) {
  expect_refused({
      {"rcolumb = 1.2", "unknown option 'rcolumb' (is it rcoulomb?)"},
      {"rvwd = 0.9", "(is it rvdw?)"},
      {"disp_cor = Ener", "(is it dispcorr?)"},
      {"defines = -DX", "(is it define?)"},
      {"free-enrgy = yes", "(is it free-energy?)"},
      {"vdw_cutoff = 0.9", "unknown option 'vdw_cutoff'"},
  });
}

TEST_F(Mdp, AnyOtherUnknownKeyGetsANote) {
  mdp = "nstlsit = 10\ncolour = red\ntcouple = v-rescale\n";
  const gromacs::Input input = load();
  EXPECT_THAT(input.notes,
              ElementsAre(HasSubstr("a.mdp:1: unknown option 'nstlsit' (is it nstlist?)"),
                          HasSubstr("'colour' is ignored"), HasSubstr("'tcouple'")));
  EXPECT_THAT(input.dynamics.problems, ElementsAre(HasSubstr("(is it tcoupl?)")));
}

TEST_F(Mdp, ReadsTheDynamics) {
  mdp =
      "integrator = MD_VV\ndt = 0.002\nnsteps = 5000000000\nunconstrained_start = Yes\n"
      "constraints = HBonds\ntcoupl = V-rescale\ntc_grps = Protein SOL\ntau_t = 0.1 0.2\n"
      "ref_t = 300 310\nnsttcouple = 10\npcoupl = Parrinello-Rahman\ngen_vel = yes\ngen_temp = "
      "200\n"
      "gen_seed = 7\nld_seed = 8\ncomm_mode = None\ncomm_grps = System\nnstcomm = 20\n"
      "nstcalcenergy = 30\nverlet-buffer-drift = 1e-4\npull = yes\nannealing = no no\n"
      "electric-field-x = 0 0 0 0\nelectric-field-z = 2 0 0 0\nmass-repartition-factor = 3\n";
  const gromacs::Input input = load();
  const gromacs::Dynamics& d = input.dynamics;
  EXPECT_THAT((std::vector{d.integrator, d.constraints, d.tcoupl, d.pcoupl, d.comm_mode}),
              ElementsAre("md-vv", "h-bonds", "v-rescale", "parrinello-rahman", "none"));
  EXPECT_THAT(
      (std::vector{d.nsteps, d.nsttcouple, d.gen_seed, d.ld_seed, d.nstcomm, d.nstcalcenergy}),
      ElementsAre(5'000'000'000, 10, 7, 8, 20, 30));
  EXPECT_THAT((std::vector{d.dt, d.gen_temp, d.verlet_buffer_tolerance}),
              ElementsAre(0.002, 200, 1e-4));
  EXPECT_TRUE(d.continuation && d.gen_vel);
  EXPECT_THAT(d.tc_grps, ElementsAre("Protein", "SOL"));
  EXPECT_THAT(d.comm_grps, ElementsAre("System"));
  EXPECT_THAT(d.tau_t, ElementsAre(0.1, 0.2));
  EXPECT_THAT(d.ref_t, ElementsAre(300, 310));
  EXPECT_THAT(d.other_options, ElementsAre("pull", "electric-field-z", "mass-repartition-factor"));
  EXPECT_THAT(d.problems, IsEmpty());
  EXPECT_EQ(input.settings.list, ListSettings{});
}

TEST_F(Mdp, BadDynamicsNeverStopsTheLoad) {
  mdp = "integrator = sd2\ndt = 2 fs\nnsteps = 1\nnsteps = 2\nref-t = warm\n";
  const gromacs::Dynamics dynamics = load().dynamics;
  EXPECT_EQ(dynamics.dt, 0.001);
  EXPECT_THAT(dynamics.problems, ElementsAre(HasSubstr("a.mdp:1: "), HasSubstr("a.mdp:2: "),
                                             HasSubstr("a.mdp:4: "), HasSubstr("a.mdp:5: ")));
}

}  // namespace
}  // namespace nbtwin::test
