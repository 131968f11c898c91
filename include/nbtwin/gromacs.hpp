#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "nbtwin/error.hpp"
#include "nbtwin/export.hpp"
#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

// Readers of GROMACS's text inputs. A file that is wrong, or that asks for nonbonded physics which
// the engine lacks, throws an input `Error` of the form "file:line: cause".
namespace nbtwin::gromacs {

/// The name columns of one line of a .gro file, byte for byte.
struct AtomLabel {
  std::array<char, 5> residue_number{};
  std::array<char, 5> residue{};
  std::array<char, 5> atom{};
  bool operator==(const AtomLabel&) const = default;
};

/// The first frame of a .gro file.
struct Frame {
  std::string title;
  std::vector<AtomLabel> labels;
  std::vector<Vec3> positions;
  std::vector<Vec3> velocities;  ///< nm/ps; empty if the file has none.
  Box box;                       ///< All zeros if the file has none.
};

/// A rigid water: the oxygen, and the two atoms after it.
struct Settle {
  std::int32_t oxygen = 0;
  double d_oh = 0;
  double d_hh = 0;
};

/// What the .mdp says about dynamics, with GROMACS's defaults. A bad value that changes no force
/// does not make `load` fail. Choices are spelt in lower case with hyphens, as in "v-rescale".
struct Dynamics {
  std::string integrator = "md";
  double dt = 0.001;
  std::int64_t nsteps = 0;
  bool continuation = false;
  std::string constraints = "none";
  std::string tcoupl = "no";
  std::vector<std::string> tc_grps;
  std::vector<double> tau_t;  ///< One for each group.
  std::vector<double> ref_t;  ///< The same.
  std::int64_t nsttcouple = -1;
  std::string pcoupl = "no";
  bool gen_vel = false;
  double gen_temp = 300;
  std::int64_t gen_seed = -1;
  std::int64_t ld_seed = -1;
  std::string comm_mode = "linear";
  std::vector<std::string> comm_grps;
  std::int64_t nstcomm = 100;
  std::int64_t nstcalcenergy = 100;
  double verlet_buffer_tolerance = 0.005;
  double tinit = 0;            ///< The time of step 0.
  std::int64_t init_step = 0;  ///< The number of the first step.

  /// Options in use that add other forces or steer the motion, such as "pull" or "freezegrps".
  std::vector<std::string> other_options;
  /// "file:line: cause" for each value above that could not be read and so kept its default.
  std::vector<std::string> problems;
  std::int64_t nstdhdl = 50;
};

/// The lambdas at one step of a run.
struct LambdaState {
  Lambdas nonbonded;
  double mass = 0;
  double fep = 0;  ///< That of `fep-lambdas`, which a frame of a .trr file carries.
};

/// How `delta-lambda` moves the lambdas from step to step. Without free energy they are all 0.
struct NBTWIN_API LambdaSchedule {
  /// With `states`, 0 stands for the first and 1 for the last. Without any, it is every lambda.
  double start = 0;
  double per_step = 0;
  std::vector<LambdaState> states;

  /// As in mdrun, they stop at 0, and at the last of the states.
  [[nodiscard]] LambdaState at(std::int64_t step) const;
};

/// The states of the .mdp's lambda vectors.
struct LambdaVectors {
  std::vector<std::string> components;      ///< Those that have a vector: "coul", "vdw", "fep".
  std::vector<std::vector<double>> values;  ///< For each state, a value for each component.
  std::vector<Lambdas> nonbonded;           ///< For each state.
  std::int64_t state = -1;                  ///< `init-lambda-state`; -1 with `init-lambda`.
  std::int64_t first_other = 0;             ///< The state that is first in `other_states`.
};

struct Files {
  std::filesystem::path mdp;
  std::filesystem::path gro;
  std::filesystem::path top;
  /// Searched for #include files after the .mdp's `include` option and before `GMXLIB`.
  std::vector<std::filesystem::path> include_directories;
  /// The groups for `energygrps`. If it is empty, they are those that grompp makes by default.
  std::filesystem::path ndx{};
};

struct Input {
  System system;  ///< Its types are those in use, numbered as they first appear.
  /// The .mdp sets `coulomb`, `lj` and `free_energy`. A PME grid is fixed, as grompp fixes it, and
  /// the lambdas are those of `init-step`.
  Settings settings;
  Frame frame;
  Dynamics dynamics;
  std::vector<double> masses;               ///< One for each particle, in g/mol.
  std::vector<std::int32_t> virtual_sites;  ///< Ascending. They are particles like any other.
  std::vector<Settle> settles;
  /// The bonded, constraint, restraint and virtual-site sections that the molecules use, other
  /// than [ settles ] and [ pairs ]: "angles", "bonds". Sorted. Only their exclusions are kept.
  std::vector<std::string> other_sections;
  std::vector<std::string> notes;  ///< Lines that the user should see.
  /// `system.sites` is left empty; `enable_sites` moves these there.
  std::vector<VirtualSite> site_constructions;
  /// "file:line: cause" if the sites cannot be constructed; `site_constructions` is empty then.
  std::string site_problem;
  std::vector<std::string> group_names;  ///< One for each of the system's groups.
  LambdaSchedule lambda_schedule;
  std::vector<std::filesystem::path> files;  ///< All that were named or included.
  LambdaVectors lambda_vectors;
};

/// Reads the three files as grompp does.
[[nodiscard]] NBTWIN_API Input load(const Files& files);

/// Reads a run input file of GROMACS 2019 to 2026. A .gro, .pdb or .g96 file, if one is named,
/// replaces its frame.
[[nodiscard]] NBTWIN_API Input load_tpr(const std::filesystem::path& tpr,
                                        const std::filesystem::path& coordinates = {});

/// Makes some groups of an index file the energy groups; the other atoms are a last one, "rest".
/// Without `names` they are those of the input's own energy groups, or else all in the file.
NBTWIN_API void read_energy_groups(const std::filesystem::path& ndx,
                                   const std::vector<std::string>& names, Input& input);

/// Has the engine place the virtual sites and spread their forces. Throws any `site_problem`.
NBTWIN_API void enable_sites(Input& input);

[[nodiscard]] NBTWIN_API Frame read_gro(const std::filesystem::path& path);

/// Writes positions with 3 decimals, and velocities, if there are any, with 4. Throws if a number
/// does not fit its column.
NBTWIN_API void write_gro(std::ostream& out, const Frame& frame);

}  // namespace nbtwin::gromacs
