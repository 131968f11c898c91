// The options that several commands share.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "nbtwin/gromacs.hpp"
#include "nbtwin/settings.hpp"
#include "tool/cli/command.hpp"
#include "tool/md/venue.hpp"

namespace nbtwin::cli {

/// Where a subcommand computes, and how it reports.
struct BackendOptions {
  BackendKind backend = BackendKind::automatic;
  std::string device;
  int threads = 0;
  Simd simd = Simd::automatic;
  bool debug = false;
  bool json = false;
};

void add_backend_options(CLI::App& parser, BackendOptions& options);
void apply(const BackendOptions& options, Settings& settings);

/// What every subcommand that runs a GROMACS input takes.
struct CommonOptions : BackendOptions {
  const dynamics::Venue* venue = &dynamics::this_process;
  std::string mdp = "grompp.mdp";
  std::optional<std::string> coordinates;  ///< By default conf.gro, or those of the .tpr.
  std::string top = "topol.top";
  std::optional<std::string> tpr;
  std::string ndx;
  std::vector<std::string> groups;
  std::vector<std::string> include_directories;
  bool exact = false;
  bool tune = false;
  bool prolate = false;
  double force_error = 0;
  bool gromacs_virial = false;
  bool spread_sites = false;
  std::vector<double> pme;      ///< Cut-off, tolerance, order and the three grid edges.
  std::vector<double> buffers;  ///< Inner and outer.
};

void add_common_options(CLI::App& parser, CommonOptions& options);

void add_replica_option(CLI::App& parser, std::size_t& replicas);

struct RerunOptions {
  std::optional<std::string> trajectory;
  std::int64_t frames = std::numeric_limits<std::int64_t>::max();
};

void add_rerun_options(CLI::App& parser, RerunOptions& options);

/// Reads the files, and puts the other options into the settings.
[[nodiscard]] gromacs::Input load_input(const CommonOptions& options);

}  // namespace nbtwin::cli
