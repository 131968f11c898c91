// `nbtwin md`, `bench` and `compare`, as a user runs them. The tool lies beside this program.
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "dynamics/fixture.hpp"

namespace nbtwin::dynamics {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr const char* argon_mdp = R"(dt = 0.005
nsteps = 200
nstcalcenergy = 10
rvdw = 0.9
rcoulomb = 0.9
gen-vel = yes
gen-temp = 120
)";

constexpr const char* argon_top = R"([ defaults ]
1 2
[ atomtypes ]
AR 39.948 0 A 0.34 0.996
[ moleculetype ]
PAIR 1
[ atoms ]
1 AR 1 AR AR 1
2 AR 1 AR AR 2
#ifdef BONDED
[ bonds ]
1 2 1 0.38 1000
#endif
#ifdef SITES
[ moleculetype ]
TRIO 1
[ atoms ]
1 AR 1 AR AR 1 0.1
2 AR 1 AR AR 2 -0.1 0
3 AR 1 AR AR 3
[ virtual_sites2 ]
2 1 3 1 0.5
#endif
[ system ]
argon
[ molecules ]
#ifdef SITES
TRIO 2
PAIR 105
#else
PAIR 108
#endif
)";

class Tool : public OnBackend {
 protected:
  Tool() {
    std::string pattern = fs::temp_directory_path() / "nbtwin-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    write("grompp.mdp", argon_mdp);
    write("topol.top", argon_top);
    gromacs::Frame frame{.title = "argon", .box = Box::rectangular(2.28, 2.28, 2.28)};
    for (int n = 0; n < 216; ++n) {
      const int i = n / 36, j = n / 6 % 6, k = n % 6;
      frame.positions.push_back({0.38 * i, 0.38 * j, 0.38 * k});
      frame.labels.push_back(
          {{' ', ' ', ' ', ' ', '1'}, {'A', 'R', ' ', ' ', ' '}, {' ', ' ', ' ', 'A', 'R'}});
    }
    std::ofstream gro(path("conf.gro"));
    gromacs::write_gro(gro, frame);
  }
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] fs::path path(const std::string& file) const { return folder_ / file; }
  void write(const std::string& file, const std::string& text) {
    std::ofstream(path(file)) << text;
  }
  [[nodiscard]] std::string read(const std::string& file) const {
    std::ostringstream text;
    text << std::ifstream(path(file)).rdbuf();
    return text.str();
  }

  /// Returns the exit status, and leaves the output in the files "out" and "err".
  int run(const std::string& arguments, const std::string& against = "cpu") {
    const fs::path tool = fs::read_symlink("/proc/self/exe").replace_filename("nbtwin");
    const std::string command =
        "cd " + quoted(folder_) + " && " + quoted(tool) + ' ' + arguments +
        (arguments.starts_with("compare") ? " --backends " + against + ',' : " --backend ") +
        std::string(name(GetParam())) + " >out 2>err";
    // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): one thread, our own words
    const int status = std::system(command.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  [[nodiscard]] nlohmann::json report() const { return nlohmann::json::parse(read("out")); }

 private:
  static std::string quoted(const fs::path& file) {
    std::string word = "'";
    for (const char c : file.string()) word += c == '\'' ? "'\\''" : std::string(1, c);
    return word + "'";
  }

  fs::path folder_;
};
NBTWIN_ON_BOTH_BACKENDS(Tool);

TEST_P(Tool, AReplicaRunsAsTheSystemAloneDoesWithItsSeeds) {
  const std::string mdp =
      std::string(argon_mdp) + "tcoupl = v-rescale\ntc-grps = System\ntau-t = 0.1\nref-t = 120\n";
  write("grompp.mdp", mdp + "gen-seed = 5\n");
  ASSERT_EQ(run("md --exact --json --replicas 3 -o last.g96"), 0) << read("err");
  const nlohmann::json batch = report();
  EXPECT_EQ(batch["atoms"], 3 * 216);
  EXPECT_NE(read("last_0.g96"), read("last_2.g96"));
  write("grompp.mdp", mdp + "gen-seed = 7\n");
  ASSERT_EQ(run("md --exact --json -o alone.g96"), 0) << read("err");
  EXPECT_EQ(read("last_2.g96"), read("alone.g96"));
  EXPECT_EQ(batch["by_replica"][2]["potential"], report()["potential"]);
  EXPECT_EQ(run("md --replicas 2 -o nowhere/last.gro"), 2);
  EXPECT_EQ(run("md --replicas 9000000"), 2);
  EXPECT_THAT(read("err"), HasSubstr("too many"));
}

TEST_P(Tool, OneOptionRunsEveryLambdaState) {
  EXPECT_EQ(run("md --all-lambdas"), 2);
  EXPECT_THAT(read("err"), HasSubstr("free-energy"));
  std::string top = argon_top;
  const auto replace = [&](const std::string& from, const std::string& to) {
    top.replace(top.rfind(from), from.size(), to);
  };
  replace("[ system ]", "[ moleculetype ]\nONE 1\n[ atoms ]\n1 AR 1 AR AR 1\n[ system ]");
  replace("PAIR 108", "ONE 2\nPAIR 107");
  write("topol.top", top);
  const std::string mdp =
      std::string(argon_mdp) +
      "free-energy = yes\ncouple-moltype = ONE\ncouple-lambda0 = vdw\ncouple-lambda1 = none\n"
      "sc-alpha = 0.5\nfep-lambdas = 0 0.4 1\nnstdhdl = 40\n";
  write("grompp.mdp", mdp + "init-lambda-state = 0\n");
  ASSERT_EQ(run("md --exact --json --all-lambdas"), 0) << read("err");
  const nlohmann::json second = report()["by_replica"][1];
  const std::string table = read(second["dhdl"]);
  EXPECT_THAT(table, HasSubstr("state 1: fep-lambda = 0.4000"));
  EXPECT_THAT(table, HasSubstr("to 1.0000"));
  EXPECT_THAT(table, testing::ContainsRegex("\n0.8 [^ ]+ [^ ]+ -?0 [^ ]+\n$"));
  write("grompp.mdp", mdp + "init-lambda-state = 1\ngen-seed = 1\n");
  ASSERT_EQ(run("md --exact --json"), 0) << read("err");
  EXPECT_EQ(second["free_energy"], report()["free_energy"]);
}

TEST_P(Tool, CompareTakesABatchStageByStage) {
  for (const std::string mode : {"", "--exact"}) {
    ASSERT_EQ(run("compare --json --nsteps 30 --replicas 3 " + mode), 0)
        << read("out") << read("err");
    EXPECT_EQ(report()["stages"]["pairs"]["runs"], 90);
  }
  EXPECT_EQ(run("compare --nsteps 3 --replicas 2", "reference"), 0) << read("out") << read("err");
}

TEST_P(Tool, MdReportsItsRunAndWritesTheLastFrame) {
  ASSERT_EQ(run("md --json"), 0) << read("err");
  const nlohmann::json json = report();
  EXPECT_EQ(json.at("backend"), name(GetParam()));
  EXPECT_EQ(json.at("steps"), 200);
  EXPECT_EQ(json.at("samples"), 21);
  EXPECT_NEAR(json.at("us_per_step").get<double>() * json.at("ns_per_day").get<double>(), 432e3, 1);
  EXPECT_NEAR(json.at("temperature"), 120, 40);
  EXPECT_LT(json.at("potential"), 0);
  EXPECT_GT(json.at("potential_error"), 0);
  EXPECT_NEAR(json.at("energy_drift"), 0, 0.005);
  EXPECT_THAT(read("err"), HasSubstr("step 200 of 200"));

  const gromacs::Frame first = gromacs::read_gro(path("conf.gro"));
  const gromacs::Frame last = gromacs::read_gro(path("confout.gro"));
  EXPECT_EQ(last.labels, first.labels);
  EXPECT_NE(last.positions, first.positions);
  EXPECT_EQ(last.velocities.size(), 216);
}

TEST_P(Tool, MdLosesNoFile) {
  const std::string start = read("conf.gro");
  EXPECT_EQ(run("md -o conf.gro"), 2);
  EXPECT_EQ(read("conf.gro"), start);

  write("confout.gro", start);
  ASSERT_EQ(run("md -c confout.gro --nsteps 1"), 0) << read("err");
  EXPECT_EQ(read("#confout.gro.1#"), start);

  write("last.gro", "precious");
  write("grompp.mdp", "dt = 1\nnsteps = 100\ngen-vel = yes\n");
  EXPECT_EQ(run("md -o last.gro"), 2);
  EXPECT_THAT(read("err"), HasSubstr("broke down"));
  EXPECT_EQ(read("last.gro"), "precious");
}

TEST_P(Tool, ANegativeNstcommCountsAsInGrompp) {
  const auto checksum = [&](const std::string& nstcomm) {
    write("grompp.mdp", std::string(argon_mdp) + "nstcomm = " + nstcomm);
    EXPECT_EQ(run("md --exact --json --nsteps 20"), 0) << read("err");
    return report().at("checksum");
  };
  EXPECT_EQ(checksum("-5"), checksum("5"));
  EXPECT_NE(checksum("-5"), checksum("0"));
}

TEST_P(Tool, MdRemovesTheMotionOfAGroupOnlyIfThatIsTheWholeSystem) {
  write("grompp.mdp", std::string(argon_mdp) + "comm-grps = AR");
  EXPECT_EQ(run("md --nsteps 1"), 0) << read("err");
  write("index.ndx", "[ AR ]\n1 2 3\n");
  EXPECT_EQ(run("md --nsteps 1 -n index.ndx"), 2);
  EXPECT_THAT(read("err"), HasSubstr("comm-grps divides the atoms into AR, rest"));
  EXPECT_EQ(run("forces -n index.ndx"), 0) << read("err");
}

TEST_P(Tool, MdRefusesBondsAndBenchTakesThem) {
  write("grompp.mdp", std::string(argon_mdp) + "define = -DBONDED\n");
  EXPECT_EQ(run("md"), 2);
  EXPECT_THAT(read("err"), HasSubstr("[ bonds ]"));
  EXPECT_FALSE(fs::exists(path("confout.gro")));

  ASSERT_EQ(run("bench --json --nsteps 800"), 0) << read("err");
  const nlohmann::json json = report();
  EXPECT_EQ(json.at("motion"), "tethers");
  EXPECT_GT(json.at("step_us"), 0);
  EXPECT_GT(json.at("stages_us").at("pairs"), 0);
  EXPECT_GT(json.at("timed").at("prunes"), 0);
  EXPECT_EQ(json.at("device_bytes") > 0, GetParam() == BackendKind::cuda);
}

TEST_P(Tool, MdWritesSitesWhereTheirAtomsPutThem) {
  write("grompp.mdp", std::string(argon_mdp) + "define = -DSITES\n");
  ASSERT_EQ(run("md --json --nsteps 30"), 0) << read("err");
  EXPECT_THAT(read("err"), testing::Not(HasSubstr("count as particles")));
  const gromacs::Frame last = gromacs::read_gro(path("confout.gro"));
  for (int axis = 0; axis < 3; ++axis) {
    const double middle = (last.positions[0][axis] + last.positions[2][axis]) / 2;
    EXPECT_NEAR(last.positions[1][axis], middle, 0.0011);
    EXPECT_EQ(last.velocities[1][axis], 0);
  }
}

TEST_P(Tool, MdReportsTheMeanDerivativeByLambdaAndRefusesAMovingLambda) {
  const std::string mdp = std::string(argon_mdp) +
                          "define = -DSITES\nfree-energy = yes\ninit-lambda = 0.5\n"
                          "couple-moltype = TRIO\ncouple-lambda1 = none\ncouple-intramol = yes\n";
  write("grompp.mdp", mdp);
  ASSERT_EQ(run("forces --json --spread-sites"), 0) << read("err");
  const nlohmann::json expected = report().at("free_energy").at("dv_dlambda");
  ASSERT_EQ(run("md --json --nsteps 1"), 0) << read("err");
  for (const char* part : {"coulomb", "lj"}) {
    EXPECT_GT(std::abs(expected.at(part).get<double>()), 1);
    EXPECT_NEAR(report().at("free_energy").at("dv_dlambda").at(part), expected.at(part), 1e-3);
  }
  EXPECT_EQ(run("compare --atom-values"), 2);
  EXPECT_THAT(read("err"), HasSubstr("perturbed"));

  write("grompp.mdp", mdp + "delta-lambda = 0.001\n");
  EXPECT_EQ(run("md"), 2);
  EXPECT_THAT(read("err"), HasSubstr("delta-lambda"));
}

TEST_P(Tool, BenchAndCompareTakeEveryFeature) {
  for (const char* options : {"vdwtype = PME\n", "pbc = no\n", "pbc = no\nintegrator = sd\n",
                              "coulombtype = PME\newald-geometry = 3dc\nenergygrps = System\n"}) {
    SCOPED_TRACE(options);
    write("grompp.mdp", std::string(argon_mdp) + "define = -DSITES\n" + options);
    EXPECT_EQ(run("bench --nsteps 5"), 0) << read("err");
    for (const char* against : {"cpu", "reference"}) {
      EXPECT_EQ(run("compare --nsteps 4 --atom-values", against), 0) << read("out") << read("err");
    }
  }
}

TEST_P(Tool, BenchUsesMdUnlessItBreaksDown) {
  ASSERT_EQ(run("bench --json --nsteps 20"), 0) << read("err");
  EXPECT_EQ(report().at("motion"), "md");

  write("grompp.mdp", "dt = 1\ngen-vel = yes\n");
  ASSERT_EQ(run("bench --json --nsteps 100"), 0) << read("err");
  EXPECT_EQ(report().at("motion"), "tethers");
  EXPECT_EQ(run("bench --motion md --nsteps 100"), 2);
}

}  // namespace
}  // namespace nbtwin::dynamics
