// Reads a .top file.
#pragma once

#include <cstdint>
#include <vector>

#include "gromacs/force_field.hpp"
#include "gromacs/molecule.hpp"
#include "gromacs/preprocessor.hpp"

namespace nbtwin::gromacs {

/// One line of [ molecules ].
struct Block {
  std::size_t molecule = 0;
  std::int64_t copies = 0;  ///< At least 1.
  std::int64_t first_atom = 0;
};

/// A topology with each molecule type held once, so its size is that of the files.
struct Topology {
  ForceField force_field;
  std::vector<Molecule> molecules;
  std::vector<Block> blocks;
  std::int64_t atom_count = 0;
  /// [ intermolecular_interactions ]. It has no atoms of its own and refers to the system's.
  Molecule between_molecules;

  /// The molecule types that the system holds, each once, as they first appear.
  [[nodiscard]] std::vector<std::size_t> molecules_in_use() const;

  /// Calls `visit(molecule, first_atom)` for every molecule of the system, in order.
  template <class Visit>
  void for_each_molecule(const Visit& visit) const {
    for (const Block& block : blocks) {
      const Molecule& molecule = molecules[block.molecule];
      const std::int64_t size = std::ssize(molecule.atoms);
      for (std::int64_t copy = 0; copy < block.copies; ++copy) {
        visit(molecule, static_cast<std::int32_t>(block.first_atom + copy * size));
      }
    }
  }
};

/// The columns of state B count only `with_b`.
[[nodiscard]] Topology read_topology(Preprocessor& source, bool with_b, Notes& notes);

}  // namespace nbtwin::gromacs
