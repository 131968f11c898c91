#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/tool.hpp"
#include "gromacs/binary_reader.hpp"

namespace nbtwin::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::DoubleEq;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Words = std::vector<std::string>;

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream in(text);
  for (std::string word; std::getline(in, word, separator);) words.push_back(word);
  return words;
}

/// A perturbed system with energy groups, and three frames of it that `gmx trjconv` wrote.
class Rerun : public ::testing::Test {
 protected:
  Rerun() {
    const fs::path files = NBTWIN_TEST_FILES "/../io/tpr";
    for (const char* name :
         {"conf.gro", "frames.xtc", "frames-single.trr", "frames-double.trr", "index.ndx"}) {
      fs::copy(files / name, folder.path());
    }
    fs::copy(files / "mutate-2026-single.tpr", folder / "topol.tpr");
  }

  [[nodiscard]] ToolRun run(const std::string& command, const std::string& flags) const {
    return run_tool(folder, split(command + " -s topol.tpr --json " + flags, ' '));
  }
  [[nodiscard]] json forces(const std::string& flags) const {
    const ToolRun done = run("forces", "--backend cpu --exact " + flags);
    EXPECT_EQ(done.status, 0) << done.err;
    return json::parse(done.out);
  }
  /// What `forces` gives for frame `k` by itself.
  [[nodiscard]] json single_frame(int k) const {
    const std::string digit = std::to_string(k);
    folder.write("frame.gro",
                 replaced(replaced(folder.read("conf.gro"), "2.700", "2.7" + digit + "0"),
                          "28   0.500", "28   0.5" + digit + "0"));
    return forces("-c frame.gro -o frame.txt");
  }

  void expect_rows_of_single_frames(const std::string& trajectory) const {
    const json report = forces("--rerun " + trajectory + " -e e.csv");
    EXPECT_EQ(report["frames"], 3);
    const Words lines = split(folder.read("e.csv"), '\n');
    ASSERT_EQ(lines.size(), 4U);
    const Words names = split(lines[0], ',');
    double sum = 0;
    for (int k = 0; k < 3; ++k) {
      const Words values = split(lines[k + 1], ',');
      ASSERT_EQ(values.size(), names.size());
      std::map<std::string, double> row;
      for (std::size_t c = 0; c < names.size(); ++c) row[names[c]] = std::stod(values[c]);
      const auto expect = [&](const std::string& name, double value) {
        EXPECT_NEAR(row.at(name), value, 2e-3) << trajectory << " frame " << k << " " << name;
      };
      const json frame = single_frame(k);
      EXPECT_EQ(row.at("time"), 0.5 * k);
      for (const auto& [term, value] : frame["energies"].items()) expect(term, value);
      expect("virial_xy", frame["virial"][0][1]);
      EXPECT_NE(row.at("dv_dlambda_lj"), 0);
      expect("dv_dlambda_lj", frame["dv_dlambda"].get<double>() - row.at("dv_dlambda_coulomb"));
      expect("other_1", 0);  // This state itself.
      EXPECT_GT(std::abs(row.at("other_3")), 1);
      double in_groups = 0;
      for (const auto& [name, value] : row) in_groups += name.starts_with("lj_short:") ? value : 0;
      expect("lj_short", in_groups);
      EXPECT_EQ(row.at("lj_14:Water-Water"), 0);
      EXPECT_NE(row.at("lj_14:Chain-Chain"), 0);
      sum += row.at("total");
    }
    EXPECT_NEAR(report["means"]["total"], sum / 3, 1e-9);
  }

  Scratch folder;
};

TEST_F(Rerun, ADhdlFileHasMdrunsLabelsAndTheTablesNumbers) {
  std::ignore = forces("--rerun frames.xtc -e e.csv --dhdl dhdl.xvg");
  const std::string dhdl = folder.read("dhdl.xvg");
  EXPECT_THAT(dhdl, AllOf(HasSubstr(R"(@ subtitle "T = )"), HasSubstr(R"( (K) \xl\f{} state )"),
                          HasSubstr(R"(legend "dH/d\xl\f{} coul-lambda = )"),
                          HasSubstr(R"(legend "\xD\f{}H \xl\f{} to ()")));
  const Words table = split(folder.read("e.csv"), '\n');
  const Words names = split(table.front(), ',');
  const Words values = split(table.back(), ',');
  const Words row = split(split(dhdl, '\n').back(), ' ');
  for (const char* name : {"time", "dv_dlambda_coulomb", "dv_dlambda_lj", "other_0", "other_1"}) {
    EXPECT_THAT(row, testing::Contains(values.at(std::ranges::find(names, name) - names.begin())))
        << name;
  }
  fs::copy(NBTWIN_TEST_FILES "/../io/tpr/grow-2026-single.tpr", folder / "topol.tpr",
           fs::copy_options::overwrite_existing);
  EXPECT_THAT(run("forces", "--rerun frames.xtc --dhdl dhdl.xvg").err, HasSubstr("delta-lambda"));
  EXPECT_EQ(folder.read("dhdl.xvg"), dhdl);
}

TEST_F(Rerun, ATprTakesItsEnergyGroupsFromAnIndexFile) {
  EXPECT_EQ(forces("-n index.ndx")["group_energies"], forces("")["group_energies"]);
  const json groups = forces("-n index.ndx --groups core")["group_energies"];
  ASSERT_EQ(groups.size(), 3);
  EXPECT_EQ(groups[1]["groups"], json({"core", "rest"}));
  EXPECT_THAT(run("forces", "-n index.ndx --groups Ring").err,
              AllOf(HasSubstr("index.ndx"), HasSubstr("'Ring'")));

  fs::copy(NBTWIN_TEST_FILES "/../io/tpr/decouple-2026-single.tpr", folder / "topol.tpr",
           fs::copy_options::overwrite_existing);
  EXPECT_THAT(run("forces", "-n index.ndx").err,
              AllOf(HasSubstr("two energy groups"), HasSubstr("--groups")));
  folder.write("two.ndx", "[ A ]\n1 2\n[ B ]\n3\n");
  EXPECT_EQ(forces("-n two.ndx")["group_energies"].size(), 6);
}

TEST_F(Rerun, ATrrGivesTheResultsOfEachFrame) {
  expect_rows_of_single_frames("frames-single.trr");
  expect_rows_of_single_frames("frames-double.trr");
}

TEST_F(Rerun, AnXtcGivesThemToo) {
  expect_rows_of_single_frames("frames.xtc");
  const std::string whole = folder.read("frames.xtc");
  folder.write("cut.xtc", whole.substr(0, whole.size() - 50));
  EXPECT_EQ(forces("--rerun cut.xtc --frames 2")["checksum"],
            forces("--rerun frames.xtc --frames 2")["checksum"]);
}

TEST_F(Rerun, WritesForcesAsTrrAndEnergiesAsXvg) {
  const json report = forces("--rerun frames-single.trr -o f.trr -e e.xvg");
  EXPECT_THAT(folder.read("e.xvg"),
              AllOf(HasSubstr("@ s0 legend \"lj_short\"\n"),
                    HasSubstr("\"coulomb_14:Chain-rest\"\n"), HasSubstr("\n0.5 ")));
  EXPECT_EQ(forces("--rerun f.trr")["checksum"], report["checksum"]);

  // GROMACS's own frames have velocities where these have forces, and the same size.
  const std::string written = folder.read("f.trr");
  const std::string theirs = folder.read("frames-single.trr");
  constexpr std::size_t array = std::size_t{32} * 12;
  ASSERT_EQ(written.size(), theirs.size());
  EXPECT_EQ(written.substr(0, 56), theirs.substr(0, 56));
  EXPECT_EQ(written.substr(56, 8), theirs.substr(60, 4) + theirs.substr(56, 4));
  EXPECT_EQ(written.substr(64, 16), theirs.substr(64, 16));  // Lambda follows.
  EXPECT_EQ(written.substr(84, 36 + array), theirs.substr(84, 36 + array));

  static_cast<void>(forces("--rerun frames-single.trr -o f.txt"));
  const Words lines = split(folder.read("f.txt"), '\n');
  ASSERT_EQ(lines.size(), 96U);
  gromacs::BinaryReader in(folder / "f.trr");
  in.skip(std::ssize(written) - 12);
  for (const std::string& value : split(lines.back(), ' ')) {
    EXPECT_EQ(in.float32(), static_cast<float>(std::stod(value)));
  }

  static_cast<void>(forces("-o one.trr"));
  EXPECT_EQ(forces("--rerun one.trr")["frames"], 1);
}

TEST_F(Rerun, AMovingLambdaFollowsEachFramesStep) {
  const fs::path files = NBTWIN_TEST_FILES "/../io/tpr";
  fs::copy(files / "grow-2026-single.tpr", folder / "topol.tpr",
           fs::copy_options::overwrite_existing);
  const json at_init_step = single_frame(1);
  for (const std::string trajectory : {"frames.xtc", "frames-double.trr"}) {
    const json report = forces("--rerun " + trajectory + " -e e.csv");
    EXPECT_THAT(report["notes"].dump(), HasSubstr("lack the bonded and restraint terms"));
    EXPECT_THAT(report["notes"].dump(), ::testing::Not(HasSubstr("the trajectory has lambda")));
    const Words lines = split(folder.read("e.csv"), '\n');
    const Words names = split(lines.at(0), ',');
    const auto column = [&](const std::string& name) {
      std::vector<double> values;
      for (std::size_t k = 1; k < lines.size(); ++k) {
        values.push_back(
            std::stod(split(lines[k], ',').at(std::ranges::find(names, name) - names.begin())));
      }
      return values;
    };
    EXPECT_THAT(column("lambda_coulomb"), Pointwise(DoubleEq(), {0.5, 0.75, 1.0}));
    EXPECT_THAT(column("lambda_lj"), Pointwise(DoubleEq(), {0.1, 0.15, 0.2}));
    EXPECT_NEAR(column("total").at(1), at_init_step["energies"]["total"], 2e-3);
    // The first frame is in state 1, and the last in state 2.
    EXPECT_NEAR(column("other_1").at(0), 0, 2e-3);
    EXPECT_GT(std::abs(column("other_1").at(2)), 1);
    EXPECT_NEAR(column("other_2").at(2), 0, 2e-3);
  }
}

TEST_F(Rerun, PassesOverFramesWithoutPositions) {
  std::string bytes = folder.read("frames-single.trr");
  const std::size_t second = bytes.size() / 3;
  bytes.replace(second + 52, 12, bytes.substr(60, 4) + bytes.substr(52, 4) + bytes.substr(52, 4));
  folder.write("a.trr", bytes);
  const json report = forces("--rerun a.trr");
  EXPECT_EQ(report["frames"], 2);
  EXPECT_EQ(report["times"], json({0, 1}));
}

TEST_F(Rerun, NamesWhatIsWrongAndKeepsTheOldOutputs) {
  const std::string trr = folder.read("frames-single.trr");
  const std::string xtc = folder.read("frames.xtc");
  const auto with = [](std::string bytes, std::size_t at, const std::string& other) {
    return bytes.replace(at, other.size(), other);
  };
  const std::vector<std::pair<std::string, std::string>> refusals{
      {trr.substr(0, trr.size() - 1), "ends inside frame 3, after 2663 bytes; --frames 2 takes"},
      {xtc.substr(0, xtc.size() / 2), "ends inside frame 2"},
      {xtc + "rubbish", "damaged in frame 4"},
      {with(xtc, 7, "\x10"), "the trajectory has 16 atoms, but the system has 32"},
      {with(trr, 64, "\x7F"), "the trajectory has 2130706464 atoms"},
      {with(trr, 52, "\x7F"), "the sizes of the arrays do not fit"},
      {with(xtc, 84, "\x7F"), "the packing of the positions is not valid"},
      {with(trr, 84, std::string(36, '\0')), "frame 1 has no box"},
      {with(trr, trr.size() / 3 + 120, "\x7F\xFF"), "frame 2, at 0.5 ps: "},
      {folder.read("conf.gro"), "this is no .xtc or .trr file"},
  };
  folder.write("f.trr", "old");
  folder.write("e.csv", "old");
  folder.write("a.trr", "");
  const auto files = std::distance(fs::directory_iterator(folder.path()), {});
  for (const auto& [bytes, message] : refusals) {
    folder.write("a.trr", bytes);
    const ToolRun done = run("forces", "--backend cpu --rerun a.trr -o f.trr -e e.csv");
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, HasSubstr(message));
  }
  for (const std::string flags : {"-o frames.xtc", "-e topol.tpr", "-o new -e ./new"}) {
    EXPECT_THAT(run("forces", "--rerun frames.xtc " + flags).err,
                ::testing::ContainsRegex("would replace an input|name the same file"));
  }
  EXPECT_EQ(folder.read("f.trr") + folder.read("e.csv"), "oldold");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), files);
}

TEST_F(Rerun, CompareTakesEachFrameAsAStep) {
  const std::string flags = "--backends cpu,cpu --exact --rerun frames-double.trr";
  const ToolRun done = run("compare", flags);
  ASSERT_EQ(done.status, 0) << done.err;
  const json report = json::parse(done.out);
  EXPECT_EQ(report["steps"], 3);
  EXPECT_EQ(report["motion"], "rerun");
  EXPECT_NE(json::parse(run("compare", flags + " --frames 2").out)["checksum"], report["checksum"]);
}

}  // namespace
}  // namespace nbtwin::test
