// One molecule type of a topology.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gromacs/force_field.hpp"
#include "gromacs/text.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

struct AtomState {
  std::int32_t type = 0;  ///< In the force field.
  double charge = 0;
  double mass = 0;
};

struct Atom {
  std::string name;
  std::string residue;
  AtomState a;
  AtomState b;  ///< The same as `a` without free energy.
  ParticleKind kind = ParticleKind::atom;
};

struct Pair {
  ScaledPair in_a;
  std::optional<LjPair> lj_in_b{};  ///< Only for a pair that follows its atoms' charges.
};

/// A [ moleculetype ], with atoms numbered from 0.
struct Molecule {
  std::string name;
  std::int64_t exclusion_depth =
      0;  ///< nrexcl: atoms this many bonds apart, or fewer, are excluded.
  std::vector<Atom> atoms;
  std::vector<Exclusion> bonds;       ///< Only those that generate exclusions.
  std::vector<Exclusion> exclusions;  ///< Those of [ exclusions ].
  std::vector<Pair> pairs;
  std::vector<Settle> settles;
  std::set<std::string_view> other_sections;
  std::vector<VirtualSite> sites;
  std::string site_problem;  ///< Why `sites` is incomplete, if it is.
};

/// Word `index` of the line as an atom, from 0, of `count`.
[[nodiscard]] std::int32_t atom_index(const Record& line, std::size_t index, std::size_t count);

/// One line of [ atoms ], which must be atom `index`. Its B columns count only `with_b`.
[[nodiscard]] Atom read_atom(const Record& line, std::size_t index, bool with_b,
                             const ForceField& force_field, Notes& notes);
/// One line of [ pairs ], between `first` and `second`, without the atoms' numbers.
[[nodiscard]] Pair read_pair(const Record& line, const Atom& first, const Atom& second, bool with_b,
                             const ForceField& force_field, Notes& notes);
/// The same for [ pairs_nb ].
[[nodiscard]] Pair read_plain_pair(const Record& line, const ForceField& force_field);
[[nodiscard]] Settle read_settle(const Record& line, std::size_t atom_count);
void read_exclusions(const Record& line, Molecule& molecule, Notes& notes);
/// The function type at word `index`, which is 1 if the line has none and at most `highest`.
[[nodiscard]] std::int64_t function_type(const Record& line, std::size_t index,
                                         std::int64_t highest, Notes& notes);

/// The exclusions from bonds and from [ exclusions ], each once, sorted and with i < j.
[[nodiscard]] std::vector<Exclusion> all_exclusions(const Molecule& molecule,
                                                    const Location& where);

}  // namespace nbtwin::gromacs
