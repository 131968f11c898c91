#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "gromacs/binary_reader.hpp"
#include "gromacs/mdp_file.hpp"
#include "gromacs/topology.hpp"

// What a .tpr file holds, as far as it is used. Every index in it has been checked.
namespace nbtwin::gromacs::tpr {

/// The format numbers at which something that is read, or skipped, changed.
namespace since {
inline constexpr int internal_parameters = 117;
inline constexpr int site_2fd = 118;
inline constexpr int packed_body = 119;
inline constexpr int exclusion_group = 120;
inline constexpr int site_1 = 121;
inline constexpr int multiple_time_steps = 122;
inline constexpr int pull_expression = 124;
inline constexpr int gapsys = 125;
inline constexpr int short_thole = 127;
inline constexpr int no_atomic_numbers = 128;
inline constexpr int ensemble_temperature = 129;
inline constexpr int awh_growth = 130;
inline constexpr int mass_repartition = 131;
inline constexpr int awh_scaling = 132;
inline constexpr int pressure_tolerance = 133;
inline constexpr int martini_b_states = 134;
inline constexpr int several_centres = 135;
inline constexpr int histogram_counts = 136;
inline constexpr int neural_network = 137;
inline constexpr int awh_tolerance = 138;
}  // namespace since

/// The formats of the releases 2019 to 2026. Those between them are of development versions.
inline constexpr std::array release_formats{116, 119, 122, 127, 129, 133, 134, 137, 138};

/// A division of the atoms into groups.
struct Groups {
  std::vector<std::string> names;
  std::vector<std::uint8_t> of_atom;  ///< Empty if all are in the first.
};

struct Contents {
  int format = 0;
  Topology topology;
  /// For each molecule type, those of its atoms; none if it has one residue.
  std::vector<std::vector<std::int32_t>> residue_numbers;
  std::vector<std::int32_t> exclusion_group;  ///< Atoms that all exclude each other.
  Groups thermostat_groups;
  Groups energy_groups;
  Groups motion_groups;
  Groups quantum_groups;
  Frame frame;                           ///< Without labels.
  std::vector<MdpFile::Option> options;  ///< The run parameters, as an .mdp would give them.
};

[[nodiscard]] Contents read(const std::filesystem::path& path);

// The parts of `read`.
void read_topology(BinaryReader& in, Contents& contents);
void read_parameters(BinaryReader& in, Contents& contents);

}  // namespace nbtwin::gromacs::tpr
