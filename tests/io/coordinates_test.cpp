#include "gromacs/coordinates.hpp"

#include <cmath>
#include <sstream>
#include <tuple>

#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

/// The sample, with its five atoms in a file of another format.
class Coordinates : public Sample {
 protected:
  std::string pdb =
      "TITLE     A chain\n"
      "CRYST1   40.000   50.000   60.000  90.00  90.00  90.00 P 1           1\n"
      "MODEL        1\n"
      "ATOM      1  X   RES A   1       0.000  10.000  20.000  1.00  0.00\n"
      "ANISOU    1  X   RES A   1     2406   1892   1614    198    519   -328\n"
      "HETATM    2  X   RES A   1       1.000  10.000  20.000\n"
      "TER\n"
      "ATOM 100000  X   RES AA000    -200.0001000.000-999.999  1.00  0.00           C\n"
      "ATOM  *****  X   RES A   1       3.000  10.000  20.000\n"
      "ATOM      5  X   RES A   1       4.000  10.000  20.000\n"
      "ENDMDL\n"
      "ATOM      1  X   RES A   1       9.000   9.000   9.000\n";
  std::string g96 =
      "TITLE\nA chain\nEND\n# Comment\nTIMESTEP\n 0 0.0\nEND\nPOSITIONRED\n"
      "    0.000000000    1.000000000    2.000000000\n# 10\n0.1 1 2\n"
      "-1000.00000000010000.000000000-2000.000000000\n0.3\t1\t2\n0.4 1 2\nEND\n"
      "BOX\n 4 5 6\nEND\nPOSITIONRED\n9 9 9\nEND\nBOX\n 9 9 9\nEND\n";

  [[nodiscard]] gromacs::Input load_as(const std::string& name, const std::string& text) const {
    folder.write("a.mdp", mdp);
    folder.write("a.top", top);
    folder.write(name, text);
    return gromacs::load({folder / "a.mdp", folder / name, folder / "a.top"});
  }
  void expect_refused(const std::string& name, const std::string& clean,
                      const std::vector<Refusal>& refusals) const {
    for (const auto& [from, to, message] : refusals) {
      try {
        static_cast<void>(load_as(name, replaced(clean, from, to)));
        ADD_FAILURE() << "accepted: " << to;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr(message));
      }
    }
  }
};

TEST_F(Coordinates, WhatEditconfWroteIsWhatItRead) {
  const std::filesystem::path files = NBTWIN_GROMACS_FILES;
  const auto frame_of = [&](const char* name) {
    return gromacs::load_tpr(files / "mutate-2026-single.tpr", files / name).frame;
  };
  const gromacs::Frame expected = frame_of("conf.gro");
  for (const char* name : {"conf.pdb", "conf.g96"}) {
    SCOPED_TRACE(name);
    const gromacs::Frame frame = frame_of(name);
    EXPECT_EQ(frame.title, expected.title);
    EXPECT_EQ(frame.labels, expected.labels);
    for (std::size_t k = 0; k < expected.positions.size(); ++k) {
      EXPECT_THAT(frame.positions.at(k), Pointwise(DoubleNear(2e-7), expected.positions[k]));
    }
    // CRYST1 has angles to a hundredth of a degree.
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_THAT(frame.box.vectors[k], Pointwise(DoubleNear(3e-4), expected.box.vectors[k]));
    }
  }
  EXPECT_THAT(frame_of("conf.g96").velocities.at(31),
              Pointwise(DoubleNear(1e-7), expected.velocities[31]));
}

TEST_F(Coordinates, APdbGivesItsFirstModelByColumn) {
  for (const std::string& text :
       {pdb, replaced(pdb, "ENDMDL", "END"), replaced(pdb, "\n", "\r\n")}) {
    const gromacs::Input input = load_as("a.PDB", text);
    EXPECT_EQ(input.frame.positions.at(1), (Vec3{0.1, 1, 2}));
    EXPECT_THAT(input.frame.positions.at(2),
                Pointwise(DoubleNear(1e-12), Vec3{-20, 100, -99.9999}));
    EXPECT_EQ(input.frame.box, Box::rectangular(4, 5, 6));
    EXPECT_THAT(input.notes, IsEmpty());
  }
}

TEST_F(Coordinates, APdbOfJoinedFilesIsReadToTheTopologysLastAtom) {
  const gromacs::Frame whole = load_as("a.pdb", pdb).frame;
  const std::string cell = "CRYST1   40.000   50.000   60.000  90.00  90.00  90.00\n";
  for (const std::string& joint :
       {std::string("END\n"), "END\n" + cell,
        "ENDMDL\nTITLE     More\n" + cell + "MODEL        1\n",
        std::string("END\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00\n")}) {
    const gromacs::Input input = load_as("a.pdb", replaced(pdb, "TER\n", joint));
    EXPECT_EQ(input.frame.positions, whole.positions) << joint;
    EXPECT_EQ(input.frame.box, whole.box) << joint;
    EXPECT_THAT(input.notes, IsEmpty()) << joint;
  }
  const gromacs::Input two_cells =
      load_as("a.pdb", replaced(pdb, "TER\n", "END\n" + replaced(cell, "40.", "45.")));
  EXPECT_EQ(two_cells.frame.box, Box::rectangular(4.5, 5, 6));
  EXPECT_THAT(two_cells.notes, ElementsAre(HasSubstr("a.pdb:8: as in grompp, this cell replaces")));
  expect_refused("a.pdb", pdb, {{"TER\n", "ENDMDL\nMODEL        2\n", "a.pdb: 2 atoms, but"}});
}

TEST_F(Coordinates, AFrameIsWrittenAsEditconfWritesIt) {
  const std::filesystem::path files = NBTWIN_GROMACS_FILES;
  const auto read = [](const std::filesystem::path& path) {
    gromacs::Notes notes;
    return gromacs::read_coordinates(path, 32, notes).frame;
  };
  for (const char* name : {"conf.pdb", "conf.g96"}) {
    SCOPED_TRACE(name);
    gromacs::Frame theirs = read(files / name);
    std::ostringstream out;
    gromacs::write_coordinates(out, name, theirs);
    folder.write(name, out.str());
    const gromacs::Frame ours = read(folder / name);
    EXPECT_EQ(
        std::tie(ours.title, ours.labels, ours.positions, ours.velocities, ours.box),
        std::tie(theirs.title, theirs.labels, theirs.positions, theirs.velocities, theirs.box));

    std::ifstream in(files / name);
    for (std::string line; std::getline(in, line);) {
      if (line.starts_with("REMARK") || line.starts_with("MODEL") || line == "TER" ||
          line == "ENDMDL")
        continue;
      EXPECT_THAT(out.str(), HasSubstr(line.substr(0, 66)));
    }
    theirs.positions[3][1] = 1e7;
    EXPECT_THAT([&] { gromacs::write_coordinates(out, name, theirs); },
                ::testing::ThrowsMessage<Error>(HasSubstr("atom 4 does not fit")));
  }
}

TEST_F(Coordinates, Cryst1GivesTheVectorsOfGromacs) {
  mdp = "";
  const auto box = [&](const std::string& cell) {
    const char* clean = "   40.000   50.000   60.000  90.00  90.00  90.00";
    return load_as("a.pdb", replaced(pdb, clean, cell)).frame.box;
  };
  const Box dodecahedron = box(" 40 40 40 60 60 90");
  EXPECT_EQ(dodecahedron.vectors[1], (Vec3{0, 4, 0}));
  EXPECT_THAT(dodecahedron.vectors[2], Pointwise(DoubleNear(1e-14), Vec3{2, 2, std::sqrt(8.0)}));
  EXPECT_THAT(box(" 40 40 50 90 90 120").vectors[1],
              Pointwise(DoubleNear(1e-14), Vec3{-2, std::sqrt(12.0), 0}));
  EXPECT_EQ(box("10000.00020000.00030000.000  90.00  90.00  90.00"),
            Box::rectangular(1000, 2000, 3000));
}

TEST_F(Coordinates, AG96GivesItsFirstFrame) {
  const gromacs::Input input = load_as("a.g96", g96);
  EXPECT_THAT(input.frame.positions,
              ElementsAre(Vec3{0, 1, 2}, Vec3{0.1, 1, 2}, Vec3{-1000, 10000, -2000},
                          Vec3{0.3, 1, 2}, Vec3{0.4, 1, 2}));
  EXPECT_EQ(input.frame.box, Box::rectangular(4, 5, 6));
  EXPECT_THAT(input.notes, IsEmpty());
}

TEST_F(Coordinates, NamesTheLineAndTheCause) {
  expect_refused(
      "a.pdb", pdb,
      {{"   3.000  10", "   3,000  10", "a.pdb:9: x of atom 4, in columns 31 to 38"},
       {"4.000  10.000  20.000", "4.000  10.000", "a.pdb:10: z of atom 5"},
       {"CRYST1", "REMARK", "a.pdb: there is no box"},
       {"40.000   50.000   60.000", " 1.000    1.000    1.000", "a.pdb:2: there is no box"},
       {"  90.00  90.00  90.00", "  10.00  10.00  90.00", "a.pdb:2: the lengths and angles"},
       {"  90.00  90.00  90.00", "", "a.pdb:2: expected three lengths"},
       {"ENDMDL\n", "", "a.pdb: 6 atoms, but"},
       {pdb, gro, "a.pdb: there is no ATOM"}});
  expect_refused("a.g96", g96,
                 {{"0.4 1 2", "0.4 1", "a.g96:14: x of atom 5"},
                  {" 4 5 6", " 4 5", "a.g96:17: expected one line of 3 or 9 numbers"},
                  {"BOX\n 4", "GENBOX\n 4", "a.g96: there is no box"},
                  {"BOX\n 4", "VELOCITYRED\n 4", "a.g96: there are 5 positions and 1 velocities"},
                  {g96, g96.substr(0, g96.find("0.3\t")), "a.g96:12: the file ends before the END"},
                  {g96, "", "a.g96: there is no POSITION"}});
}

}  // namespace
}  // namespace nbtwin::test
