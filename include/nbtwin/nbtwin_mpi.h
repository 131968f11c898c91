/* One system over the ranks of a communicator; mpi.hpp describes it. Link libnbtwin_mpi and
 * libnbtwin.
 *
 * `create`, `destroy`, `set_atoms` and `compute` are collective. If one of them fails on any rank,
 * it returns the same status on all, with the same message.
 *
 * Start MPI with MPI_THREAD_FUNNELED or more; under MPI_THREAD_SINGLE a rank has one thread. Below
 * MPI_THREAD_SERIALIZED, only the thread that started MPI may make the collective calls. Another
 * thread gets an input error, which the other ranks do not hear of. */
#ifndef NBTWIN_NBTWIN_MPI_H
#define NBTWIN_NBTWIN_MPI_H

#include <mpi.h>

#include "nbtwin/nbtwin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of one rank. The bytes are those that its last step sent to other ranks. */
typedef struct nbtwin_mpi_statistics {
  size_t size;
  int64_t atoms, halo_atoms, neighbours;
  int64_t halo_bytes, grid_bytes, fft_bytes;
} nbtwin_mpi_statistics;

typedef struct nbtwin_mpi_engine nbtwin_mpi_engine;

/* Of this thread's last call in this header that failed. It lasts until another fails. */
NBTWIN_C_API const char* nbtwin_mpi_last_error(void);

/* On failure `*engine` is null. */
NBTWIN_C_API int nbtwin_mpi_create(MPI_Comm communicator, const nbtwin_settings* settings,
                                   nbtwin_mpi_engine** engine);
/* Takes null too. */
NBTWIN_C_API void nbtwin_mpi_destroy(nbtwin_mpi_engine* engine);

/* The atoms that this rank owns from now on: `system->atom_count` of them, with an id each. The
 * system's exclusions and pairs are by id. */
NBTWIN_C_API int nbtwin_mpi_set_atoms(nbtwin_mpi_engine* engine, const int32_t* ids,
                                      const nbtwin_system* system);

/* Positions and forces are of this rank's atoms; energies and the virial are of all. */
NBTWIN_C_API int nbtwin_mpi_compute(nbtwin_mpi_engine* engine, const nbtwin_step* step);

NBTWIN_C_API int nbtwin_mpi_get_info(const nbtwin_mpi_engine* engine, nbtwin_info* info);
NBTWIN_C_API int nbtwin_mpi_get_settings(const nbtwin_mpi_engine* engine,
                                         nbtwin_settings* settings);
NBTWIN_C_API int nbtwin_mpi_get_statistics(const nbtwin_mpi_engine* engine,
                                           nbtwin_mpi_statistics* statistics);

#ifdef __cplusplus
}
#endif
#endif
