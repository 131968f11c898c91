#include <limits>
#include <sstream>

#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

class Gro : public Sample {
 protected:
  gromacs::Frame read(const std::string& text) {
    folder.write("b.gro", text);
    return gromacs::read_gro(folder / "b.gro");
  }
  static std::string written(const gromacs::Frame& frame) {
    std::ostringstream out;
    gromacs::write_gro(out, frame);
    return out.str();
  }
};

TEST_F(Gro, ReadsFieldsThatTouchAndNumbersThatWrap) {
  const gromacs::Frame frame = read(
      "t\n2\n"
      "99999WATERHW1.A99999-100.1231200.456-300.789-10.1234-20.5678100.0001\n"
      "    0WATER  HW2    0    .500    -.25   +1.e0  0.0000  0.0000  0.0000\n"
      "1 2 3\n");
  EXPECT_THAT(frame.positions, ElementsAre(Vec3{-100.123, 1200.456, -300.789}, Vec3{.5, -.25, 1}));
  EXPECT_EQ(frame.velocities.at(0), (Vec3{-10.1234, -20.5678, 100.0001}));
  EXPECT_THAT(frame.labels[0].atom, ElementsAre('H', 'W', '1', '.', 'A'));
}

TEST_F(Gro, TakesTheWidthFromTheDecimalPoints) {
  const gromacs::Frame frame = read(
      "\n1\n    1SOL     OW    1   0.12345678  -1.00000001  22.50000000  0.123456789"
      "  1.000000000 -2.000000000\n1 2 3");
  EXPECT_THAT(frame.positions, ElementsAre(Vec3{0.12345678, -1.00000001, 22.5}));
  EXPECT_THAT(frame.velocities, ElementsAre(Vec3{0.123456789, 1, -2}));
}

TEST_F(Gro, AtomsWithoutVelocitiesAreAtRest) {
  EXPECT_THAT(load().frame.velocities, IsEmpty());
  gro = replaced(gro, "0.100   1.000   2.000", "0.100   1.000   2.000  1.0000  2.0000  3.0000");
  const gromacs::Input input = load();
  EXPECT_THAT(input.frame.velocities, ElementsAre(Vec3{}, Vec3{1, 2, 3}, Vec3{}, Vec3{}, Vec3{}));
  EXPECT_THAT(input.notes, ElementsAre(HasSubstr("4 of 5 atoms have no readable velocity")));
}

TEST_F(Gro, ReadsEveryFormOfBox) {
  const auto box = [&](const std::string& line) { return read("t\n0\n" + line).box; };
  EXPECT_EQ(box("\t4  5.5 6e0 nm\n"), Box::rectangular(4, 5.5, 6));
  EXPECT_EQ(box("0 0 0"), Box{});
  EXPECT_EQ(box("4 5 6 0 0 1 0 -2 0.5"), (Box{{{{4, 0, 0}, {1, 5, 0}, {-2, 0.5, 6}}}}));
  EXPECT_EQ(box("   4.000001000.000002000.00000"), Box::rectangular(4, 1000, 2000));
  EXPECT_EQ(box(" 400.00000 500.00000 600.00000   0.00000   0.00000-100.00000   0.00000   0.00000"
                "-200.00000"),
            (Box{{{{400, 0, 0}, {-100, 500, 0}, {0, -200, 600}}}}));
}

TEST_F(Gro, ReadsTheFirstOfSeveralFrames) {
  gro += replaced(gro, "4 5 6", "7 8 9");
  EXPECT_EQ(load().frame.box, Box::rectangular(4, 5, 6));
}

TEST_F(Gro, ASkewedBoxIsReducedAsGromppDoes) {
  gro = replaced(gro, "4 5 6", "4 4 4 0 0 3.5 0 -3 6");
  EXPECT_EQ(load().frame.box, (Box{{{{4, 0, 0}, {-0.5, 4, 0}, {1.5, 2, 4}}}}));
  gro = replaced(gro, "3.5 0 -3 6", "0 0 2.0004 2.0004");  // A dodecahedron, rounded.
  EXPECT_EQ(load().frame.box.vectors[2], (Vec3{2.0004, 2.0004, 4}));
}

TEST_F(Gro, NamesTheLineAndTheCause) {
  expect_refusals(
      gro, {
               {"\n5\n", "\n1000000000000\n", "a.gro:2: the atom count 1000000000000 is outside"},
               {"\n5\n", "\n99999999\n", "a.gro:8: the box comes after 5 atoms"},
               {"\n5\n", "\n4\n", "a.gro:7: expected a box of 3 or 9 numbers after the 4 atoms"},
               {"\n5\n", "\n-5\n", "a.gro:2: the atom count -5"},
               {"\n5\n", "\nfive\n", "a.gro:2: the atom count of a .gro file is 'five'"},
               {"   0.200", "     nan", "a.gro:5: x of atom 3, in columns 21 to 28, is 'nan'"},
               {"   0.200", "   0,200", "a.gro:5: x of atom 3"},
               {"   0.200", "    0.200", "a.gro:5: y of atom 3"},
               {"0.200   1.000   2.000", "0.200   1.000", "a.gro:5: z of atom 3"},
               {"   0.000   1.000", " 0.000 1.000", "a.gro:3: expected x, y and z"},
               {"4 5 6\n", "", "a.gro:7: the file ends before the box"},
               {"4 5 6", "4 5 6 0 0", "a.gro:8: expected a box"},
               {"4 5 6", "0 0 0", "a.gro:8: there is no box"},
               {"4 5 6", "4 -5 6", "a.gro:8: the first three box numbers"},
               {"4 5 6", "4 5 6 1 0 0 0 0 0", "a.gro:8: the 4th, 5th and 7th"},
               {gro, "", "a.gro: the file is empty"},
               {gro, gro.substr(0, 100), "a.gro:4: the file ends after 2 of 5 atoms"},
               {gro, frame_of(6), "a.gro:2: 6 atoms, but [ molecules ] of"},
           });
}

TEST_F(Gro, NamesThatDifferFromTheTopologyGetANote) {
  top = replaced(top, "4 B 1 RES X", "4 B 1 RES Y");
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("a.gro:6: atom 4 is 'X' here and 'Y' in the")));
}

TEST_F(Gro, WritesWhatItRead) {
  const std::string text =
      "Two atoms\n    2\n"
      "    1SOL     OW    1   0.701-100.400   0.126  0.1000 -0.2000 10.3000\n"
      "   17LONGRLONGA    2   0.667   0.3581000.042  0.0000  0.0000  0.0000\n"
      "   4.00000   5.00000   6.00000   0.00000   0.00000   1.00000   0.00000  -2.00000   "
      "0.50000\n";
  EXPECT_EQ(written(read(text)), text);
}

TEST_F(Gro, ALargeFrameSurvivesWritingAndReading) {
  gromacs::Frame frame{.title = "two\nlines", .box = Box::rectangular(1000, 2, 3)};
  for (int i = 0; i < 100'002; ++i) frame.positions.push_back({i / 1000.0, -1, 0});
  frame.labels.resize(frame.positions.size());
  const gromacs::Frame again = read(written(frame));
  EXPECT_EQ(again.positions, frame.positions);
  EXPECT_EQ(again.box, frame.box);
}

TEST_F(Gro, RefusesToWriteWhatCouldNotBeRead) {
  gromacs::Frame frame = load().frame;
  for (const double x : {-1000.0, 10000.0, std::numeric_limits<double>::quiet_NaN()}) {
    frame.positions[1][0] = x;
    EXPECT_THROW(written(frame), Error) << x;
  }
  frame = load().frame;
  frame.labels.pop_back();
  EXPECT_THROW(written(frame), Error);
}

}  // namespace
}  // namespace nbtwin::test
