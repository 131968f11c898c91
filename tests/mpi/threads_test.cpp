// The engine under each of MPI's thread levels. CTest runs these tests once for each level.
#include <future>

#include "mpi/fixture.hpp"
#include "nbtwin/nbtwin_mpi.h"

namespace nbtwin::test {
namespace {

class ThreadLevel : public testing::Test {
 protected:
  ThreadLevel() { MPI_Query_thread(&level); }

  void expect_right_step(mpi::Engine& engine) const {
    engine.set_atoms(held.ids, held.system);
    EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance_for(scene.box)));
  }

  int level = 0;
  Scene scene = wide_fluid(CoulombMethod::pme, false, 3);
  Held held = in_slabs(scene);
};

TEST_F(ThreadLevel, ARankHasSeveralThreadsOnlyIfMpiAllowsThem) {
  Settings settings = scene.settings;
  settings.threads = own_rank() == 0 ? 2 : 1;
  if (level == MPI_THREAD_SINGLE) {
    EXPECT_TRUE(refuses([&] { const mpi::Engine engine(MPI_COMM_WORLD, settings); },
                        {"threads is 2", "MPI_THREAD_FUNNELED"}));
  } else {
    mpi::Engine engine(MPI_COMM_WORLD, settings);
    EXPECT_EQ(engine.settings().threads, settings.threads);
    expect_right_step(engine);
  }

  // Alone, a rank would take all cores.
  settings.threads = 0;
  const int chosen = mpi::Engine(MPI_COMM_SELF, settings).settings().threads;
  EXPECT_TRUE(level == MPI_THREAD_SINGLE ? chosen == 1 : chosen >= 1) << chosen;
}

TEST_F(ThreadLevel, AnotherThreadMayCallOnlyIfMpiAllowsIt) {
  mpi::Engine engine(MPI_COMM_WORLD, scene.settings);
  expect_right_step(engine);
  nbtwin_settings c_settings{.size = sizeof c_settings};
  nbtwin_default_settings(&c_settings);
  c_settings.backend = NBTWIN_CPU;
  nbtwin_mpi_engine* c_engine = nullptr;
  EXPECT_EQ(nbtwin_mpi_create(MPI_COMM_WORLD, &c_settings, &c_engine), NBTWIN_OK);

  std::async(std::launch::async, [&] {
    if (level >= MPI_THREAD_SERIALIZED) return expect_right_step(engine);
    const std::string cure = "MPI_THREAD_SERIALIZED";
    EXPECT_TRUE(refuses([&] { const mpi::Engine other(MPI_COMM_WORLD, scene.settings); }, {cure}));
    EXPECT_TRUE(refuses([&] { engine.set_atoms(held.ids, held.system); }, {cure}));
    EXPECT_TRUE(refuses([&] { engine.compute(held.positions(scene), scene.box, {}); }, {cure}));
    EXPECT_EQ(nbtwin_mpi_set_atoms(c_engine, nullptr, nullptr), NBTWIN_INPUT_ERROR);
    EXPECT_NE(std::string(nbtwin_mpi_last_error()).find(cure), std::string::npos);
    EXPECT_EQ(nbtwin_mpi_compute(c_engine, nullptr), NBTWIN_INPUT_ERROR);
    EXPECT_NE(std::string(nbtwin_mpi_last_error()).find(cure), std::string::npos);
  }).get();

  nbtwin_mpi_destroy(c_engine);
  EXPECT_TRUE(agree(held.compute(engine, scene), single(scene), scene, tolerance_for(scene.box)));
}

}  // namespace
}  // namespace nbtwin::test
