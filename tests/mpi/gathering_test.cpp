// What the ranks leave to a single engine on rank 0, and steps for some of the terms.
#include "mpi/fixture.hpp"

namespace nbtwin::test {
namespace {

Held in_turn(const Scene& scene, int shift = 0) {
  return {scene, [&](int atom) { return (atom + shift) % rank_count(); }};
}

TEST(Gathered, OnlyWhatCannotBeDividedGoesToRank0) {
  const auto open_along = [](std::size_t axis, CoulombMethod method) {
    return [=](Scene& s) {
      s.box.vectors[axis] = {};
      s.settings.coulomb.method = method;
      s.settings.lj.dispersion_correction = {};
    };
  };
  const std::tuple<const char*, bool, std::function<void(Scene&)>> changes[]{
      {"exact mode", false, [](Scene& s) { s.settings.exact = true; }},
      {"LJ-PME", false, [](Scene& s) { s.settings.lj = {.cutoff = 0.5, .method = LjMethod::pme}; }},
      {"a small box", false, [](Scene& s) { s.settings.coulomb.cutoff = 1.9; }},
      {"an open direction with PME", false, open_along(2, CoulombMethod::pme)},
      {"one with a cut-off", true, open_along(0, CoulombMethod::reaction_field)},
      {"a slab", true, [](Scene& s) { s.settings.coulomb.pme.slab = true; }},
      {"a surface", true, [](Scene& s) { s.settings.coulomb.pme.epsilon_surface = 3; }},
      {"Buckingham", true,
       [](Scene& s) {
         s.system.buckingham_table.assign(s.system.lj_table.size(), {900, 20, 0});
       }},
      {"a table", true, [](Scene& s) {
         s.system.pair_tables = {tabulate(
             {0, 1}, [](double r) { return 90 * std::exp(-9 * r); }, 0.05, 0.5)};
       }}};
  for (const auto& [name, divides, change] : changes) {
    SCOPED_TRACE(name);
    Scene scene = wide_fluid(CoulombMethod::pme, false);
    const double tolerance = tolerance_for(scene.box);
    // The ranks of the second have different types, and so different potentials.
    const std::array<std::function<int(int)>, 2> ways{
        [x = scene.positions](int atom) {
          return static_cast<int>(std::abs(x[atom][1])) % rank_count();
        },
        [&](int atom) { return scene.system.types[atom] % rank_count(); }};
    change(scene);
    mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
    for (const auto& owner_of : ways) {
      const Held held(scene, owner_of);
      engine.set_atoms(held.ids, held.system);
      EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance));
      if (own_rank() == 0) {
        EXPECT_EQ(engine.statistics().neighbours > 0, divides);
      }
    }
    EXPECT_EQ(engine.statistics().engine.steps, 2);
  }
}

TEST(Distributed, PotentialsAndTheTypesInUseMayChange) {
  Scene scene = wide_fluid(CoulombMethod::pme, false);
  const std::vector<std::int32_t> types = scene.system.types;
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  const auto table = [&](double height) {
    scene.system.pair_tables = {tabulate(
        {0, 1}, [&](double r) { return height * std::exp(-9 * r); }, 0.05, 0.5)};
  };
  const std::function<void()> changes[]{
      [&] { std::ranges::fill(scene.system.types, 0); }, [&] { scene.system.types = types; },
      [&] { table(90); }, [&] { table(200); }, [&] { scene.system.lj_table[0].c6 += 1e-3; }};
  for (const auto& change : changes) {
    change();
    const Held held = in_slabs(scene);
    engine.set_atoms(held.ids, held.system);
    EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance_for(scene.box)));
  }
}

TEST(Distributed, WithoutABoxAtomsMayDriftApart) {
  Scene scene = wide_fluid(CoulombMethod::cutoff, false);
  const double tolerance = tolerance_for(Box::rectangular(20, 20, 20));
  const Held held = in_slabs(scene);
  scene.box = {};
  scene.settings.lj.dispersion_correction = {};
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  engine.set_atoms(held.ids, held.system);
  for (int step = 0; step < 25; ++step) {
    for (int atom = 0; atom < scene.atoms() / 2; ++atom)
      scene.positions[atom][0] += step == 0 ? 30 : -0.8;
    EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance)) << step;
  }
}

TEST(Gathered, NewOwnersCostNoSearchAndNewChargesCount) {
  Scene scene = wide_fluid(CoulombMethod::pme, true);
  scene.settings.exact = true;
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  for (const int round : {0, 1, 2}) {
    if (round == 2) scene.system.charges[5] += 0.5;
    const Held held = in_turn(scene, round);
    engine.set_atoms(held.ids, held.system);
    EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance_for(scene.box)));
    if (own_rank() == 0) {
      EXPECT_EQ(engine.statistics().engine.searches, round == 2 ? 2 : 1);
    }
  }
}

/// Only the last rank asks, in single precision, between steps that are divided.
TEST(Gathered, AStepMayAskForEachAtomsValues) {
  Scene scene = wide_fluid(CoulombMethod::pme, true);
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  for (const int round : {0, 1}) {
    scene.system.charges[5] += 0.5;
    const Held held = round == 0 ? in_slabs(scene) : in_turn(scene);
    engine.set_atoms(held.ids, held.system);
    EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance_for(scene.box)));

    std::vector<Vec3> forces(scene.atoms()), fields(scene.atoms());
    std::vector<double> potentials(scene.atoms()), energies(scene.atoms());
    std::vector<Virial> virials(scene.atoms());
    Engine(scene.system, scene.settings)
        .compute(scene.positions, scene.box,
                 {.forces = forces,
                  .potentials = potentials,
                  .fields = fields,
                  .atom_energies = energies,
                  .atom_virials = virials});

    const std::size_t atoms = held.atoms.size();
    std::vector<float> own(18 * atoms, 1);
    const Outputs all{.forces = {own.data(), atoms, Memory::host, 4},
                      .add_forces = true,
                      .potentials = {&own[4 * atoms], atoms},
                      .fields = {&own[5 * atoms], atoms},
                      .atom_energies = {&own[8 * atoms], atoms},
                      .atom_virials = {&own[9 * atoms], atoms}};
    const bool asks = own_rank() == rank_count() - 1;
    engine.compute(held.positions(scene), scene.box, asks ? all : Outputs{});
    for (std::size_t k = 0; asks && k < atoms; ++k) {
      const int atom = held.atoms[k];
      for (const auto& [found, wanted] : {std::pair{own[4 * k + 1], 1 + forces[atom][1]},
                                          {own[4 * k + 3], 1},
                                          {own[4 * atoms + k], potentials[atom]},
                                          {own[5 * atoms + 3 * k + 2], fields[atom][2]},
                                          {own[8 * atoms + k], energies[atom]},
                                          {own[9 * atoms + 9 * k + 5], virials[atom][1][2]}}) {
        EXPECT_NEAR(found, wanted, 1e-2 + 1e-4 * std::abs(wanted));
      }
    }
  }
}

TEST(Gathered, ErrorsNameAtomsByTheirIds) {
  Scene scene = wide_fluid(CoulombMethod::pme, false);
  scene.settings.exact = true;
  Held held = in_turn(scene);
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  engine.set_atoms(held.ids, held.system);
  scene.positions[7][0] = NAN;
  EXPECT_TRUE(refuses([&] { std::ignore = held.compute(engine, scene); },
                      {"atom " + std::to_string(Held::id_of(7))}));
  held.system.exclusions.push_back({held.ids[0], 5});
  EXPECT_TRUE(
      refuses([&] { engine.set_atoms(held.ids, held.system); }, {"id 5, which no rank owns"}));
  EXPECT_TRUE(refuses([&] { std::ignore = held.compute(engine, scene); }, {"call set_atoms"}));
}

TEST(Gathered, OneRankTunesAsASingleEngineDoes) {
  Scene scene = wide_fluid(CoulombMethod::pme, false);
  scene.settings.tune = true;
  const Held held(scene, [](int /*atom*/) { return own_rank(); });
  mpi::Engine engine(MPI_COMM_SELF, scene.settings);
  engine.set_atoms(held.ids, held.system);
  Result result{std::vector<Vec3>(scene.atoms())};
  engine.compute(scene.positions, scene.box, {result.forces, &result.energies, &result.virial});
  Engine alone(scene.system, scene.settings);
  EXPECT_TRUE(agree(result, compute(alone, scene), scene, tolerance_for(scene.box)));
  EXPECT_EQ(engine.settings().coulomb, alone.settings().coulomb);
  EXPECT_NE(engine.settings().coulomb, scene.settings.coulomb);
}

TEST(Distributed, TuningChoosesAsASingleEngineDoesAndChoosesAgain) {
  Scene scene = wide_fluid(CoulombMethod::pme, true);
  scene.settings.tune = true;
  scene.settings.force_error = 3e-4;
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  CoulombSettings first;
  for (const double factor : {0.05, 40.0}) {
    for (double& charge : scene.system.charges) charge *= factor;
    const Held held = in_slabs(scene);
    engine.set_atoms(held.ids, held.system);
    for (int step = 0; step < 3; ++step) {
      const Result found = held.compute(engine, scene);
      Engine alone(scene.system, scene.settings);
      EXPECT_TRUE(agree(found, compute(alone, scene), scene, tolerance_for(scene.box)));
      EXPECT_EQ(engine.settings().coulomb, alone.settings().coulomb);
      EXPECT_NEAR(engine.info().force_error, alone.info().force_error, 1e-5);
    }
    EXPECT_GT(engine.statistics().halo_atoms + engine.statistics().halo_bytes, 0);
    EXPECT_NE(std::exchange(first, engine.settings().coulomb), engine.settings().coulomb);
  }
  EXPECT_EQ(engine.statistics().engine.steps, 6);
}

TEST(Distributed, EachPartOfTheTermsIsThatOfOneEngine) {
  Scene scene = wide_fluid(CoulombMethod::pme, true);
  scene.settings.coulomb.pme.epsilon_surface = 3;
  const Held held = in_slabs(scene);
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  engine.set_atoms(held.ids, held.system);
  Engine alone(scene.system, scene.settings);
  Random random(5);
  for (const Terms terms : {Terms::mesh, Terms::short_range, Terms::mesh, Terms::mesh,
                            Terms::short_range, Terms::all}) {
    for (Vec3& x : scene.positions) x[0] += random.uniform(-0.015, 0.015);
    Result found;
    Result wanted{std::vector<Vec3>(scene.atoms())};
    std::vector<Vec3> own(held.atoms.size());
    engine.compute(
        held.positions(scene), scene.box,
        {.forces = own, .energies = &found.energies, .virial = &found.virial, .terms = terms});
    alone.compute(scene.positions, scene.box,
                  {.forces = wanted.forces,
                   .energies = &wanted.energies,
                   .virial = &wanted.virial,
                   .terms = terms});
    found.forces = held.gather(scene, own);
    EXPECT_TRUE(agree(found, wanted, scene, tolerance_for(scene.box)));
  }
}

}  // namespace
}  // namespace nbtwin::test
