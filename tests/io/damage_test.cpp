#include <functional>
#include <random>

#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

/// The sample with a little of everything in it.
class Damage : public Sample {
 protected:
  Damage() {
    mdp = "define = -DQ=0.1\ncoulombtype = PME\nrvdw = 0.9\nfourier-nx = 20\n";
    top = replaced(top, "1 A 1 RES X 1", "#ifdef Q\n1 A 1 RES X 1 Q \\\n12\n#endif");
    add_to_force_field("[ nonbond_params ]\nA B 1 0.4 3");
    add_to_molecule(
        "[ bonds ]\n1 2 1\n[ pairs ]\n1 4 1\n[ exclusions ]\n5 1\n[ settles ]\n3 1 0.1 0.16\n"
        "[ virtual_sites2 ]\n2 1 3 1 0.5");
    top += "[ intermolecular_interactions ]\n[ pairs ]\n2 5\n";
  }

  void expect_same_as(const gromacs::Input& clean) const {
    const gromacs::Input input = load();
    EXPECT_EQ(input.settings, clean.settings);
    EXPECT_EQ(input.system.charges, clean.system.charges);
    EXPECT_EQ(input.system.lj_table, clean.system.lj_table);
    EXPECT_EQ(input.system.pairs.size(), 2U);
    EXPECT_EQ(exclusions(), (Links{{0, 1}, {0, 4}}));
    EXPECT_EQ(input.frame.positions, clean.frame.positions);
    EXPECT_EQ(input.frame.box, clean.frame.box);
    EXPECT_EQ(input.notes, clean.notes);
  }

  /// Damaged files give an error that names one of them, or a system whose indices are in range.
  void expect_error_or_sound_system() const {
    gromacs::Input input;
    try {
      input = load();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith(folder / "a."));
      return;
    }
    const System& system = input.system;
    const auto atom = AllOf(::testing::Ge(0), ::testing::Lt(std::ssize(input.frame.positions)));
    EXPECT_EQ(system.charges.size(), input.frame.positions.size());
    EXPECT_THAT(system.types, Each(::testing::Lt(system.type_count)));
    for (const auto [i, j] : system.exclusions) EXPECT_THAT((std::array{i, j}), Each(atom));
    for (const ScaledPair& p : system.pairs) EXPECT_THAT((std::array{p.i, p.j}), Each(atom));
    for (const gromacs::Settle& settle : input.settles) EXPECT_THAT(settle.oxygen + 2, atom);
  }
};

TEST_F(Damage, TheWayAFileWasSavedChangesNothing) {
  const gromacs::Input clean = load();
  const std::vector<std::function<std::string(const std::string&)>> ways{
      [](const std::string& text) { return replaced(text, "\n", "\r\n"); },
      [](const std::string& text) { return replaced(text, "\n", "\r"); },
      [](const std::string& text) { return replaced(text, "\n", " \t\n"); },
      [](const std::string& text) { return replaced(text, " ", "\xC2\xA0"); },
      [](const std::string& text) { return "\xEF\xBB\xBF" + text; },
      [](const std::string& text) { return text.substr(0, text.size() - 1); },
      [](const std::string& text) { return text + "\n\n; \xE5ngstr\xF6m\n"; },
  };
  for (std::string* file : {&mdp, &gro, &top}) {
    const std::string original = *file;
    for (const auto& saved : ways) {
      *file = saved(original);
      SCOPED_TRACE(*file);
      expect_same_as(clean);
    }
    *file = original;
  }
}

TEST_F(Damage, SpacingCaseAndCommentsChangeNothing) {
  const gromacs::Input clean = load();
  top = replaced(replaced(top, "[ ", "["), " ]", "];section");
  top = replaced(replaced(top, "nonbond_params", "NonBond-Params"), " ", "\t");
  top = replaced(top, "3\n", "3;touching\n");
  mdp = replaced(replaced(mdp, " = ", "\t="), "\n", ";touching\n");
  expect_same_as(clean);
}

TEST_F(Damage, SaysWhatAFileIsWhenItIsNotText) {
  using namespace std::string_literals;
  for (std::string* file : {&mdp, &gro, &top}) {
    expect_refusals(*file, {{*file, "\xFF\xFE;\0\n\0"s, "UTF-16"},
                            {*file, "\x1F\x8B\x08\0"s, "compressed"},
                            {*file, "\0\0\0\x0F\0\0\0\x0EVERSION 2019.6"s, "a .tpr file"},
                            {*file, "\0\0\x07\xCB"s, "a trajectory"},
                            {*file, ";\n\0\0\0"s, ":2: a zero byte"}});
  }
}

TEST_F(Damage, EveryTruncationIsHandled) {
  for (std::string* file : {&mdp, &gro, &top}) {
    const std::string original = *file;
    for (std::size_t length = 0; length < original.size(); ++length) {
      *file = original.substr(0, length);
      SCOPED_TRACE(*file);
      expect_error_or_sound_system();
    }
    *file = original;
  }
}

TEST_F(Damage, RandomEditsAreHandled) {
  const std::vector<std::string> pieces{"",  " ", "\n", "\\\n", ";", "#",          "[",    "-",
                                        ".", "0", "7",  "=",    "Q", "4294967297", "1e308"};
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    std::string& file = *std::array{&top, &top, &gro, &mdp}[round % 4];
    const std::string original = file;
    for (int edit = 0; edit <= round % 3; ++edit) {
      const std::size_t at = random() % file.size();
      const std::size_t length = random() % 3;
      file.replace(at, length, pieces[random() % pieces.size()]);
    }
    SCOPED_TRACE(file);
    expect_error_or_sound_system();
    file = original;
  }
}

}  // namespace
}  // namespace nbtwin::test
