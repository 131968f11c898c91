// No output of the tool replaces an input or another output, belies its name, or gets a message.
#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "cli/tool.hpp"
#include "gromacs/binary_reader.hpp"

namespace nbtwin::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

/// Two ions of one sign, so that every run has a note. No name of an input tells its format.
class OutputFiles : public ::testing::Test {
 protected:
  OutputFiles() {
    folder.write("grompp.mdp", "nsteps = 2\n");
    folder.write("topol.top", "#include \"field/outer\"\n[ system ]\n[ molecules ]\nIon 2\n");
    folder.write("field/outer",
                 "[ defaults ]\n1 1\n[ atomtypes ]\nI 20 0 A 0 0\n#include \"inner\"\n");
    folder.write("field/inner", "[ moleculetype ]\nIon 0\n[ atoms ]\n1 I 1 ION P 1 1\n");
    folder.write("conf.gro",
                 "Ions\n2\n    1ION      P    1   1.000   1.000   1.000\n"
                 "    2ION      P    2   1.500   1.000   1.000\n3 3 3\n");
    folder.write("index", "[ System ]\n1 2\n");
    EXPECT_EQ(run("forces -o one.trr").status, 0);
    fs::rename(folder / "one.trr", folder / "frames");
  }

  [[nodiscard]] ToolRun run(const std::string& line, Variables variables = {},
                            const std::vector<int>& closed = {}) const {
    std::istringstream words(line);
    return run_tool(folder, {std::istream_iterator<std::string>(words), {}}, std::move(variables),
                    closed);
  }
  void expect_refused(const std::string& line, const std::string& message) const {
    const ToolRun done = run(line);
    EXPECT_EQ(done.status, 2) << line;
    EXPECT_THAT(done.err, HasSubstr(message)) << line;
  }

  Scratch folder;
};

TEST_F(OutputFiles, NoneReplacesAnInputByAnyName) {
  for (const std::string input :
       {"grompp.mdp", "conf.gro", "topol.top", "field/outer", "field/inner", "index", "frames"}) {
    const std::string before = folder.read(input);
    fs::create_symlink(input, folder / "soft");
    fs::create_hard_link(folder / input, folder / "hard");
    std::vector<std::string> commands{"forces --rerun frames -o ", "forces --rerun frames -e ",
                                      "compare --backends cpu,cpu --rerun frames --capture "};
    if (input != "frames") commands.insert(commands.end(), {"forces -o ", "md -o "});
    for (const std::string& command : commands) {
      for (const std::string& name :
           {"field/../" + input, std::string("soft"), std::string("hard")}) {
        expect_refused(command + name + " -n index", "would replace an input");
      }
    }
    EXPECT_EQ(folder.read(input), before);
    fs::remove(folder / "soft");
    fs::remove(folder / "hard");
  }
  EXPECT_THAT(run("bench --nsteps 2", {{"NBTWIN_CAPTURE", "field/inner"}}).err,
              HasSubstr("would replace an input"));
  expect_refused("doctor --from index --junit ./index", "would replace an input");
}

TEST_F(OutputFiles, TwoAreNeverOneFile) {
  fs::create_symlink("new", folder / "dangling");
  fs::create_directory_symlink(".", folder / "here");
  for (const std::string other : {"dangling", "here/new"}) {
    expect_refused("forces --rerun frames -o new -e " + other, "-o and -e name the same file");
  }
  EXPECT_FALSE(fs::exists(folder / "new"));
  EXPECT_EQ(run("forces --rerun frames -o /dev/null -e /dev/null").status, 0);

  fs::create_symlink("/dev/stdout", folder / "out.trr");
  expect_refused("forces -o out.trr", "would spoil it");
}

TEST_F(OutputFiles, ANameOfAnotherFormatIsRefused) {
  for (const std::string line :
       {"forces -o a.gro", "forces -o a.XTC", "forces -o a.txt.gz", "forces -o a.json",
        "md -o a.trr", "md -o a.tpr", "forces --rerun frames -e a.edr",
        "forces --rerun frames -e a.trr", "check --junit a.json", "doctor --junit a.csv",
        "compare --capture a.gro"}) {
    expect_refused(line, "cannot write a .");
    EXPECT_FALSE(fs::exists(folder / line.substr(line.rfind(' ') + 1)));
  }
}

TEST_F(OutputFiles, EachHasTheFormatOfItsName) {
  ASSERT_EQ(run("forces -o f.txt").status + run("forces -o f.CSV").status, 0);
  EXPECT_EQ(folder.read("f.CSV"), "fx,fy,fz\n" + replaced(folder.read("f.txt"), " ", ","));
  for (const auto& [name, mark] :
       {std::pair<std::string, std::string>{"last.pdb", "\nCRYST1   30.000"},
        {"last.g96", "\nVELOCITY\n"},
        {"last", "\n    2\n"}}) {
    ASSERT_EQ(run("md -o " + name).status, 0);
    EXPECT_THAT(folder.read(name), HasSubstr(mark));
    const ToolRun again = run("forces -c " + name);
    EXPECT_EQ(again.status, 0);
    EXPECT_THAT(again.err, Not(HasSubstr("names differ")));
  }
}

TEST_F(OutputFiles, ATrrFrameHasItsStepTimeAndLambda) {
  folder.write("grompp.mdp",
               "tinit = 1\ndt = 0.5\ninit-step = 3\nfree-energy = yes\ninit-lambda = "
               "0.25\ndelta-lambda = 0.125\n");
  for (const std::string line : {"forces -o a.trr", "forces --rerun a.trr -o b.trr"}) {
    ASSERT_EQ(run(line).status, 0);
    gromacs::BinaryReader in(folder / line.substr(line.rfind(' ') + 1));
    in.skip(68);
    EXPECT_EQ(in.int32(), 3);
    in.skip_ints(1);
    EXPECT_EQ(in.float32(), 2.5);
    EXPECT_EQ(in.float32(), 0.625);
  }
  folder.write("grompp.mdp", "free-energy = yes\ninit-lambda = 0.25\n");
  EXPECT_THAT(run("forces --rerun a.trr").err,
              HasSubstr("has lambda 0.625, but the input's 0.25 is used"));
}

TEST_F(OutputFiles, AClosedStreamReachesNone) {
  const std::string line = "forces --rerun frames -o f.txt -e e.csv";
  ASSERT_THAT(run(line).err, HasSubstr("note: "));
  const std::string expected = folder.read("f.txt") + folder.read("e.csv");
  for (const std::vector<int>& closed : {std::vector{0}, {1}, {2}, {0, 2}, {1, 2}, {0, 1, 2}}) {
    fs::remove(folder / "f.txt");
    fs::remove(folder / "e.csv");
    // Without stdout, the report is lost.
    EXPECT_EQ(run(line, {}, closed).status, std::ranges::count(closed, 1) > 0 ? 2 : 0);
    EXPECT_EQ(folder.read("f.txt") + folder.read("e.csv"), expected);
  }
  EXPECT_EQ(run("forces -f /dev/stdin", {}, {0}).status, 2);
  EXPECT_EQ(run("forces -o /dev/stderr", {}, {2}).status, 2);
}

TEST_F(OutputFiles, EveryMessageCountsAtomsFromOne) {
  std::string frames = folder.read("frames");
  folder.write("overlap", frames.replace(132, 4, frames.substr(120, 4)));
  folder.write("same.gro", replaced(folder.read("conf.gro"), "1.500", "1.000"));
  for (const std::string line :
       {"forces -c same.gro", "forces -c same.gro --backend reference", "md -c same.gro",
        "bench -c same.gro", "compare --backends cpu,cpu -c same.gro", "forces --rerun overlap",
        "compare --backends cpu,cpu --rerun overlap"}) {
    expect_refused(line, "atom 1 and atom 2");
  }
  folder.write("field/inner", replaced(folder.read("field/inner"), "P 1 1", "P 1 1e30"));
  expect_refused("forces", "atom 1 has the charge");
  // The loader's own messages are not counted up again.
  folder.write("conf.gro", replaced(folder.read("conf.gro"), "1.500", "1,500"));
  expect_refused("forces", "x of atom 2,");
}

}  // namespace
}  // namespace nbtwin::test
