#include "tool/cli/options.hpp"

#include "plan/validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "gromacs/fixed_grid.hpp"
#include "nbtwin/engine.hpp"

namespace nbtwin::cli {
namespace {

constexpr int max_threads = 4096;
constexpr const char* default_coordinates = "conf.gro";

/// An option that takes the `name` of one of `values`.
template <class Enum>
void add_choice(CLI::App& parser, const std::string& flag, Enum& target,
                const std::vector<Enum>& values, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Enum value : values) names.emplace_back(name(value));
  const auto assign = [&target, values](const std::string& text) {
    for (const Enum value : values) {
      if (name(value) == text) target = value;
    }
  };
  parser.add_option_function<std::string>(flag, assign, help)
      ->check(CLI::IsMember(names))
      ->option_text(fmt::format("{}", fmt::join(names, "|")));
}

void override_pme(const std::vector<double>& values, CoulombSettings& coulomb) {
  if (coulomb.method != CoulombMethod::pme) {
    throw Error(ErrorKind::input, "--pme: the .mdp's coulombtype is not PME");
  }
  const auto whole = [&](std::size_t k) {
    if (!(values[k] >= 0 && values[k] <= 1e9) || values[k] != static_cast<int>(values[k])) {
      throw Error(ErrorKind::input, fmt::format("--pme: {} is not a whole number", values[k]));
    }
    return static_cast<int>(values[k]);
  };
  coulomb.cutoff = values[0];
  coulomb.pme.tolerance = values[1];
  coulomb.pme.order = whole(2);
  if (coulomb.pme.order < 4 || coulomb.pme.order > 6) {
    throw Error(ErrorKind::input, fmt::format("--pme: the order is {}, not 4, 5 or 6", values[2]));
  }
  coulomb.pme.grid = {whole(3), whole(4), whole(5)};
}

gromacs::Input read_files(const CommonOptions& options) {
  if (options.coordinates == "") throw Error(ErrorKind::input, "-c: the file's name is empty");
  gromacs::Input input =
      options.tpr
          ? gromacs::load_tpr(*options.tpr, options.coordinates.value_or(""))
          : gromacs::load({options.mdp,
                           options.coordinates.value_or(default_coordinates),
                           options.top,
                           {options.include_directories.begin(), options.include_directories.end()},
                           options.ndx});
  if (options.ndx.empty() || (!options.tpr && options.groups.empty())) return input;
  try {
    gromacs::read_energy_groups(options.ndx, options.groups, input);
  } catch (const Error& error) {
    if (!options.groups.empty()) throw;
    throw Error(error.kind(), fmt::format("{}; --groups names the groups to take", error.what()));
  }

  return input;
}

}  // namespace

void add_backend_options(CLI::App& parser, BackendOptions& options) {
  add_choice(parser, "--backend", options.backend,
             {BackendKind::automatic, BackendKind::cuda, BackendKind::cpu, BackendKind::reference},
             "auto takes a working GPU, else the CPU; cuda never falls back");
  parser.add_option("--device", options.device, "The GPU, by any name that `nbtwin devices` lists")
      ->option_text("D");
  parser
      .add_option("--threads", options.threads, "CPU threads (default: 0, all that are available)")
      ->check(CLI::Range(0, max_threads))
      ->option_text("N");
  add_choice(parser, "--simd", options.simd,
             {Simd::automatic, Simd::sse2, Simd::avx2, Simd::avx512, Simd::neon},
             "CPU instruction set; auto takes the widest");
  parser.add_flag("--debug", options.debug,
                  "Wait for every stage, poison buffers and check indices");
  parser.add_flag("--json", options.json, "Print one JSON object in place of the table");
}

void apply(const BackendOptions& options, Settings& settings) {
  settings.backend = options.backend;
  settings.device = options.device;
  settings.threads = options.threads;
  settings.simd = options.simd;
  settings.debug.checks = options.debug;
}

void add_common_options(CLI::App& parser, CommonOptions& options) {
  CLI::Option* tpr =
      parser.add_option("-s", options.tpr, "A run input file, in place of -f, -c and -p")
          ->option_text("TPR");
  parser.add_option("-f", options.mdp, "Run parameters (default: grompp.mdp)")
      ->excludes(tpr)
      ->option_text("MDP");
  parser
      .add_option("-c", options.coordinates,
                  "Coordinates and box: .gro, .pdb or .g96 (default: conf.gro, or the .tpr's)")
      ->option_text("FILE");
  parser.add_option("-p", options.top, "Topology (default: topol.top)")
      ->excludes(tpr)
      ->option_text("TOP");
  CLI::Option* ndx =
      parser
          .add_option("-n", options.ndx,
                      "Index file for the energy groups (default: grompp's own groups)")
          ->option_text("NDX");
  parser
      .add_option("--groups", options.groups,
                  "Its groups to take (default: energygrps, or with a .tpr that has none, all)")
      ->delimiter(',')
      ->needs(ndx)
      ->option_text("A,B");
  parser
      .add_option("-I", options.include_directories,
                  "Look here for #include files, before GMXLIB; may be repeated")
      ->excludes(tpr)
      ->allow_extra_args(false)
      ->option_text("DIR");
  add_backend_options(parser, options);
  parser.add_flag("--exact", options.exact, "The same bits on CUDA and on the CPU, on every run");
  CLI::Option* tune = parser.add_flag(
      "--tune", options.tune, "Choose the fastest PME settings that are as accurate as the .mdp's");
  parser
      .add_option("--force-error", options.force_error,
                  "Tune for this RMS force error, relative to the RMS force")
      ->check(CLI::PositiveNumber)
      ->needs(tune)
      ->option_text("E");
  CLI::Option* pme = parser
                         .add_option("--pme", options.pme,
                                     "PME settings in place of the .mdp's, as --tune reports them")
                         ->delimiter(',')
                         ->expected(6)
                         ->option_text("CUTOFF,RTOL,ORDER,NX,NY,NZ");
  parser.add_flag("--prolate", options.prolate, "Those settings are of the prolate splitting")
      ->needs(pme);
  parser.add_option("--buffers", options.buffers, "Pair-list buffers in nm (default: chosen)")
      ->delimiter(',')
      ->expected(2)
      ->option_text("INNER,OUTER");
  CLI::Option* true_virial =
      parser.add_flag("--true-virial")
          ->description("The virial is the derivative of the energy (default)");
  parser
      .add_flag("--gromacs-virial", options.gromacs_virial,
                "With a net charge or a dipole term, give GROMACS's virial, which is not")
      ->excludes(true_virial);
  parser.add_flag("--spread-sites", options.spread_sites,
                  "Construct the virtual sites, and move their forces to their atoms");
}

void add_replica_option(CLI::App& parser, std::size_t& replicas) {
  parser
      .add_option("--replicas", replicas,
                  "Copies of the system to run in one batch, with their own seeds")
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{max_systems}));
}

void add_rerun_options(CLI::App& parser, RerunOptions& options) {
  CLI::Option* rerun =
      parser.add_option("--rerun", options.trajectory, "Take each frame of an .xtc or .trr file")
          ->option_text("FILE");
  parser.add_option("--frames", options.frames, "With --rerun, only the first so many")
      ->check(CLI::Range(std::int64_t{1}, std::numeric_limits<std::int64_t>::max()))
      ->needs(rerun)
      ->option_text("N");
}

gromacs::Input load_input(const CommonOptions& options) {
  gromacs::Input input = read_files(options);
  apply(options, input.settings);
  input.settings.exact = options.exact;
  input.settings.tune = options.tune;
  input.settings.force_error = options.force_error;
  CoulombSettings& coulomb = input.settings.coulomb;
  coulomb.pme.gromacs_background_virial =
      options.gromacs_virial && coulomb.method == CoulombMethod::pme;
  if (options.spread_sites) gromacs::enable_sites(input);
  if (!options.pme.empty()) {
    override_pme(options.pme, coulomb);
    if (options.prolate) coulomb.pme.splitting = Splitting::prolate;
    gromacs::fix_grid(input.settings, input.frame.box);
  }
  if (!options.buffers.empty()) {
    input.settings.list.inner_buffer = options.buffers[0];
    input.settings.list.outer_buffer = options.buffers[1];
  }
  options.venue->adapt(input);
  return input;
}

}  // namespace nbtwin::cli
