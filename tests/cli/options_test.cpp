// The options that change how the engine computes.
#include <gmock/gmock.h>

#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/tool.hpp"
#include "nbtwin/engine.hpp"

namespace nbtwin::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

/// examples/water, under the default file names.
class EngineOptions : public ::testing::Test {
 protected:
  EngineOptions() { std::filesystem::copy(NBTWIN_EXAMPLES "/water", folder.path()); }

  [[nodiscard]] ToolRun run(const std::string& line) const {
    std::istringstream words(line);
    return run_tool(folder, {std::istream_iterator<std::string>(words), {}});
  }
  [[nodiscard]] json report(const std::string& line) const {
    const ToolRun done = run(line + " --json");
    EXPECT_EQ(done.status, 0) << line << '\n' << done.err;
    return json::parse(done.out);
  }
  /// The RMS difference between two files of forces, over the RMS force of the second.
  [[nodiscard]] double difference(const std::string& first, const std::string& second) const {
    std::istringstream actual(folder.read(first));
    std::istringstream expected(folder.read(second));
    double errors = 0;
    double sizes = 0;
    for (double a = 0, e = 0; actual >> a && expected >> e;) {
      errors += (a - e) * (a - e);
      sizes += e * e;
    }
    return std::sqrt(errors / sizes);
  }

  Scratch folder;
};

TEST_F(EngineOptions, ExactGivesOneFileAtEveryLevelAndThreadCount) {
  EXPECT_EQ(report("forces -o fast.txt")["exact"], false);
  const json first = report("forces --exact --simd sse2 --threads 1 -o first.txt");
  EXPECT_EQ(first["exact"], true);
  EXPECT_LT(difference("first.txt", "fast.txt"), 1e-5);
  for (const Simd simd : available_simd()) {
    const json other =
        report("forces --exact --threads 3 -o other.txt --simd " + std::string(name(simd)));
    EXPECT_TRUE(folder.read("other.txt") == folder.read("first.txt")) << name(simd);
    EXPECT_EQ(other["energies"], first["energies"]);
    EXPECT_EQ(other["virial"], first["virial"]);
  }
}

TEST_F(EngineOptions, ExactGivesOneTrajectory) {
  const json first = report("md --exact --nsteps 30 --simd sse2 --threads 1 -o first.gro");
  const json second = report("md --exact --nsteps 30 --threads 2 -o second.gro");
  EXPECT_TRUE(folder.read("first.gro") == folder.read("second.gro"));
  EXPECT_EQ(first["potential"], second["potential"]);
}

TEST_F(EngineOptions, TheChecksumTellsRunsApart) {
  for (const std::string command : {"forces", "md --nsteps 5 -o final.gro"}) {
    const json exact = report(command + " --exact --threads 1")["checksum"];
    EXPECT_EQ(report(command + " --exact --simd sse2 --threads 3")["checksum"], exact);
    EXPECT_NE(report(command + " --threads 1")["checksum"], exact);
  }
}

TEST_F(EngineOptions, CompareReportsEveryStage) {
  const json found = report("compare --backends cpu,cpu:sse2 --exact --nsteps 3");
  EXPECT_EQ(found["divergence"], nullptr);
  EXPECT_EQ(found["stages"].size(), 12);
  EXPECT_EQ(found["stages"]["pairs"], json({{"runs", 3}, {"error", 0}}));
  EXPECT_EQ(run("compare").status, 3);
  EXPECT_EQ(run_tool(folder, {"compare"}, {{"NBTWIN_EMULATE_GPU", "1"}}).status, 3);
  for (const std::string bad : {"cpu", "cpu,gpu", "reference,reference"}) {
    EXPECT_EQ(run("compare --backends " + bad).status, 2) << bad;
  }
}

// One side tunes, and the other is made from its choice.
TEST_F(EngineOptions, CompareAgreesOnTunedSettings) {
  for (const std::string replicas : {"1", "2"}) {
    const json found =
        report("compare --backends cpu,cpu:sse2 --exact --tune --nsteps 2 --replicas " + replicas);
    EXPECT_EQ(found["settings"]["coulomb"]["pme"]["splitting"], "prolate");
    EXPECT_EQ(found["divergence"], nullptr);
  }
}

TEST_F(EngineOptions, TuneKeepsWithinTheForceError) {
  (void)report("forces --pme 1.3,1e-7,6,64,64,64 -o converged.txt");
  (void)report("forces -o given.txt");
  (void)report("forces --tune -o tuned.txt");
  EXPECT_LE(difference("tuned.txt", "converged.txt"), difference("given.txt", "converged.txt"));
  for (const std::string target : {"3e-3", "5e-5"}) {
    const json tuned = report("forces --tune -o tuned.txt --force-error " + target);
    EXPECT_LE(difference("tuned.txt", "converged.txt"), std::stod(target));
    EXPECT_THAT(tuned["repeat_with"].get<std::string>(),
                Not(StartsWith("--pme 1,1e-05,4,28,28,28")));
    EXPECT_EQ(tuned["settings"]["lj"]["cutoff"], 1);
  }
}

TEST_F(EngineOptions, RepeatWithRepeatsATunedRun) {
  const json tuned = report("forces --exact --tune --force-error 2e-3 -o tuned.txt");
  const std::string repeat = tuned["repeat_with"];
  const json again = report("forces --exact -o again.txt " + repeat);
  EXPECT_TRUE(folder.read("again.txt") == folder.read("tuned.txt"));
  for (const char* key : {"settings", "pme_grid", "energies", "virial", "repeat_with"}) {
    EXPECT_EQ(again[key], tuned[key]) << key;
  }
  EXPECT_THAT(run("forces " + repeat).out, HasSubstr(repeat));
}

TEST_F(EngineOptions, PmeAndBuffersReplaceTheMdpsAndTheEnginesChoice) {
  const std::string options = "--pme 1.1,0.0001,5,24,25,27 --buffers 0.05,0.15";
  for (const std::string command : {"forces ", "md --nsteps 2 ", "bench --nsteps 2 "}) {
    const json given = report(command + options);
    EXPECT_EQ(given["repeat_with"], options);
    EXPECT_EQ(given["pme_grid"], json({24, 25, 27}));
    EXPECT_EQ(given["settings"]["coulomb"]["cutoff"], 1.1);
    EXPECT_EQ(given["settings"]["coulomb"]["pme"], json({{"tolerance", 1e-4}, {"order", 5}}));
  }
}

TEST_F(EngineOptions, WithoutPmeOnlyTheBuffersAreRepeated) {
  folder.write("grompp.mdp", "coulombtype = reaction-field\n");
  const std::string repeat = report("forces --tune")["repeat_with"];
  EXPECT_THAT(repeat, StartsWith("--buffers "));
  EXPECT_EQ(report("forces " + repeat)["repeat_with"], repeat);
  const ToolRun refused = run("forces --pme 1,1e-5,4,28,28,28");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("coulombtype is not PME"));
}

TEST_F(EngineOptions, BadValuesAreNamed) {
  const std::map<std::string, std::string> causes{
      {"--force-error 1e-3", "--tune"},
      {"--tune --force-error 0", "--force-error"},
      {"--tune --force-error nan", "force"},
      {"--tune --force-error 1e-9", "force error"},
      {"--pme 1,1e-5,4", "--pme"},
      {"--pme 1,1e-5,4.5,28,28,28", "4.5 is not a whole number"},
      {"--pme 1,1e-5,4,28,-28,28", "-28 is not a whole number"},
      {"--pme 1,1e-5,7,28,28,28", "order"},
      {"--pme 1,2,4,28,28,28", "tolerance"},
      {"--pme 0,1e-5,4,28,28,28", "cut"},
      {"--exact --pme 1,1e-5,4,28,34,28", "28 x 34 x 28"},
      {"--buffers 0.1", "--buffers"},
      {"--buffers 0.1,x", "--buffers"},
      {"--buffers 0.1,-0.2", "buffer"},
      {"--buffers 0.2,0.1", "buffer"}};
  for (const auto& [options, cause] : causes) {
    const ToolRun refused = run("forces -o f.txt " + options);
    EXPECT_EQ(refused.status, 2) << options;
    EXPECT_THAT(refused.err, HasSubstr(cause)) << options;
    EXPECT_FALSE(std::filesystem::exists(folder / "f.txt")) << options;
  }
}

// The energy of one charge in a cubic box goes as 1 / L, so its virial is -E / 6 along each axis.
TEST_F(EngineOptions, TheVirialIsTheDerivativeOfTheEnergyUnlessGromacssIsAskedFor) {
  folder.write("grompp.mdp", "coulombtype = PME\ncoulomb-modifier = none\n");
  folder.write("conf.gro", "Ion\n1\n    1ION      P    1   1.000   1.000   1.000\n3 3 3\n");
  folder.write("topol.top",
               "[ defaults ]\n1 1\n[ atomtypes ]\nI 20 0 A 0 0\n[ moleculetype ]\nIon 0\n"
               "[ atoms ]\n1 I 1 ION P 1 1\n[ system ]\nIon\n[ molecules ]\nIon 1\n");
  const json plain = report("forces --backend reference");
  const double energy = plain["energies"]["total"];
  EXPECT_NEAR(plain["virial"][0][0], -energy / 6, 1e-6);
  EXPECT_EQ(report("forces --backend reference --true-virial")["checksum"], plain["checksum"]);

  const json theirs = report("forces --backend reference --gromacs-virial");
  EXPECT_EQ(theirs["energies"]["total"], energy);
  EXPECT_LT(theirs["virial"][0][0], -energy / 6 - 0.1);
  EXPECT_EQ(theirs["settings"]["coulomb"]["pme"]["gromacs_virial"], true);
  EXPECT_THAT(run("forces --gromacs-virial").out, HasSubstr("GROMACS's virial"));

  folder.write("grompp.mdp", "coulombtype = Reaction-Field\n");
  EXPECT_EQ(report("forces --exact --gromacs-virial")["checksum"],
            report("forces --exact")["checksum"]);
}

TEST_F(EngineOptions, AGridEdgeOfZeroIsGromppsForTheMdpsSpacing) {
  folder.write("grompp.mdp", "coulombtype = PME\nfourierspacing = 0.2\n");
  EXPECT_EQ(report("forces")["pme_grid"], json({16, 16, 16}));
  EXPECT_EQ(report("forces --pme 1,1e-5,4,0,20,0")["pme_grid"], json({16, 20, 16}));
}

}  // namespace
}  // namespace nbtwin::test
