// The decoder of .xtc files, on examples/water as `gmx trjconv` packed it, and on damaged copies.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "gromacs/trajectory/reader.hpp"
#include "io/scratch.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using Positions = std::vector<Vec3>;

class Xtc : public ::testing::Test {
 protected:
  Xtc() {
    std::filesystem::copy(NBTWIN_TEST_FILES "/../io/tpr/water.xtc", folder.path());
    clean = folder.read("water.xtc");
  }

  [[nodiscard]] std::vector<Positions> frames(const std::string& bytes,
                                              std::size_t atoms = 3000) const {
    folder.write("a.xtc", bytes);
    trajectory::Reader reader(folder / "a.xtc", atoms, true, 100);
    std::vector<Positions> all;
    while (std::ssize(all) < reader.frame_count()) all.push_back(reader.next().positions);
    return all;
  }
  [[nodiscard]] std::string error(const std::string& bytes, std::size_t atoms = 3000) const {
    try {
      static_cast<void>(frames(bytes, atoms));
    } catch (const Error& error) {
      return error.what();
    }
    return "(accepted)";
  }
  /// Big-endian, as the file has them.
  static std::string words(const std::vector<std::uint32_t>& values) {
    std::string bytes;
    for (const std::uint32_t value : values) {
      for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(value >> shift);
    }
    return bytes;
  }
  /// Up to the positions, with the water's box.
  [[nodiscard]] std::string header(std::uint32_t atoms) const {
    return words({1995, atoms}) + clean.substr(8, 44) + words({atoms});
  }

  Scratch folder;
  std::string clean;
};

TEST_F(Xtc, GivesThePositionsThatWerePacked) {
  const Positions expected = gromacs::read_gro(NBTWIN_EXAMPLES "/water/conf.gro").positions;
  const std::vector<Positions> all = frames(clean);
  ASSERT_EQ(all.size(), 2U);
  for (const Positions& positions : all) {
    for (std::size_t atom = 0; atom < expected.size(); ++atom) {
      // Three roundings to a float below 4 nm.
      ASSERT_THAT(positions[atom],
                  ::testing::Pointwise(::testing::DoubleNear(7.2e-7), expected[atom]))
          << atom;
    }
  }
}

TEST_F(Xtc, AFewAtomsArePlainFloats) {
  const std::string frame = header(1) + words({0x3F800000, 0x40000000, 0xBF000000});
  EXPECT_EQ(frames(frame + frame, 1), std::vector(2, Positions{{1, 2, -0.5}}));
}

TEST_F(Xtc, ADamagedSectorIsRefused) {
  constexpr std::size_t sector = 512;
  std::mt19937 random(1);
  for (std::size_t start = 0; start + sector <= clean.size(); start += sector) {
    std::string noise(sector, ' ');
    for (char& byte : noise) byte = static_cast<char>(random());
    const std::string elsewhere =
        clean.substr((start + 5 * sector) % (clean.size() - sector), sector);
    for (const std::string& filling :
         {noise, elsewhere, std::string(sector, '\0'), std::string(sector, '\xFF')}) {
      EXPECT_THAT(error(std::string(clean).replace(start, sector, filling)),
                  StartsWith(folder / "a.xtc: "))
          << start;
    }
  }
  EXPECT_THAT(error(std::string(clean).replace(clean.size() - 2000, sector, sector, '\0')),
              ::testing::AllOf(HasSubstr("damaged in frame 2"), HasSubstr("--frames 1 takes")));
}

// Lone atoms all take the same number of bits, so a blank leaves the rest of the stream in step.
TEST_F(Xtc, ABlankAmongLoneAtomsIsRefused) {
  // Ten atoms along x, from 0 to 99: seven bits for each place, and a 0 for "as before".
  const auto frame = [&](const std::vector<int>& places, std::uint32_t offset_bits = 9) {
    std::string bytes = header(10) + words({0x3F800000, 0, 0, 0, 99, 0, 0, offset_bits, 10});
    for (const int place : places) bytes += static_cast<char>(2 * place);
    return bytes + std::string(2, '\0');
  };
  EXPECT_EQ(frames(frame({0, 10, 20, 30, 40, 50, 60, 70, 80, 99}), 10).at(0).at(4),
            (Vec3{40, 0, 0}));
  // GROMACS states this width for atoms that are all far apart.
  EXPECT_EQ(error(frame({0, 10, 20, 30, 40, 50, 60, 70, 80, 99}, 73), 10), "(accepted)");
  EXPECT_THAT(error(frame({0, 10, 20, 0, 0, 0, 60, 70, 80, 99}), 10), HasSubstr("is blank"));
  EXPECT_THAT(error(frame({0, 10, 20, 30, 40, 50, 60, 70, 80, 90}), 10), HasSubstr("do not reach"));
  EXPECT_THAT(error(frame({0, 10, 20, 30, 40, 50, 60, 70, 120, 99}), 10),
              HasSubstr("out of its range"));
}

TEST_F(Xtc, AnyChangedByteGivesAnErrorOrFinitePositions) {
  std::mt19937 random(2);
  for (int round = 0; round < 400; ++round) {
    std::string bytes = clean;
    const std::size_t at = random() % (round % 2 == 0 ? 100 : bytes.size());
    bytes[at] = static_cast<char>(random());
    if (const std::string message = error(bytes); message != "(accepted)") {
      EXPECT_THAT(message, StartsWith(folder / "a.xtc: ")) << at;
      continue;
    }
    const std::vector<Positions> all = frames(bytes);
    for (const Vec3& x : all.at(0)) ASSERT_TRUE(std::isfinite(x[0] + x[1] + x[2])) << at;
  }
}

}  // namespace
}  // namespace nbtwin::test
