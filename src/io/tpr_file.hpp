#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/binary_reader.hpp"
#include "io/mdp_file.hpp"
#include "nbtwin/gromacs.hpp"

// What a .tpr file holds, as far as it is used. Every index in it has been checked.
namespace nbtwin::gromacs::tpr {

/// The format numbers at which something that is read, or skipped, changed.
namespace since {
inline constexpr int gromacs_2019 = 116;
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

struct Atom {
  double mass = 0;
  std::array<double, 2> charge{};  ///< In states A and B.
  std::array<std::int32_t, 2> type{};
  std::int32_t particle = 0;  ///< 0 atom, 1 nucleus, 2 shell, 3 bond, 4 virtual site.
  std::int32_t residue = 0;
  std::int32_t name = 0;  ///< In `Contents::names`.
};

struct Residue {
  std::int32_t name = 0;
  std::int32_t number = 0;
};

enum class Use { none, lj, pair, charged_pair, plain_pair, settle, site };

/// A line of a section that is kept.
struct Interaction {
  Use use = Use::none;
  SiteKind site = SiteKind::on_atom;
  std::size_t atom_count = 0;
  std::array<std::int32_t, 5> atoms{};
  std::array<double, 5> parameters{};
};

struct Molecule {
  std::int32_t name = 0;
  std::vector<Atom> atoms;
  std::vector<Residue> residues;
  std::vector<Interaction> interactions;
  std::set<std::string_view> other_sections;
  std::vector<Exclusion> exclusions;  ///< Each once, sorted and with i < j.
};

struct Block {
  std::int32_t molecule = 0;
  std::int32_t copies = 0;
};

/// A division of the atoms into groups.
struct Groups {
  std::vector<std::int32_t> names;
  std::vector<std::uint8_t> of_atom;  ///< Empty if all are in the first.
};

struct Contents {
  int format = 0;
  std::int32_t atom_count = 0;
  std::vector<std::string> names;
  std::int32_t title = 0;
  std::int32_t type_count = 0;
  std::vector<LjPair> lj_table;
  double fudge_qq = 1;
  std::vector<Molecule> molecules;
  std::vector<Block> blocks;
  Molecule between_molecules;                 ///< It has no atoms and refers to the system's.
  std::vector<std::int32_t> exclusion_group;  ///< Atoms that all exclude each other.
  Groups thermostat_groups;
  Groups energy_groups;
  Groups motion_groups;
  Frame frame;                           ///< Without title and labels.
  std::vector<MdpFile::Option> options;  ///< The run parameters, as an .mdp would give them.
};

[[nodiscard]] Contents read(const std::filesystem::path& path);

// The parts of `read`.
void read_topology(BinaryReader& in, Contents& contents);
void read_parameters(BinaryReader& in, Contents& contents);

}  // namespace nbtwin::gromacs::tpr
