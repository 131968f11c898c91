// The pins are right, not merely repeatable.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "io/scratch.hpp"
#include "plan/box.hpp"
#include "regression/fixture.hpp"
#include "support/oracle.hpp"
#include "tool/check/staged_run.hpp"
#include "verify/judge.hpp"

namespace nbtwin::test {
namespace {

using regression::all_cases;
using regression::Case;
using regression::step_count;
using regression::Trajectory;

/// The pinned totals of one copy of the system, without forces.
Result pinned_totals(const Case& which, int step) {
  const double share = std::pow(which.recipe.copies, -3);
  const regression::StepPins& pins = pins_of(which.name)[step];
  Energies energies = pins.energies;
  for (const EnergyTerm& term : energy_terms) energies.*term.member *= share;
  return {{}, energies, {share * pins.virial[0], share * pins.virial[1], share * pins.virial[2]}};
}

class Pinned : public testing::TestWithParam<std::size_t> {
 protected:
  /// The pinned totals, and the forces that have the pinned checksum; of the first copy.
  void SetUp() override {
    const Trajectory whole(tiled.recipe);
    Settings settings = regression::placed(tiled.settings, {.backend = BackendKind::cpu});
    settings.exact = true;
    Engine engine(whole.system, settings);
    plan =
        make_plan(std::make_shared<Topology>(whole.system, settings), settings, whole.steps[0].box);
    for (int step = 0; step < step_count; ++step) {
      const auto& [positions, box, charges] = whole.steps[step];
      if (!charges.empty()) engine.set_charges(charges);
      engine.compute(positions, box, found[step].outputs(*plan));
      ASSERT_EQ(regression::checksum_of(verify::fields_of(found[step])),
                pins_of(tiled.name)[step].stages.back());
      pinned[step] = pinned_totals(tiled, step);
      found[step].forces.resize(trajectory.system.charges.size());
      pinned[step].forces = found[step].forces;
      found[step].energies = pinned[step].energies;
      found[step].virial = pinned[step].virial;
    }
  }

  std::shared_ptr<const Plan> plan;
  std::array<verify::Results, step_count> found;
  const Case& tiled = all_cases()[GetParam()];
  Case which = one_copy(tiled);
  Trajectory trajectory{which.recipe};
  std::array<Result, step_count> pinned;
};

INSTANTIATE_TEST_SUITE_P(Regression, Pinned, testing::Range(std::size_t{0}, all_cases().size()),
                         [](const auto& test) {
                           std::string name(all_cases()[test.param].name);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

/// Rounding, and the screening polynomial, whose degree keeps it to a tenth of the PME tolerance.
double allowed_error(const Scene& scene) {
  const CoulombSettings& coulomb = scene.settings.coulomb;
  return tolerance_for(scene.box) +
         (coulomb.method == CoulombMethod::pme ? coulomb.pme.tolerance / 10 : 0);
}

TEST_P(Pinned, ResultsAgreeWithTheReference) {
  // With the same mesh in double precision: after a prune, and on a kept list.
  const regression::Recipe& r = which.recipe;
  const bool has_features = r.built_sites || r.changing_charges || r.perturbed || r.groups > 0 ||
                            r.vdw != regression::Vdw::lj ||
                            which.settings.lj.method == LjMethod::pme ||
                            which.settings.coulomb.pme.splitting == Splitting::prolate ||
                            which.settings.lj.modifier >= LjModifier::charmm_switch;
  for (const int step : {2, step_count - 1}) {
    const Scene scene = scene_at(which, trajectory, step);
    if (has_features || which.recipe.no_box ||
        !has_room_for(scene.box, scene.settings.coulomb.cutoff))
      break;
    EXPECT_TRUE(agree(pinned[step], oracle(scene), scene, allowed_error(scene))) << "step " << step;
  }

  // With the direct Ewald sum, to the error of the mesh.
  const int step = has_features ? 2 : 0;
  Scene scene = scene_at(which, trajectory, step);
  scene.settings.backend = BackendKind::reference;
  const auto own = make_plan(std::make_shared<Topology>(scene.system, scene.settings),
                             scene.settings, scene.box);
  verify::Results expected;
  Engine(scene.system, scene.settings).compute(scene.positions, scene.box, expected.outputs(*own));
  const auto d = verify::Judge(*own, scene.box, scene.positions, true)(
                     Stage::reduce, fields_of(expected), fields_of(found[step]))
                     .difference;
  EXPECT_FALSE(d) << d->quantity << ", " << d->place.text << " is " << d->second << ", not "
                  << d->first;
}

TEST(Pins, AgreeWithDoublePrecisionGromacs) {
  std::ifstream file(NBTWIN_REGRESSION_FILES "/gromacs.txt");
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    std::string name;
    Result gromacs;
    Energies& e = gromacs.energies;
    words >> name >> e.lj_short >> e.lj_14 >> e.dispersion_correction >> e.coulomb_short >>
        e.coulomb_reciprocal >> e.coulomb_14;
    for (Vec3& row : gromacs.virial) words >> row[0] >> row[1] >> row[2];
    ASSERT_TRUE(words) << line;

    const Case& which = regression::find_case(name);
    const regression::StepPins& pins = pins_of(name)[0];
    Result ours{{}, pins.energies, pins.virial};
    // The file has no forces, so each term is held to the size of the charges' self energy.
    const Scene scene = scene_at(which, Trajectory(which.recipe), 0);
    EXPECT_TRUE(agree(ours, gromacs, scene, allowed_error(scene))) << name;
    ++cases;
  }
  EXPECT_GE(cases, 16);
}

TEST(Pins, AreThoseOfTheCasesAndAsTheCommandWritesThem) {
  EXPECT_EQ(built_in_pins().cases.size(), all_cases().size());
  for (const Case& which : all_cases()) EXPECT_TRUE(built_in_pins().cases.contains(which.name));
  EXPECT_EQ(format_pins(built_in_pins()), regression::built_in_pins_text());
  ASSERT_EQ(built_in_pins().origin.size(), 3);
  EXPECT_TRUE(holds(built_in_pins().origin[2], "reason: "));
}

TEST(Pins, AreWhatTheCommandMeasures) {
  const Case& which = regression::find_case("pme");
  const regression::CasePins measured = measure_pins(
      Trajectory(which.recipe), regression::placed(which.settings, {.backend = BackendKind::cpu}));
  EXPECT_EQ(regression::format_pins({{}, {{"pme", measured}}}),
            regression::format_pins({{}, {{"pme", pins_of("pme")}}}));
}

TEST(Pins, ADamagedFileIsRefusedWithItsLine) {
  const std::string good = regression::format_pins({{"here"}, {{"pme", pins_of("pme")}}});
  const auto parsing = [](const std::string& text) {
    return [text] { static_cast<void>(regression::parse_pins(text)); };
  };
  EXPECT_TRUE(refuses(parsing(replaced(good, "pins 2", "pins 3")), {"pins.txt:3:", "pins 2"}));
  EXPECT_TRUE(refuses(parsing(replaced(good, "\nsort ", "\nsort - ")), {":9:", "'sort' and 5"}));
  EXPECT_TRUE(refuses(parsing(replaced(good, "\nlj_14   ", "\nlj_14 1x")), {":24:", "lj_14"}));
  EXPECT_TRUE(refuses(parsing(good.substr(0, good.find("virial_zz"))), {"virial_zz"}));
  EXPECT_TRUE(refuses(parsing(good + "case pme\n"), {"no pins yet"}));
  EXPECT_TRUE(refuses(parsing(good + "<<<<<<< HEAD\n"), {"an origin or a case"}));
}

}  // namespace
}  // namespace nbtwin::test
