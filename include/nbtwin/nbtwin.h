/* nbtwin's C interface. Units are nm, ps, kJ/mol and e, and atoms are numbered from 0.
 *
 * Every struct starts with its `size`, which the caller sets to sizeof the struct. Later releases
 * only append fields, so a program keeps working without being rebuilt. */
#ifndef NBTWIN_NBTWIN_H
#define NBTWIN_NBTWIN_H

#include <stddef.h>
#include <stdint.h>

#define NBTWIN_C_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* What a function returns. `nbtwin_last_error` has the message. */
enum {
  NBTWIN_OK = 0,
  NBTWIN_MISMATCH = 1,     /* A check of the debugging aids failed. */
  NBTWIN_INPUT_ERROR = 2,  /* The engine stays usable. */
  NBTWIN_DEVICE_ERROR = 3, /* The GPU is missing, unusable, out of memory or has faulted. */
  NBTWIN_INTERNAL_ERROR = 4
};

enum { NBTWIN_AUTO, NBTWIN_CUDA, NBTWIN_CPU, NBTWIN_REFERENCE };
enum { NBTWIN_SIMD_AUTO, NBTWIN_SSE2, NBTWIN_AVX2, NBTWIN_AVX512, NBTWIN_NEON };
enum { NBTWIN_CUTOFF, NBTWIN_REACTION_FIELD, NBTWIN_PME };
enum {
  NBTWIN_NO_MODIFIER,
  NBTWIN_POTENTIAL_SHIFT,
  NBTWIN_FORCE_SWITCH,
  NBTWIN_POTENTIAL_SWITCH,
  NBTWIN_CHARMM_SWITCH,
  NBTWIN_CHARMM_FORCE_SWITCH
};
enum {
  NBTWIN_NO_CORRECTION,
  NBTWIN_CORRECT_ENERGY,
  NBTWIN_CORRECT_ENERGY_AND_PRESSURE,
  NBTWIN_CORRECT_ALL_ENERGY,
  NBTWIN_CORRECT_ALL_ENERGY_AND_PRESSURE
};
enum { NBTWIN_GEOMETRIC_C6_C12 = 1, NBTWIN_LORENTZ_BERTHELOT = 2, NBTWIN_GEOMETRIC_SIGMA = 3 };
enum { NBTWIN_LJ_CUTOFF, NBTWIN_LJ_PME };
enum { NBTWIN_BEUTLER, NBTWIN_GAPSYS };
enum { NBTWIN_GAUSSIAN, NBTWIN_PROLATE };
enum { NBTWIN_ALL_TERMS, NBTWIN_SHORT_RANGE_TERMS, NBTWIN_MESH_TERMS };
enum {
  NBTWIN_SITE_1,
  NBTWIN_SITE_2,
  NBTWIN_SITE_2FD,
  NBTWIN_SITE_3,
  NBTWIN_SITE_3FD,
  NBTWIN_SITE_3FAD,
  NBTWIN_SITE_3OUT,
  NBTWIN_SITE_4FD,
  NBTWIN_SITE_4FDN,
  NBTWIN_SITE_N
};
enum { NBTWIN_DOUBLE, NBTWIN_FLOAT };
enum { NBTWIN_HOST, NBTWIN_DEVICE };

/* Places in an array of energies. It must hold NBTWIN_ENERGY_ROOM doubles. The engine leaves those
 * past its last term alone, so zero the array once and its sum is the total in any release. */
enum {
  NBTWIN_LJ_SHORT,
  NBTWIN_LJ_14,
  NBTWIN_DISPERSION_CORRECTION,
  NBTWIN_COULOMB_SHORT,
  NBTWIN_COULOMB_RECIPROCAL,
  NBTWIN_COULOMB_14,
  NBTWIN_LJ_RECIPROCAL,
  NBTWIN_ENERGY_ROOM = 16
};

/* A potential between two types, as a table; see `PairTable` in system.hpp. It has no `size`, since
 * it comes in arrays. */
typedef struct nbtwin_pair_table {
  int32_t types[2];
  int64_t point_count;
  const double* distances;
  const double* energies;
  const double* forces; /* May be null. */
  double accuracy;      /* 0 takes the default. */
  /* Or, with no points, a function of the distance, which is called from `first` to `last` while
   * the engine takes the system. */
  double (*energy)(double r, void* data);
  void* data;
  double first, last;
} nbtwin_pair_table;

/* The engine copies all of it. system.hpp describes each part. */
typedef struct nbtwin_system {
  size_t size;
  int64_t atom_count;
  const double* charges;
  const int32_t* types; /* For each atom, from 0 to type_count - 1. */
  int64_t type_count;
  const double* lj_table; /* c6 and c12 for each pair of types; see `nbtwin_combine_lj`. */
  int64_t exclusion_count;
  const int32_t* exclusions; /* Two atoms for each. */
  int64_t pair_count;        /* Of scaled 1-4 pairs. */
  const int32_t* pair_atoms; /* Two for each. */
  const double* pair_values; /* The scaled product of the charges, c6 and c12 for each. */

  /* All below is optional. */
  const double* pair_charge_scales;          /* One for each pair. */
  const int32_t* pair_counts_as_short_range; /* The same. */
  double charge_limit;                       /* For `nbtwin_set_charges`. */
  int64_t perturbed_atom_count;
  const int32_t* perturbed_atoms; /* The atom and its type in state B, for each. */
  const double* perturbed_charges;
  int64_t perturbed_pair_count;
  const int64_t* perturbed_pairs;      /* Their places among the pairs. */
  const double* perturbed_pair_values; /* As `pair_values`, in state B. */
  int64_t site_count;
  const int32_t* sites;          /* For each: the site, its kind, and four atoms. */
  const double* site_parameters; /* Three for each. */
  int64_t group_count;
  const int32_t* groups;          /* For each atom. */
  const double* buckingham_table; /* a, b and c6 for each pair of types. */
  int64_t pair_table_count;
  const nbtwin_pair_table* pair_tables;
} nbtwin_system;

/* Start from `nbtwin_default_settings`. settings.hpp describes each field. */
typedef struct nbtwin_settings {
  size_t size;
  int32_t backend, simd, threads, exact;
  const char* device; /* May be null. */

  int32_t coulomb_method, coulomb_potential_shift;
  double coulomb_cutoff, epsilon_r, epsilon_rf;
  int32_t pme_order, pme_grid[3];
  double pme_tolerance, pme_spacing;
  int32_t gromacs_background_virial, tune;
  double force_error;

  int32_t lj_modifier, dispersion_correction;
  double lj_cutoff, lj_switch_from;

  double drift_tolerance, time_step, inner_buffer, outer_buffer;

  int32_t debug_checks, check_every;
  const char* capture; /* May be null. */

  int32_t pme_slab, lj_method;
  double epsilon_surface, lj_pme_tolerance;

  double coulomb_lambda, lj_lambda;
  double soft_core_alpha, soft_core_sigma, soft_core_least_sigma;
  int32_t soft_core_power, soft_core_coulomb;
  int64_t other_state_count;
  const double* other_states; /* The Coulomb and the LJ lambda of each. */
  int64_t soft_core;
  double gapsys_lj_scale, gapsys_coulomb_scale;
  int64_t pme_splitting;
} nbtwin_settings;

/* One step. With zeros, the arrays are doubles in host memory, three to an atom. */
typedef struct nbtwin_step {
  size_t size;
  double box[3][3]; /* The rows are a, b and c, as in system.hpp; or zeros. */
  const void* positions;
  int32_t position_type, position_memory;
  int64_t position_stride; /* Numbers from one atom to the next: 4 for float4. */
  void* forces;            /* Like the two below, it is overwritten, or not computed if null. */
  int32_t force_type, force_memory;
  int64_t force_stride;
  double* energies;      /* NBTWIN_ENERGY_ROOM doubles. */
  double* virial;        /* 3 x 3: -1/2 sum r (x) f. */
  int64_t totals_memory; /* Where those two point, and the last three. */
  void* stream;          /* A cudaStream_t. */
  int32_t add_forces, terms;
  /* Of the type and in the memory of the forces. buffers.hpp describes these six. */
  void* potentials;
  void* fields; /* With the stride of the forces. */
  void* atom_energies;
  double* group_energies; /* For each pair of groups: LJ, LJ 1-4, Coulomb, Coulomb 1-4. */
  double* dv_dlambda;     /* Coulomb and LJ. */
  double* other_energies;
  void* atom_virials; /* Nine numbers for each atom, of the type and in the memory of the forces. */
  /* If given, in place of `box`: nine numbers for each system. A captured graph follows those in
   * device memory; see engine.hpp. */
  const void* boxes;
  int32_t box_type, box_memory;
} nbtwin_step;

/* Its texts last until the next call with that engine. */
typedef struct nbtwin_info {
  size_t size;
  int32_t backend;     /* The one that runs. */
  int32_t cuda_device; /* -1 on the CPU. */
  const char* device;  /* The card, or the SIMD level and threads. */
  const char* note;    /* Why the CPU runs in place of a GPU; else empty. */
  int64_t steps, searches, prunes, listed_pairs, device_bytes;
  double force_error; /* Of PME, estimated; see engine.hpp. */
} nbtwin_info;

/* It serves one thread at a time. Any number can live in a process. */
typedef struct nbtwin_engine nbtwin_engine;

NBTWIN_C_API const char* nbtwin_version(void);
/* Of this thread's last call that failed. It lasts until another fails. */
NBTWIN_C_API const char* nbtwin_last_error(void);
/* Returns how many systems of a batch were at fault in that call, and writes up to `room` of their
 * numbers. If there are any, the others' results stand. */
NBTWIN_C_API int64_t nbtwin_last_error_systems(int64_t* systems, int64_t room);

/* PME, cut-offs of 1 nm, and a GPU if there is one. */
NBTWIN_C_API int nbtwin_default_settings(nbtwin_settings* settings);
/* `types` has two numbers for each type: c6 and c12 with rule 1, else sigma and epsilon. `table`
 * gets 2 * type_count * type_count. */
NBTWIN_C_API int nbtwin_combine_lj(int rule, int64_t type_count, const double* types,
                                   double* table);

/* On failure `*engine` is null. */
NBTWIN_C_API int nbtwin_create(const nbtwin_system* system, const nbtwin_settings* settings,
                               nbtwin_engine** engine);
/* An engine that takes many systems in one step. In a step's arrays, the values of each system
 * follow those of the last, so `energies` has NBTWIN_ENERGY_ROOM doubles for each. A system that is
 * named more than once has replicas, which share its topology. */
NBTWIN_C_API int nbtwin_create_batch(const nbtwin_system* const* systems, int64_t count,
                                     const nbtwin_settings* settings, nbtwin_engine** engine);
/* Takes null too. */
NBTWIN_C_API void nbtwin_destroy(nbtwin_engine* engine);

/* With every array in device memory it only queues work on the stream, and after the first step it
 * may be captured in a CUDA graph. `nbtwin_synchronize` or a later step then reports any fault. */
NBTWIN_C_API int nbtwin_compute(nbtwin_engine* engine, const nbtwin_step* step);
NBTWIN_C_API int nbtwin_synchronize(nbtwin_engine* engine, void* stream);

/* `type` and `memory` are as in a step. From device memory it only queues work. */
NBTWIN_C_API int nbtwin_set_charges(nbtwin_engine* engine, const void* charges, int type,
                                    int memory, void* stream);
/* Takes the parameters of a system of as many atoms and groups. A captured graph must be captured
 * again. */
NBTWIN_C_API int nbtwin_set_parameters(nbtwin_engine* engine, const nbtwin_system* system,
                                       void* stream);
NBTWIN_C_API int nbtwin_set_lambdas(nbtwin_engine* engine, double coulomb, double lj);
/* Those two set all systems of a batch, and these set one. */
NBTWIN_C_API int nbtwin_set_parameters_at(nbtwin_engine* engine, int64_t index,
                                          const nbtwin_system* system, void* stream);
NBTWIN_C_API int nbtwin_set_lambdas_at(nbtwin_engine* engine, int64_t index, double coulomb,
                                       double lj);
/* Writes the sites among `positions`. Their form, the box and the stream are the step's. */
NBTWIN_C_API int nbtwin_construct_sites(nbtwin_engine* engine, const nbtwin_step* step,
                                        void* positions);

/* Waits for the device. */
NBTWIN_C_API int nbtwin_get_info(const nbtwin_engine* engine, nbtwin_info* info);
/* With the engine's choices filled in, which happens at the first step. Its pointers last as those
 * of `nbtwin_info` do. */
NBTWIN_C_API int nbtwin_get_settings(const nbtwin_engine* engine, nbtwin_settings* settings);
NBTWIN_C_API int nbtwin_get_settings_at(const nbtwin_engine* engine, int64_t index,
                                        nbtwin_settings* settings);

#ifdef __cplusplus
}
#endif
#endif
