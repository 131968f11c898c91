#pragma once

#include <cstddef>
#include <cstdint>

// What the readers refuse to go past. docs/inputs.md states each of them.
namespace nbtwin::gromacs {

/// After macros are expanded and continued lines joined.
inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_include_depth = 64;
inline constexpr std::size_t max_includes = 100'000;
/// The LJ table grows with the square.
inline constexpr std::size_t max_types_in_use = 8192;
inline constexpr std::size_t max_molecule_exclusions = 50'000'000;
/// In a molecule whose inner pairs couple-moltype lists one by one.
inline constexpr std::size_t max_decoupled_atoms = 5000;
/// Entries of `System::sites`, on average.
inline constexpr std::int64_t max_site_atoms_per_atom = 16;
/// Of exclusions, and of 1-4 pairs, in the whole system.
inline constexpr std::int64_t max_listed_pairs = 1'000'000'000;
inline constexpr std::size_t max_mdp_options = 100'000;

}  // namespace nbtwin::gromacs
