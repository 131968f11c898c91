// Keeps engines up with LAMMPS's atoms, and adds their results to a style's.
#pragma once

#include <optional>

#include "nbtwin/mpi.hpp"
#include "partners.hpp"

namespace nbtwin::lammps {

/// What a style is asked for in one step.
struct Request {
  AtomArrays arrays;
  bool totals = false;
};

/// All members are collective, and throw the same `Error` on all ranks.
class Provider {
 public:
  /// See `ForceField` for `own_style`.
  Provider(Lammps& lmp, LAMMPS_NS::Pair* own_style) : lmp_(lmp), style_(own_style) {}

  /// The next step reads the styles again. With `announces`, it also says where it computes.
  void forget_styles(bool announces);

  /// LAMMPS's pair terms. The totals add up over the ranks.
  [[nodiscard]] Totals pairs(const Request& request);
  /// LAMMPS's kspace terms, times `scale`. Each rank gets the whole totals.
  [[nodiscard]] Totals mesh(const Request& request, double scale);

 private:
  /// One engine, whose results count `weight` times. The first has all charges and the longest
  /// range. The others have a shorter range, or a `ChargeSubset`.
  struct Layer {
    Settings settings;
    System system;
    double weight = 1;
    std::unique_ptr<mpi::Engine> engine;
  };

  void follow();
  [[nodiscard]] bool atoms_have_changed() const;
  void read_atoms();
  [[nodiscard]] std::vector<Layer> make_layers(const Kinds& kinds) const;
  void adopt(std::vector<Layer> layers, const std::vector<std::int32_t>& ids);
  /// Returns the totals of the whole system.
  Totals run(Layer& layer, Terms terms, double weight, const Request& request);
  /// Of the layer's charges on this rank, times `weight`. With `at_sites`, where the engine has it.
  double add_self_terms(const Layer& layer, double weight, bool at_sites,
                        const Request& request) const;
  void announce();

  Lammps& lmp_;
  LAMMPS_NS::Pair* style_;
  RangeReader reader_;
  std::unique_ptr<ForceField> field_;
  bool announces_ = false;

  // As LAMMPS had them at the last reading.
  std::vector<int> types_;
  std::vector<double> charges_;

  std::vector<Site>
      sites_;  ///< The engine's particles: the own atoms, and then the massless sites.
  std::vector<std::int32_t> ids_;
  Partners partners_;
  std::vector<Layer> layers_;

  Box box_;
  std::vector<Vec3> positions_, forces_;
  std::vector<double> energies_;
  std::vector<Virial> virials_;
};

}  // namespace nbtwin::lammps
