// A topology's atom types and their pair parameters.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gromacs/text.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::gromacs {

/// {c6, c12} under combination rule 1, else {sigma, epsilon}.
using LjParameters = std::array<double, 2>;

enum class ParticleKind { atom, shell, virtual_site };

struct AtomType {
  std::string name;
  double mass = 0;
  double charge = 0;
  ParticleKind kind = ParticleKind::atom;
  LjParameters lj{};
  std::int64_t atomic_number = -1;  ///< -1 if it is not given.
};

/// The nonbonded parameters of a topology. Each `read_` member takes one line of its section.
class ForceField {
 public:
  /// Of types that have been combined, as in a .tpr file: `table` is as `System::lj_table`.
  [[nodiscard]] static ForceField from_table(std::int32_t type_count, std::vector<LjPair> table);

  void read_defaults(const Record& line, Notes& notes);
  void read_atom_type(const Record& line, Notes& notes);
  void read_nonbond_params(const Record& line, Notes& notes);
  void read_pair_type(const Record& line, Notes& notes);

  /// Adds the type of decoupled atoms, which no line can name, and returns its index.
  std::int32_t add_type_without_lj();

  [[nodiscard]] bool has_defaults() const { return has_defaults_; }
  [[nodiscard]] double fudge_qq() const { return fudge_qq_; }
  /// The index of the type that word `index` of the line names.
  [[nodiscard]] std::int32_t find_type(const Record& line, std::size_t index) const;
  [[nodiscard]] const AtomType& type(std::int32_t index) const { return types_[index]; }
  [[nodiscard]] std::size_t type_count() const { return types_.size(); }

  [[nodiscard]] LjPair convert(const LjParameters& parameters) const;
  /// The LJ of a 1-4 pair whose own line gives none.
  [[nodiscard]] LjPair lj_14(std::int32_t s, std::int32_t t, const Location& where) const;
  /// `System::lj_table` for these types, in this order.
  [[nodiscard]] std::vector<LjPair> lj_table(const std::vector<std::int32_t>& types,
                                             const Location& where) const;

 private:
  using PairTable = std::map<std::pair<std::int32_t, std::int32_t>, LjParameters>;

  [[nodiscard]] LjParameters read_lj(const Record& line, std::size_t first) const;
  void read_override(const Record& line, PairTable& table, Notes& notes) const;

  bool has_defaults_ = false;
  CombinationRule rule_ = CombinationRule::geometric_c6_c12;
  bool generate_pairs_ = false;
  double fudge_lj_ = 1;
  double fudge_qq_ = 1;
  std::vector<AtomType> types_;
  std::map<std::string, std::int32_t, std::less<>> type_index_;
  PairTable nonbond_params_;
  PairTable pair_types_;
  std::vector<LjPair> combined_;  ///< Only from `from_table`.
};

}  // namespace nbtwin::gromacs
