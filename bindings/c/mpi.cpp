#include "nbtwin/mpi.hpp"
#include "bindings/c/values.hpp"
#include "nbtwin/nbtwin_mpi.h"

struct nbtwin_mpi_engine : nbtwin::mpi::Engine {  // NOLINT(readability-identifier-naming): C's
  using Engine::Engine;
  std::size_t atoms = 0;
};

template <>
inline constexpr std::size_t nbtwin::c::first_size<nbtwin_mpi_statistics> = 56;

using namespace nbtwin;
using namespace nbtwin::c;

// Arguments are read inside `together`, since one rank's may be wrong.

const char* nbtwin_mpi_last_error() { return nbtwin_last_error(); }  // This library's own copy.

int nbtwin_mpi_create(MPI_Comm communicator, const nbtwin_settings* settings,
                      nbtwin_mpi_engine** engine) {
  return status_of([&] {
    if (engine != nullptr) *engine = nullptr;
    Settings chosen;
    mpi::Engine::together(communicator, [&] {
      present(engine, "engine");
      chosen = to_settings(read(settings, "settings", to_c({})));
    });
    *engine = std::make_unique<nbtwin_mpi_engine>(communicator, chosen).release();
  });
}

void nbtwin_mpi_destroy(nbtwin_mpi_engine* engine) { delete engine; }

int nbtwin_mpi_set_atoms(nbtwin_mpi_engine* engine, const int32_t* ids,
                         const nbtwin_system* system) {
  return status_of([&] {
    System own;
    present(engine, "engine").together([&] {
      own = to_system(read(system, "system"));
      if (!own.charges.empty()) present(ids, "ids");
    });
    engine->atoms = own.charges.size();
    engine->set_atoms({ids, engine->atoms}, own);
  });
}

int nbtwin_mpi_compute(nbtwin_mpi_engine* engine, const nbtwin_step* step) {
  return status_of([&] {
    Call own;
    present(engine, "engine").together([&] {
      const nbtwin_step form = read(step, "step");
      if (form.boxes != nullptr) refuse("the distributed engine takes step.box, not step.boxes");
      own = to_call(form, engine->atoms);
    });
    engine->compute(own.positions, own.box, own.outputs, own.stream);
  });
}

int nbtwin_mpi_get_info(const nbtwin_mpi_engine* engine, nbtwin_info* info) {
  return status_of([&] {
    const mpi::Engine& own = present(engine, "engine");
    write(info, "info", to_c(own.info(), own.statistics().engine));
  });
}

int nbtwin_mpi_get_settings(const nbtwin_mpi_engine* engine, nbtwin_settings* settings) {
  return status_of(
      [&] { write(settings, "settings", to_c(present(engine, "engine").settings())); });
}

int nbtwin_mpi_get_statistics(const nbtwin_mpi_engine* engine, nbtwin_mpi_statistics* statistics) {
  return status_of([&] {
    const mpi::Statistics s = present(engine, "engine").statistics();
    write(statistics, "statistics",
          {0, s.atoms, s.halo_atoms, s.neighbours, s.halo_bytes, s.grid_bytes, s.fft_bytes});
  });
}
