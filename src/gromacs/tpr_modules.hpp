#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "gromacs/binary_reader.hpp"

// The parts of a .tpr file's run parameters that are only there when their feature is on.
namespace nbtwin::gromacs::tpr {

void skip_expanded_ensemble(BinaryReader& in, int format, std::int64_t states);
void skip_pulling(BinaryReader& in, int format);
void skip_awh(BinaryReader& in, int format);
void skip_rotation(BinaryReader& in);
void skip_ion_swaps(BinaryReader& in);

/// The tree in which newer features keep their options. Of its flags and numbers, this gives those
/// that are not 0, each under the last two keys that lead to it: "colvars-active", "x-E0".
[[nodiscard]] std::map<std::string, double> read_option_tree(BinaryReader& in);

}  // namespace nbtwin::gromacs::tpr
