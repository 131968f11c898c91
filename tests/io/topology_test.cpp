#include <cmath>

#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

using Topology = Sample;

constexpr const char* chain_bonds = "[ bonds ]\n1 2\n3 2 1 0.1 1000\n3 4 2 gb_1\n4 5 5";

LjPair lj(double sigma, double epsilon) {
  return {4 * epsilon * std::pow(sigma, 6), 4 * epsilon * std::pow(sigma, 12)};
}

::testing::Matcher<LjPair> is(const LjPair& wanted) {
  return ::testing::FieldsAre(::testing::DoubleNear(wanted.c6, 1e-13 * wanted.c6),
                              ::testing::DoubleNear(wanted.c12, 1e-13 * wanted.c12));
}

::testing::Matcher<ScaledPair> is(int i, int j, double charges, const LjPair& wanted) {
  return ::testing::FieldsAre(i, j, ::testing::DoubleEq(charges), is(wanted), ::testing::_,
                              ::testing::_);
}

TEST_F(Topology, ChargeAndMassComeFromTheTypeUnlessTheAtomHasThem) {
  top = replaced(top, "2 B 1 RES X 1", "2 B 1A RES X 1 0.25");
  top = replaced(top, "3 A 1 RES X 1", "3 A 1 RES X 1 -0.5 3 B 0.9 7");
  const gromacs::Input input = load();
  EXPECT_THAT(input.system.charges, ElementsAre(0.1, 0.25, -0.5, -0.15, 0.1));
  EXPECT_THAT(input.masses, ElementsAre(12, 14, 3, 14, 12));
  EXPECT_THAT(input.notes, ElementsAre(HasSubstr("net charge of -0.2 e")));
}

TEST_F(Topology, AtomTypesTakeEveryLayout) {
  const std::string clean = top;
  for (const std::string start : {"A", "A 6", "A CT", "A C", "A 2C", "A CT 6", "A C 6"}) {
    for (const std::string end : {"", " 0.7 0.8", " x"}) {
      top = replaced(clean, "A 12 0.1 A 0.3 0.5", (start + " 12 0.1 a 0.3 0.5").append(end));
      const gromacs::Input input = load();
      EXPECT_EQ(input.masses[0], 12) << start << end;
      EXPECT_EQ(input.system.charges[0], 0.1) << start << end;
      EXPECT_THAT(input.system.lj_table[0], is(lj(0.3, 0.5))) << start << end;
    }
  }
}

TEST_F(Topology, CombinesByEachRule) {
  EXPECT_THAT(load().system.lj_table,
              ElementsAre(is(lj(0.3, 0.5)), is(lj(0.25, 1)), is(lj(0.25, 1)), is(lj(0.2, 2))));
  top = replaced(top, "1 2 yes", "LJ GeomSigEps yes");
  EXPECT_THAT(load().system.lj_table[1], is(lj(std::sqrt(0.06), 1)));
  top = replaced(top, "GeomSigEps", "1");
  EXPECT_THAT(load().system.lj_table[1], is({std::sqrt(0.06), 1}));
}

TEST_F(Topology, ANegativeSigmaRemovesTheAttraction) {
  top = replaced(top, "A 0.3 0.5", "A -0.3 0.5");
  add_to_molecule("[ pairs ]\n1 4\n2 4 1 -0.4 1");
  const System system = load().system;
  EXPECT_THAT(system.lj_table[1], is({0, lj(0.25, 1).c12}));
  EXPECT_THAT(system.lj_table[3], is(lj(0.2, 2)));
  EXPECT_THAT(system.pairs.at(0).lj, is({0, lj(0.25, 0.5).c12}));
  EXPECT_THAT(system.pairs.at(1).lj, is({0, lj(0.4, 1).c12}));
}

TEST_F(Topology, KeepsOnlyTypesInUseAndTheLastDefinitionOfEach) {
  top = replaced(top, "[ atomtypes ]", "[ atomtypes ]\nb 1 0 A 9 9\nB 1 0 A 8 8");
  const gromacs::Input input = load();
  EXPECT_EQ(input.system.type_count, 2);
  EXPECT_THAT(input.system.types, ElementsAre(0, 1, 0, 1, 0));
  EXPECT_THAT(input.system.lj_table[3], is(lj(0.2, 2)));
  EXPECT_THAT(input.notes, ElementsAre(HasSubstr("a.top:7: atom type 'B' is defined again")));
}

TEST_F(Topology, PairsComeOnlyFromTheirSection) {
  top = replaced(top, "Chain 1\n[ atoms", "Chain 3\n[ atoms");
  add_to_molecule(chain_bonds);
  EXPECT_THAT(load().system.pairs, IsEmpty());
}

TEST_F(Topology, PairParametersComeFromTheLineThenThePairTypeThenTheTable) {
  add_to_force_field("[ nonbond_params ]\nB A 1 0.4 3\n[ pairtypes ]\nB B 1 0.1 7");
  add_to_molecule(
      "[ pairs ]\n1 4\n1 5 1\n2 4 1\n4 2 1 0.5 9\n1 2 1 0.6 1 0.7 2\n1 3 2 0.5 2 3 0.2 1");
  const System system = load().system;
  EXPECT_THAT(system.lj_table[1], is(lj(0.4, 3)));
  EXPECT_THAT(system.lj_table[2], is(lj(0.4, 3)));
  EXPECT_THAT(system.pairs,
              ElementsAre(is(0, 3, -0.012, lj(0.4, 1.5)), is(0, 4, 0.008, lj(0.3, 0.25)),
                          is(1, 3, 0.018, lj(0.1, 7)), is(3, 1, 0.018, lj(0.5, 9)),
                          is(0, 1, -0.012, lj(0.6, 1)), is(0, 2, 3, lj(0.2, 1))));
}

TEST_F(Topology, WithoutGenPairsAPairNeedsItsType) {
  top = replaced(top, "1 2 yes 0.5 0.8", "1 2");
  add_to_molecule("[ pairs ]\n1 4 1");
  EXPECT_THAT(error(), HasSubstr("a.top:15: the 1-4 pair of types 'A' and 'B' has no parameters"));
  add_to_force_field("[ pairtypes ]\nB A 1 0.1 7");
  EXPECT_THAT(load().system.pairs, ElementsAre(is(0, 3, -0.015, lj(0.1, 7))));
}

TEST_F(Topology, PlainPairsAreNotScaled) {
  add_to_molecule("[ pairs_nb ]\n1 4 1 0.5 -2 0.3 1");
  const gromacs::Input input = load();
  EXPECT_THAT(input.system.pairs, ElementsAre(is(0, 3, -1, lj(0.3, 1))));
  EXPECT_TRUE(input.system.pairs.at(0).counts_as_short_range);
}

TEST_F(Topology, ExcludesUpToNrexclBondsAway) {
  add_to_molecule(chain_bonds);
  const std::string clean = top;
  for (const int depth : {0, 1, 2, 3, 1'000'000'000}) {
    top = replaced(clean, "Chain 1\n[ atoms", "Chain " + std::to_string(depth) + "\n[ atoms");
    Links wanted;
    for (int i = 0; i < 5; ++i) {
      for (int j = i + 1; j < 5 && j - i <= depth; ++j) wanted.emplace_back(i, j);
    }
    EXPECT_EQ(exclusions(), wanted) << depth;
  }
}

TEST_F(Topology, OnlyChemicalBondsExclude) {
  const std::string clean = top;
  const auto excludes = [&](const std::string& section) {
    top = clean;
    add_to_molecule(section);
    return !exclusions().empty();
  };
  for (int function = 1; function <= 10; ++function) {
    EXPECT_EQ(excludes("[ bonds ]\n1 2 " + std::to_string(function)),
              function != 6 && function != 9 && function != 10)
        << function;
  }
  EXPECT_TRUE(excludes("[ constraints ]\n1 2 1 0.1"));
  EXPECT_TRUE(excludes("[ polarization ]\n1 2 1 0.001"));
  EXPECT_FALSE(excludes("[ constraints ]\n1 2 2 0.1"));
  EXPECT_FALSE(excludes("[ settles ]\n1 1 0.1 0.16"));
  EXPECT_FALSE(excludes("[ angles ]\n1 2 3 1"));
  EXPECT_FALSE(excludes("[ virtual_sites2 ]\n1 2 3 1 0.5"));
}

TEST_F(Topology, ListedExclusionsAreMergedAndDoNotSpread) {
  top = replaced(top, "Chain 1\n[ atoms", "Chain 3\n[ atoms");
  add_to_molecule("[ bonds ]\n1 2\n[ exclusions ]\n5 2 5 2\n2 1 5\n3");
  EXPECT_EQ(exclusions(), (Links{{0, 1}, {1, 4}}));
}

TEST_F(Topology, RepeatsMoleculesInTheOrderListed) {
  add_to_molecule(
      "[ bonds ]\n1 2\n[ pairs ]\n1 4\n[ settles ]\n3 1 0.1 0.16\n[ dummies2 ]\n2 1 3 1 0.5\n"
      "[ moleculetype ]\nIon 0\n[ atoms ]\n1 B 1 ION X 1 0\n"
      "[ moleculetype ]\nUnused 0\n[ atoms ]\n1 A 1 U X 1\n[ position_restraints ]\n1 1 9 9 9");
  top += "Unused 0\nIon 2\nCHAIN 1\n";
  gro = frame_of(12);
  const gromacs::Input input = load();
  EXPECT_THAT(input.system.types, ElementsAre(0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0));
  EXPECT_EQ(exclusions(), (Links{{0, 1}, {7, 8}}));
  EXPECT_THAT(input.system.pairs.at(1), is(7, 10, -0.012, lj(0.25, 0.5)));
  EXPECT_THAT(input.settles.at(1), ::testing::FieldsAre(9, 0.1, 0.16));
  EXPECT_THAT(input.virtual_sites, ElementsAre(1, 8));
  EXPECT_THAT(input.other_sections, ElementsAre("bonds", "virtual_sites2"));
  EXPECT_THAT(input.notes, ElementsAre(HasSubstr("virtual sites (2) count as particles")));
}

TEST_F(Topology, IntermolecularSectionsCountAtomsThroughTheSystem) {
  top += "Chain 1\n[ intermolecular_interactions ]\n[ pairs ]\n1 9\n[ bonds ]\n1 10 6 0.3 100\n";
  gro = frame_of(10);
  const gromacs::Input input = load();
  EXPECT_THAT(input.system.pairs, ElementsAre(is(0, 8, -0.012, lj(0.25, 0.5))));
  EXPECT_THAT(input.system.exclusions, IsEmpty());
  EXPECT_THAT(input.other_sections, ElementsAre("bonds"));
  expect_refusals(top, {{"1 10 6", "1 10 1", "a bond that excludes cannot join molecules"},
                        {"1 10 6", "1 11 6", "atom 11 is outside 1 to 10"}});
}

TEST_F(Topology, ExclusionsAfterTheMoleculeListHaveNoEffect) {
  top += "[ exclusions ]\n1 2\n";
  EXPECT_THAT(exclusions(), IsEmpty());
  EXPECT_THAT(load().notes,
              ElementsAre(HasSubstr("a.top:19: as in grompp, this excludes nothing")));
}

TEST_F(Topology, NamesTheLineAndTheCause) {
  const auto added = [](const std::string& text, const std::string& message) {
    return Refusal{"[ system ]", text + "\n[ system ]", message};
  };
  expect_refusals(
      top,
      {
          {"1 2 yes", "2 1 no", "a.top:2: the Buckingham potential (nbfunc 2) is not supported"},
          {"1 2 yes", "1 4 yes", "a.top:2: comb-rule is '4'"},
          {"0.5 0.8", "0.5 0.8 9", "a.top:2: a repulsion power of 9 is not supported"},
          {"0.5 0.8", "0,5 0,8", "a.top:2: fudgeLJ is '0,5'"},
          {"0.5 0.8", "0.5 0.8\n1 1", "a.top:3: a second [ defaults ]"},
          {"[ defaults ]", "", "a.top:3: [ atomtypes ] must come after [ defaults ]"},
          {"A 0.3 0.5", "A 0.3", "a.top:4: the line ends before epsilon"},
          {"A 0.3 0.5", "A nan 0.5", "a.top:4: sigma is 'nan'"},
          {"A 0.3 0.5", "Q 0.3 0.5", "a.top:4: the particle type 'Q'"},
          {"A 0.3 0.5", "A 0.3 -0.5", "atom types 'A' and 'B' differ in sign"},
          {"2 B 1", "2 b 1", "a.top:10: atom type 'b' is not in [ atomtypes ]"},
          {"2 B 1", "3 B 1", "a.top:10: expected atom 2, not 3"},
          {"2 B 1 RES X 1", "2 B 1 RES X -0.5 14", "a.top:10: the charge group is '-0.5'"},
          {"2 B 1 RES X 1", "2 B 1 RES X 1 \u22120.5", "a.top:10: the charge is"},
          {"2 B 1 RES X 1", "2 B 1 RES X 1 inf", "a.top:10: the charge is 'inf'"},
          added("[ bonds ]\n1 6", "a.top:15: atom 6 is outside 1 to 5"),
          added("[ bonds ]\n2 2", "a.top:15: atom 2 is paired with itself"),
          added("[ bonds ]\n1 2 11", "a.top:15: function type 11"),
          added("[ angles ]\n1 2 0", "a.top:15: atom 0 is outside"),
          added("[ pairs ]\n1 4 1 0.3", "a.top:15: a pair of function 1 takes 0, 2 or 4"),
          added("[ exclusions ]\n1 6", "a.top:15: atom 6 is outside"),
          added("[ settles ]\n4 1 0.1 0.16", "a.top:15: [ settles ] needs two more atoms"),
          added("[ exclusion ]", "a.top:14: 'exclusion' is not a section"),
          added("[ atomtypes ]", "a.top:14: [ atomtypes ] must come before the first"),
          added("[ moleculetype ]\nChain 3", "a.top:15: molecule type 'Chain' is defined twice"),
          {"s ]\nChain 1", "s ]\nRing 1", "a.top:17: no [ moleculetype ] is named 'Ring'"},
          {"s ]\nChain 1", "s ]\nChain -1", "a.top:17: the number of molecules is -1"},
          {"s ]\nChain 1", "s ]\nChain 1000000000000", "a.top:17: 1000000000000 molecules of"},
          {"s ]\nChain 1", "s ]\nChain 20000000", "adds up to 100000000"},
          {"s ]\nChain 1", "s ]", "a.top:16: the topology ends without a line in [ molecules ]"},
      });
}

TEST_F(Topology, RefusesMoreTypesThanTheLimit) {
  std::string types;
  std::string atoms;
  constexpr int count = 8193;
  for (int i = 6; i <= count + 3; ++i) {
    const std::string n = std::to_string(i);
    types.append("T").append(n).append(" 1 0 A 0.3 1\n");
    atoms.append(n).append(" T").append(n).append(" 1 RES X 1\n");
  }
  add_to_force_field(types);
  add_to_molecule(atoms);
  gro = frame_of(count + 3);
  EXPECT_THAT(error(), HasSubstr("8193 atom types are in use, above the limit of 8192"));
}

}  // namespace
}  // namespace nbtwin::test
