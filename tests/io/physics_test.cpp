#include <cmath>

#include "io/sample.hpp"

// The options and sections for LJ-PME, dipoles, free energy, groups and sites.
namespace nbtwin::test {
namespace {

using ::testing::DoubleEq;
using ::testing::DoubleNear;
using ::testing::FieldsAre;
using ::testing::Not;
using ::testing::Pointwise;

class LongRange : public Sample {
 protected:
  void place(const std::vector<std::string>& coordinates) {
    gro = "A chain\n5\n";
    for (const std::string& xyz : coordinates) gro += "    1RES      X    1" + xyz + "\n";
    gro += "4 5 6\n";
  }
};

TEST_F(LongRange, LjPmeHasAGridOfItsOwnWithoutCoulombPme) {
  mdp = "vdwtype = PME\newald-rtol-lj = 0.01\npme-order = 5\nfourier-nx = 20\n";
  const Settings settings = load().settings;
  EXPECT_EQ(settings.lj, (LjSettings{.method = LjMethod::pme, .pme_tolerance = 0.01}));
  EXPECT_EQ(settings.coulomb.pme, (PmeSettings{.order = 5, .grid = {20, 42, 52}, .spacing = 0.12}));
  expect_refusals(mdp, {{"pme-order = 5", "lj-pme-comb-rule = Lorentz-Berthelot",
                         "a.mdp:3: lj-pme-comb-rule = 'Lorentz-Berthelot' is not supported"},
                        {"pme-order = 5", "vdw-modifier = force-switch", "needs vdwtype = Cut-off"},
                        {"0.01", "1", "must be below 1"}});
}

TEST_F(LongRange, WithoutPbcThereIsNoBox) {
  mdp = "pbc = no\n";
  EXPECT_EQ(load().frame.box, Box{});
  gro = replaced(gro, "4 5 6", "0 0 0");
  EXPECT_EQ(load().frame.box, Box{});
  expect_refusals(mdp, {{"no\n", "no\nrcoulomb = 0", "a length above the system's size"}});
  for (const std::string line : {"coulombtype = PME", "vdwtype = PME", "dispcorr = Ener"}) {
    expect_refusals(mdp, {{"no\n", "no\n" + line, "needs a periodic box, but pbc is no"}});
  }
}

TEST_F(LongRange, ASlabAndEachMoleculeUnderASurfaceAreWhole) {
  add_to_molecule("[ bonds ]\n1 2\n2 3\n3 4");
  place({"   1.000   1.000  -0.100", "   1.000   1.000   0.100", "   5.000   1.000  12.300",
         "   1.000  -4.000   0.400", "   1.000   1.000   6.500"});
  const auto heights = [&] {
    std::vector<double> z;
    for (const Vec3& x : load().frame.positions) {
      EXPECT_THAT(x, ElementsAre(1, 1, ::testing::_));
      z.push_back(x[2]);
    }
    return z;
  };
  mdp += "epsilon-surface = 80\n";
  EXPECT_EQ(load().settings.coulomb.pme.epsilon_surface, 80);
  EXPECT_THAT(heights(), Pointwise(DoubleNear(1e-12), {5.9, 6.1, 6.3, 6.4, 0.5}));
  mdp += "ewald-geometry = 3dc\n";
  EXPECT_TRUE(load().settings.coulomb.pme.slab);
  EXPECT_EQ(load().settings.coulomb.pme.epsilon_surface, 0);
  EXPECT_THAT(heights(), Pointwise(DoubleNear(1e-12), {-0.1, 0.1, 0.3, 0.4, 0.5}));
  EXPECT_THAT(load().notes, Contains(HasSubstr("kept in one piece")));

  // With a gap at z = 0, however wide another is, each atom is in the box as in GROMACS.
  gro = replaced(gro, "-0.100", "-1.100");
  EXPECT_THAT(heights(), Pointwise(DoubleNear(1e-12), {4.9, 0.1, 0.3, 0.4, 0.5}));
  EXPECT_THAT(load().notes, Contains(HasSubstr("which moves 3 atoms")));
}

class FreeEnergy : public Sample {
 protected:
  FreeEnergySettings settings(const std::string& text) {
    mdp = "free-energy = yes\n" + text;
    return load().settings.free_energy;
  }
};

TEST_F(FreeEnergy, MissingVectorsFollowFepLambdas) {
  const std::string vectors = "fep-lambdas = 0 0.2 0.4 1\ncoul-lambdas = 0 0.5 1 1\n";
  const FreeEnergySettings near = settings(vectors + "init-lambda-state = 3");
  EXPECT_EQ(near.lambdas, (Lambdas{1, 1}));
  EXPECT_THAT(near.other_states, ElementsAre(Lambdas{1, 0.4}, Lambdas{1, 1}));
  EXPECT_EQ(
      settings(vectors + "init-lambda-state = 1\ncalc-lambda-neighbors = -1").other_states.size(),
      4);
  EXPECT_EQ(settings("coul-lambdas = 0 0.5\ninit-lambda-state = 1").lambdas, (Lambdas{0.5, 0}));
  EXPECT_EQ(settings(vectors + "init-lambda = 0.5").lambdas, (Lambdas{0.5, 0.5}));
  EXPECT_THAT(settings(vectors + "init-lambda = 0.5\ndelta-lambda = 1e-6").lambdas,
              FieldsAre(0.75, DoubleEq(0.3)));
  EXPECT_THAT(load().dynamics.other_options, ElementsAre("delta-lambda"));
}

TEST_F(FreeEnergy, ForeignLambdaIsTheOldNameOfFepLambdas) {
  const std::string state = "init-lambda-state = 1\nsc-alpha = 0.5\n";
  EXPECT_EQ(settings(state + "foreign_lambda = 0 0.25 1"),
            settings(state + "fep-lambdas = 0 0.25 1"));
  EXPECT_EQ(load().settings.free_energy.lambdas, (Lambdas{0.25, 0.25}));
  mdp += "\nforeign-lambda = 0 0.5 1";
  EXPECT_THAT(error(), HasSubstr("already has another value"));
}

TEST_F(FreeEnergy, AMovingLambdaStartsWhereInitStepPutsIt) {
  const auto lambda = [&](const std::string& text) { return settings(text).lambdas.lj; };
  EXPECT_DOUBLE_EQ(lambda("init-lambda = 0.2\ndelta-lambda = 1e-4\ninit-step = 5000"), 0.7);
  EXPECT_DOUBLE_EQ(load().lambda_schedule.at(6000).nonbonded.coulomb, 0.8);
  EXPECT_EQ(lambda("init-lambda = 0.2\ninit-step = 5000"), 0.2);
  EXPECT_EQ(lambda("init-lambda = 0.3\ndelta-lambda = -1e-4\ninit-step = 5000"), 0);
  EXPECT_EQ(lambda("init-lambda = 0\ndelta-lambda = 0.33333334\ninit-step = 3"), 1);
  const std::string states = "init-lambda-state = 1\nfep-lambdas = 0 0.2 1\ndelta-lambda = 1e-4\n";
  EXPECT_DOUBLE_EQ(lambda(states), 0.2);
  EXPECT_DOUBLE_EQ(lambda(states + "init-step = 2000"), 0.52);
  EXPECT_EQ(lambda(states + "init-step = 9000"), 1);

  mdp = "free-energy = yes\ninit-lambda = 0.8\ndelta-lambda = 1e-4\ninit-step = 5000";
  expect_refusals(
      mdp, {{"5000", "5000", "a.mdp:4: init-step = '5000' and delta-lambda take lambda to 1.3"},
            {"5000", "many", "is not a whole number"}});
}

TEST_F(FreeEnergy, SaysWhichTermsItsEnergiesLack) {
  const auto lacks = [](const std::string& terms) {
    return Contains(
        AllOf(HasSubstr("lack the bonded and restraint terms"), ::testing::EndsWith(terms)));
  };
  mdp = "free-energy = yes\ninit-lambda = 0\n";
  EXPECT_THAT(load().notes, Not(lacks("")));
  add_to_molecule("[ position_restraints ]\n1 1 5 5 5");
  EXPECT_THAT(load().notes, lacks("of [ position_restraints ]"));
  mdp += "pull = yes";
  top = replaced(top, "2 B 1 RES X 1", "2 B 1 RES X 1 0.2 14 B 0.2 18");
  EXPECT_THAT(load().notes, lacks("], pull, changing masses"));
  mdp = "pull = yes";
  EXPECT_THAT(load().notes, Not(lacks("")));
}

TEST_F(FreeEnergy, OneLambdaSoftensTheChargesToo) {
  const std::string core = "sc-alpha = 0.5\nsc-power = 2\nsc-sigma = 0.25\nsc-coul = no\n";
  EXPECT_EQ(settings(core + "init-lambda = 0.1"),
            (FreeEnergySettings{{0.1, 0.1}, {}, 0.5, 2, 0.25, 0.25, true}));
  EXPECT_EQ(settings(core + "vdw-lambdas = 1\ninit-lambda-state = 0"),
            (FreeEnergySettings{{0, 1}, {{0, 1}}, 0.5, 2, 0.25, 0, false}));
}

TEST_F(FreeEnergy, NamesWhatIsWrong) {
  mdp = "free-energy = yes\ninit-lambda-state = 1\nvdw-lambdas = 0 1\nsc-alpha = 0.5\n";
  const auto added = [](const std::string& line, const std::string& message) {
    return Refusal{"0.5\n", "0.5\n" + line, message};
  };
  expect_refusals(
      mdp, {{"state = 1", "state = 2", "a.mdp:2: init-lambda-state = '2' does not exist"},
            {"state = 1", "state = -1", "needs one of init-lambda and"},
            {"-state = 1", " = 1.5", "must lie between 0 and 1"},
            {"0 1", "0 2", "must lie between 0 and 1"},
            added("init-lambda = 0", "and not both"),
            added("coul-lambdas = 0", "has 2 values, but coul-lambdas has 1"),
            added("sc-function = gapsys\nsc-gapsys-scale-linpoint-lj = 1", "must be below 1"),
            added("sc-r-power = 48", "is not supported, only 6"),
            added("sc-power = 0", "must be 1 or 2"),
            added("sc-alfa = 1", "(is it sc-alpha?)"),
            added("couple-moltype = Ring", "a.mdp:5: couple-moltype is 'Ring'")});
}

TEST_F(FreeEnergy, StateBCountsOnlyWhenItIsOn) {
  add_to_force_field("C 1 0.7 A 0.1 1\nA2 12 0.1 A 0.3 0.5");
  top = replaced(top, "1 A 1 RES X 1", "1 A 1 RES X 1 0.1 12 C");
  top = replaced(top, "2 B 1 RES X 1", "2 B 1 RES X 1 0.2 14 B 0.2 18");
  top = replaced(top, "3 A 1 RES X 1", "3 A 1 RES X 1 0.1 12 A2");
  add_to_molecule("[ pairs ]\n1 4\n3 5\n4 5 1 1 1 1 2\n1 5 2 1 1 1 1 1");
  const System plain = load().system;
  EXPECT_EQ(plain.type_count, 2);
  EXPECT_TRUE(plain.perturbed_atoms.empty() && plain.perturbed_pairs.empty());
  EXPECT_EQ(plain.pairs.at(0).charge_scale, 0.8);
  EXPECT_EQ(plain.pairs.at(3).charge_scale, 0);

  static_cast<void>(settings("init-lambda = 0.25"));
  const gromacs::Input input = load();
  const System& system = input.system;
  ASSERT_THAT(system.perturbed_atoms,
              ElementsAre(FieldsAre(0, 1, 0.7), FieldsAre(1, system.types[1], 0.2)));
  const LjPair mixed = system.lj_table[1 * system.type_count + system.types[3]];
  EXPECT_THAT(system.perturbed_pairs, ElementsAre(FieldsAre(0, DoubleEq(0.8 * 0.7 * -0.15),
                                                            LjPair{mixed.c6 / 2, mixed.c12 / 2}),
                                                  FieldsAre(2, DoubleEq(-0.012), LjPair{8, 8})));
  EXPECT_EQ(input.masses[1], 15);
}

TEST_F(FreeEnergy, ADecoupledMoleculeKeepsItsInnerPairs) {
  add_to_molecule("[ bonds ]\n1 2\n2 3\n3 4\n4 5\n[ pairs ]\n1 4");
  const System plain = load().system;
  static_cast<void>(settings(
      "init-lambda = 0\ncouple-moltype = Chain\ncouple-lambda0 = none\ncouple-lambda1 = vdw-q\n"));
  const System system = load().system;
  EXPECT_THAT(system.charges, Each(0));
  EXPECT_EQ(system.lj_table[system.types[0] * system.type_count + system.types[1]], LjPair{});
  ASSERT_EQ(system.perturbed_atoms.size(), 5);
  EXPECT_EQ(system.perturbed_atoms[1].charge, -0.15);
  EXPECT_EQ(system.exclusions.size(), 10);
  EXPECT_THAT(system.perturbed_pairs, IsEmpty());
  ASSERT_EQ(system.pairs.size(), 1 + 6);
  EXPECT_THAT(system.pairs[0], FieldsAre(0, 3, DoubleEq(-0.012), plain.pairs[0].lj, 0, false));
  EXPECT_THAT(system.pairs[2], FieldsAre(0, 3, DoubleEq(-0.015), plain.lj_table[1], 0, true));

  mdp += "couple-intramol = yes\n";
  EXPECT_EQ(load().system.pairs.size(), 1);
  EXPECT_EQ(load().system.exclusions.size(), 4);
  expect_refusals(top, {{"1 A 1 RES X 1", "1 A 1 RES X 1 0 1 B", "has a state B in the topology"}});
}

class Groups : public Sample {
 protected:
  gromacs::Input load_with(const std::string& index) {
    static_cast<void>(error());  // Writes the three files.
    folder.write("a.ndx", index);
    return gromacs::load(
        {folder / "a.mdp", folder / "a.gro", folder / "a.top", {}, folder / "a.ndx"});
  }
};

TEST_F(Groups, ComeFromTheIndexFile) {
  mdp = "energygrps = tail HEAD";
  const gromacs::Input input =
      load_with("[ All ]\n1 2 3 4 5 6\n[Head]\r\n1\n 2 ; both\n[ Tail ]\n5\n[ tail ]\n4\n");
  EXPECT_THAT(input.group_names, ElementsAre("tail", "HEAD", "rest"));
  EXPECT_THAT(input.system.groups, ElementsAre(1, 1, 2, 2, 0));
  EXPECT_EQ(input.system.group_count, 3);
  for (const auto& [index, message] : std::vector<std::array<std::string, 2>>{
           {"[ head ]\n1", "a.mdp:1: the energy group 'tail' is not in"},
           {"[ head ]\n6", "a.ndx:2: atom 6 is outside 1 to 5"},
           {"[ head ]\n1 x", "a.ndx:2: "},
           {"1 2", "a.ndx:1: expected the name of a group"},
           {"[ head ]\n1\n[ tail ]\n1", "a.ndx:4: atom 1 is in two energy groups"}}) {
    const auto attempt = [this, text = index] { return load_with(text); };
    EXPECT_THAT(attempt, ::testing::ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST_F(Groups, WithoutOneTheyFollowTheResidues) {
  top = replaced(top, "1 A 1 RES X", "1 A 1 NALA CA");
  top = replaced(top, "2 B 1 RES X", "2 B 1 NALA 1HB");
  top = replaced(top, "3 A 1 RES X", "3 A 2 HOH O");
  top = replaced(top, "4 B 1 RES X", "4 B 3 CA CA");
  const auto groups = [&](const std::string& names) {
    mdp = "energygrps = " + names;
    return load().system.groups;
  };
  EXPECT_THAT(groups("System"), Each(0));
  EXPECT_THAT(groups("protein SOL Ion RES"), ElementsAre(0, 0, 1, 2, 3));
  EXPECT_THAT(groups("Backbone SideChain Water_and_ions"), ElementsAre(0, 1, 2, 2, 3));
  EXPECT_THAT(groups("Protein-H non-Protein"), ElementsAre(0, 2, 1, 1, 1));
  expect_refusals(mdp, {{"Protein-H", "DNA", "'DNA' is not one of this system's default groups"},
                        {"Protein-H", "Other", "atom 5 is in two energy groups"},
                        {"Protein-H", "NON-protein", "twice"}});
}

using Sites = Sample;

TEST_F(Sites, EverySectionGivesItsConstruction) {
  using enum SiteKind;
  const std::string clean = top;
  const auto read = [&](const std::string& section) {
    top = clean;
    add_to_molecule(section);
    return load().site_constructions;
  };
  const auto is = [](SiteKind kind, const std::array<int, 4>& from, const Vec3& parameters) {
    return FieldsAre(4, kind, from, Pointwise(DoubleNear(1e-15), parameters));
  };
  EXPECT_THAT(read("[ virtual_sites1 ]\n5 2 1"), ElementsAre(is(on_atom, {1}, {})));
  EXPECT_THAT(read("[ virtual_sites2 ]\n5 1 2 1 0.3\n5 2 1 2 0.1"),
              ElementsAre(is(two, {0, 1}, {0.3}), is(two_fd, {1, 0}, {0.1})));
  EXPECT_THAT(
      read("[ virtual_sites3 ]\n5 1 2 3 1 1 2\n5 1 2 3 2 3 4\n5 1 2 3 3 60 2\n5 1 2 3 -4 1 2 3"),
      ElementsAre(is(three, {0, 1, 2}, {1, 2}), is(three_fd, {0, 1, 2}, {3, 4}),
                  is(three_fad, {0, 1, 2}, {1, std::sqrt(3)}),
                  is(three_out, {0, 1, 2}, {1, 2, 3})));
  EXPECT_THAT(
      read("[ virtual_sites4 ]\n5 1 2 3 4 1 1 2 3\n5 1 2 3 4 2 1 2 3"),
      ElementsAre(is(four_fd, {0, 1, 2, 3}, {1, 2, 3}), is(four_fdn, {0, 1, 2, 3}, {1, 2, 3})));
  for (const auto& [line, first] : std::vector<std::pair<std::string, double>>{
           {"1 1 2", 0.5}, {"2 1 2", 12.0 / 26}, {"3 1 1 2 3", 0.25}}) {
    EXPECT_THAT(read("[ virtual_sitesn ]\n5 " + line),
                ElementsAre(is(weighted, {0}, {first}), is(weighted, {1}, {1 - first})));
  }
}

TEST_F(Sites, AreConstructedOnlyOnRequest) {
  add_to_molecule("[ virtual_sites3 ]\n5 1 2 3 2 0.5 0.1");
  top += "Chain 1\n";
  gro = frame_of(10);
  gromacs::Input input = load();
  EXPECT_THAT(input.system.sites, IsEmpty());
  gromacs::enable_sites(input);
  ASSERT_EQ(input.system.sites.size(), 2);
  EXPECT_EQ(input.system.sites[1].site, 9);
  EXPECT_EQ(input.system.sites[1].from[2], 7);
  EXPECT_THAT(input.notes, Not(Contains(HasSubstr("count as particles"))));

  top = replaced(top, " 0.5 0.1", "");
  input = load();
  EXPECT_THAT(input.virtual_sites, ElementsAre(4, 9));
  EXPECT_THAT([&] { gromacs::enable_sites(input); },
              ::testing::ThrowsMessage<Error>(AllOf(HasSubstr("a.top:15: "), HasSubstr(".tpr"))));
}

}  // namespace
}  // namespace nbtwin::test
