// `compare`, `replay`, and the environment's debugging switches.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/tool.hpp"
#include "nbtwin/gromacs.hpp"
#include "verify/capture.hpp"

namespace nbtwin::test {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;

class Replay : public ::testing::Test {
 protected:
  Replay() { std::filesystem::copy(NBTWIN_EXAMPLES "/water", folder.path()); }

  [[nodiscard]] json report(std::vector<std::string> arguments,
                            const Variables& variables = {}) const {
    arguments.emplace_back("--json");
    const ToolRun done = run_tool(folder, arguments, variables);
    EXPECT_EQ(done.status, 0) << done.err;
    return json::parse(done.out);
  }

  Scratch folder;
};

TEST_F(Replay, RunsACaptureOnAnyBackend) {
  gromacs::Input input =
      gromacs::load({folder / "grompp.mdp", folder / "conf.gro", folder / "topol.top"});
  input.settings.exact = true;
  verify::write_capture({"a \x1b[2J finding",
                         input.system,
                         input.settings,
                         {{input.frame.positions, input.frame.box}}},
                        folder / "step");
  const json replayed = report({"replay", "step", "--against", "cpu"});
  EXPECT_EQ(replayed["backends"], json({"cpu", "cpu"}));
  EXPECT_EQ(replayed["stages"]["pairs"]["error"], 0);
  EXPECT_EQ(replayed["divergence"], nullptr);

  const ToolRun on_reference = run_tool(folder, {"replay", "step", "--backend", "reference"});
  EXPECT_EQ(on_reference.status, 0) << on_reference.out;
  EXPECT_THAT(on_reference.err, HasSubstr("a \\x1b[2J finding"));
  EXPECT_EQ(run_tool(folder, {"replay", "step", "--backend", "cuda"}).status, 3);
}

TEST_F(Replay, ReadsAndRunsACaptureOfFormat2) {
  const std::string file = NBTWIN_TEST_FILES "/format-2.capture";
  const verify::Capture stored = verify::read_capture(file);
  const Settings written{
      .coulomb = {CoulombMethod::pme, 1.1, false, 2, 0, {1e-4, 5, {28, 30, 32}, 0.11, true, true}},
      .lj = {0.9, LjModifier::none, 0, DispersionCorrection::all_energy, LjMethod::pme, 2e-3},
      .list = {0.01, 0.002, 0.05, 0.15},
      .exact = true,
      .free_energy = {{0.25, 0.5}, {{0, 0}, {1, 0.75}}, 0.5, 2, 0.31, 0.2, true}};
  EXPECT_EQ(stored.settings, written);
  EXPECT_EQ(stored.finding, "a stored step");
  EXPECT_EQ(stored.terms, Terms::short_range);
  EXPECT_EQ(stored.inputs.at(1).positions.at(0), (Vec3{1, 1, 1.04}));
  const System& system = stored.system;
  EXPECT_EQ(system.lj_table.at(3), (LjPair{4e-3, 4e-6}));
  EXPECT_EQ(system.pairs.at(0).charge_scale, 0.5);
  EXPECT_EQ(system.perturbed_atoms.at(0).charge, 0.75);
  EXPECT_EQ(system.perturbed_pairs.at(0).charge_product, 0.25);
  EXPECT_EQ(system.sites.at(0).parameters[0], 0.25);
  EXPECT_EQ(system.groups, (std::vector{0, 0, 1, 1, 1}));
  EXPECT_EQ(report({"replay", file, "--backend", "reference"})["divergence"], nullptr);
}

TEST_F(Replay, NamesAFileThatIsNoCapture) {
  for (const std::string name : {"conf.gro", "absent", "."}) {
    const ToolRun done = run_tool(folder, {"replay", name});
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, HasSubstr(name + ": "));
  }
}

TEST_F(Replay, CompareWritesNothingWhenAllIsWellAndGuardsItsInputs) {
  EXPECT_EQ(
      report({"compare", "--backends", "cpu,cpu", "--nsteps", "2", "--capture", "step"})["capture"],
      nullptr);
  EXPECT_FALSE(std::filesystem::exists(folder / "step"));
  const ToolRun done =
      run_tool(folder, {"compare", "--backends", "cpu,cpu", "--capture", "conf.gro"});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, HasSubstr("would replace an input"));
}

TEST_F(Replay, TheEnvironmentsSwitchesChangeNoBit) {
  const std::vector<std::string> md{"md", "--exact", "--nsteps", "4", "-o", "out.gro"};
  EXPECT_EQ(report(md, {{"NBTWIN_DEBUG", "1"}, {"NBTWIN_CHECK_EVERY", "3"}})["checksum"],
            report(md)["checksum"]);
  const ToolRun done = run_tool(folder, {"forces"}, {{"NBTWIN_CHECK_EVERY", "often"}});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, AllOf(HasSubstr("NBTWIN_CHECK_EVERY"), HasSubstr("often")));
}

}  // namespace
}  // namespace nbtwin::test
