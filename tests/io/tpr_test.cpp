#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>

#include "io/sample.hpp"
#include "io/soundness.hpp"

// The files are written by real releases of GROMACS; see tpr/make-files.
namespace nbtwin::test {
namespace {

namespace fs = std::filesystem;
using gromacs::Input;
using Numbers = std::vector<double>;

fs::path data(const std::string& name) { return fs::path(NBTWIN_GROMACS_FILES) / name; }

std::string bytes_of(const std::string& name) {
  std::ifstream in(data(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

/// One row for each atom, pair and site, in an order and with LJ types that no reader chose.
std::vector<Numbers> rows_of(const Input& input) {
  const System& system = input.system;
  std::vector<Numbers> rows;
  const auto row = [&](auto... values) { rows.push_back({static_cast<double>(values)...}); };
  std::vector<std::int32_t> types_in_b = system.types;
  for (const auto& [atom, type, charge] : system.perturbed_atoms) {
    types_in_b[atom] = type;
    row(0, atom, charge);
  }
  for (std::size_t i = 0; i < system.types.size(); ++i) {
    row(1, i, system.charges[i], input.masses[i]);
    for (std::size_t j = 0; j <= i; ++j) {
      const LjPair a = system.lj_table[system.types[i] * system.type_count + system.types[j]];
      const LjPair b = system.lj_table[types_in_b[i] * system.type_count + types_in_b[j]];
      row(2, i, j, a.c6, a.c12, b.c6, b.c12);
    }
  }
  for (const auto [i, j] : system.exclusions) row(3, i, j);
  for (const ScaledPair& p : system.pairs) {
    row(4, p.i, p.j, p.counts_as_short_range, p.charge_product, p.charge_scale, p.lj.c6, p.lj.c12);
  }
  for (const auto& [pair, product, lj] : system.perturbed_pairs) {
    row(5, system.pairs[pair].i, system.pairs[pair].j, product, lj.c6, lj.c12);
  }
  for (const auto& [site, kind, from, p] : input.site_constructions) {
    row(6, site, static_cast<int>(kind), from[0], from[1], from[2], from[3], p[0], p[1], p[2]);
  }
  for (const auto [oxygen, d_oh, d_hh] : input.settles) row(7, oxygen, d_oh, d_hh);
  std::sort(rows.begin(), rows.end());
  return rows;
}

auto motion_of(const gromacs::Dynamics& d) {
  return std::tie(d.integrator, d.dt, d.nsteps, d.continuation, d.tcoupl, d.tc_grps, d.tau_t,
                  d.ref_t, d.nsttcouple, d.pcoupl, d.ld_seed, d.comm_mode, d.nstcomm,
                  d.nstcalcenergy, d.verlet_buffer_tolerance, d.tinit, d.init_step, d.other_options,
                  d.problems);
}

class Tpr : public ::testing::Test {
 protected:
  [[nodiscard]] Input load_text(const std::string& run, int release) const {
    folder.write("topol.top", std::string(release >= 2020 ? "#define SINCE_2020\n" : "") +
                                  (release >= 2021 ? "#define SINCE_2021\n" : "") +
                                  bytes_of("topol.top"));
    return gromacs::load({.mdp = data(run + ".mdp"),
                          .gro = data("conf.gro"),
                          .top = folder / "topol.top",
                          .ndx = data("index.ndx")});
  }
  /// Or what is unsound about the system, if the file is accepted.
  [[nodiscard]] std::string error(const std::string& bytes, const fs::path& frame = {}) const {
    folder.write("a.tpr", bytes);
    try {
      return "accepted" + unsoundness(gromacs::load_tpr(folder / "a.tpr", frame));
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::input);
      return error.what();
    }
  }
  /// With the int that lies `offset` bytes after the first `mark` replaced.
  static std::string patched(std::string bytes, const std::string& mark, std::size_t offset,
                             std::uint32_t value) {
    const std::size_t at = bytes.find(mark) + offset;
    for (std::size_t k = 0; k < 4; ++k) bytes.at(at + k) = static_cast<char>(value >> (24 - 8 * k));
    return bytes;
  }

  Scratch folder;
};

TEST_F(Tpr, EveryReleaseGivesWhatTheTextFilesGive) {
  for (const std::string maker :
       {"2019-single", "2020-double", "2022-single", "2024-single", "2025-double", "2026-single"}) {
    for (const std::string run : {"mutate", "decouple", "steer"}) {
      const std::string name = (run + "-").append(maker).append(".tpr");
      SCOPED_TRACE(name);
      const Input text = load_text(run, std::stoi(maker));
      const Input input = gromacs::load_tpr(data(name));
      EXPECT_EQ(input.settings, text.settings);
      EXPECT_EQ(motion_of(input.dynamics), motion_of(text.dynamics));
      EXPECT_EQ(input.frame.title, text.frame.title);
      EXPECT_EQ(input.frame.labels, text.frame.labels);
      EXPECT_EQ(input.frame.positions, text.frame.positions);
      EXPECT_EQ(input.frame.velocities, text.frame.velocities);
      EXPECT_EQ(input.frame.box, text.frame.box);
      EXPECT_EQ(input.virtual_sites, text.virtual_sites);
      EXPECT_EQ(input.other_sections, text.other_sections);
      EXPECT_EQ(input.system.groups, text.system.groups);
      EXPECT_EQ(input.system.group_count, text.system.group_count);
      EXPECT_EQ(input.group_names, text.group_names);

      // grompp takes sigma to the twelfth power in its own precision.
      const double tolerance = maker.ends_with("single") ? 1e-6 : 1e-14;
      const std::vector<Numbers> rows = rows_of(input);
      const std::vector<Numbers> expected = rows_of(text);
      ASSERT_EQ(rows.size(), expected.size());
      for (std::size_t k = 0; k < rows.size(); ++k) {
        ASSERT_TRUE(std::equal(
            rows[k].begin(), rows[k].end(), expected[k].begin(), expected[k].end(),
            [&](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(b); }))
            << ::testing::PrintToString(rows[k]) << " " << ::testing::PrintToString(expected[k]);
      }
    }
  }
}

TEST_F(Tpr, HoldsWhatTheFilesAskedFor) {
  const Input input = gromacs::load_tpr(data("mutate-2026-single.tpr"));
  EXPECT_EQ(input.settings.coulomb.cutoff, 0.9);
  EXPECT_EQ(input.settings.lj.method, LjMethod::pme);
  EXPECT_EQ(input.settings.free_energy.lambdas, (Lambdas{0.6, 0.1}));
  EXPECT_THAT(input.group_names, ElementsAre("Water", "Chain", "rest"));
  EXPECT_EQ(input.system.perturbed_atoms.size(), 2U);
  EXPECT_EQ(input.site_constructions.size(), 12U);
  EXPECT_THAT(input.notes, Contains(HasSubstr("net charge of 2 e")));
}

TEST_F(Tpr, AMovingLambdaStartsWhereInitStepPutsIt) {
  const Input input = gromacs::load_tpr(data("grow-2026-single.tpr"));
  EXPECT_EQ(input.settings, load_text("grow", 2026).settings);
  EXPECT_DOUBLE_EQ(input.settings.free_energy.lambdas.coulomb, 0.75);
  EXPECT_DOUBLE_EQ(input.settings.free_energy.lambdas.lj, 0.15);
  EXPECT_EQ(std::pair(input.dynamics.tinit, input.dynamics.init_step), std::pair(2.0, 250L));
}

TEST_F(Tpr, OtherCoordinatesReplaceItsFrame) {
  const std::string gro = bytes_of("conf.gro");
  folder.write("b.gro", replaced(replaced(gro, "2.70000", "3.00000"), " C2 ", " CX "));
  const Input input = gromacs::load_tpr(data("steer-2022-single.tpr"), folder / "b.gro");
  EXPECT_EQ(input.frame.box.vectors[0][0], 3);
  EXPECT_THAT(input.settings.coulomb.pme.grid, ElementsAre(20, 20, 20));
  EXPECT_THAT(input.notes, Contains(HasSubstr("b.gro:4: atom 2 is 'CX' here and 'C2'")));
  EXPECT_THAT(input.notes, ::testing::Not(Contains(HasSubstr("coarse"))));
  folder.write("b.gro", replaced(gro, "2.70000", "5.40000"));
  EXPECT_THAT(gromacs::load_tpr(data("steer-2022-single.tpr"), folder / "b.gro").notes,
              Contains(HasSubstr("2 times as coarse")));

  folder.write("b.gro", "None\n0\n3 3 3\n");
  EXPECT_THAT(error(bytes_of("steer-2022-single.tpr"), folder / "b.gro"),
              AllOf(HasSubstr("b.gro:2: 0 atoms, but"), HasSubstr("a.tpr"), HasSubstr("32")));
}

TEST_F(Tpr, NamesWhatItCannotRead) {
  const std::string old = bytes_of("mutate-2019-single.tpr");
  const std::string recent = bytes_of("mutate-2026-single.tpr");
  const std::vector<std::pair<std::string, std::string>> refusals{
      {bytes_of("walls-2026-single.tpr"), "nwall = '2' is not supported (walls)"},
      {bytes_of("mimic-2026-single.tpr"), "qmmm-grps = 'Ions' with integrator = mimic is not"},
      {patched(replaced(old, "2019.6", "2018.8"), "VERSION", 20, 112),
       "GROMACS '2018.8' wrote this file, in format 112; nbtwin reads those of the releases 2019"},
      {patched(old, "VERSION", 20, 139), "in format 139"},
      {replaced(old, "release", "feature"), "of the branch 'feature'"},
      {replaced(bytes_of("mutate-2020-double.tpr"), "2020.6-De", "2020-beta"), "'2020-beta"},
      {patched(recent, "release", 8, 2'000'000'000), "the atom count 2000000000 is outside"},
      {patched(recent, "release", 8, max_atoms), "the molecules do not add up to 100000000 atoms"},
      {recent.substr(0, 5000), "the file ends after"},
      {old.substr(0, old.size() - 8), "the file ends inside the run parameters"},
      {recent + "more", "more follows the last parameter"},
      {bytes_of("conf.gro"), "this is not a .tpr file"},
      {bytes_of("frames.xtc"), "this is not a .tpr file"},
      {"\x1F\x8B\x08", "compressed"},
      {"", "the file is empty"},
  };
  for (const auto& [bytes, message] : refusals) EXPECT_THAT(error(bytes), HasSubstr(message));
}

TEST_F(Tpr, DamageGivesAnErrorOrASoundSystem) {
  const auto handled = ::testing::AnyOf("accepted", ::testing::StartsWith(folder / "a.tpr: "));
  std::mt19937 random(1);
  for (const char* name : {"steer-2019-single.tpr", "mutate-2025-double.tpr"}) {
    const std::string clean = bytes_of(name);
    for (int round = 0; round < 400; ++round) {
      const std::size_t at = random() % clean.size();
      EXPECT_THAT(error(clean.substr(0, at)), HasSubstr("a.tpr: ")) << name << " cut at " << at;
      std::string bytes = clean;
      bytes[at] =
          static_cast<char>(std::array<unsigned long, 4>{1, 0x7F, 0xFF, random()}[round % 4]);
      EXPECT_THAT(error(bytes), handled) << name << " at " << at;
    }
  }
}

}  // namespace
}  // namespace nbtwin::test
