#include "reference/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "nbtwin/error.hpp"

namespace nbtwin::reference {
namespace {

void add_states(Model& model) {
  const System& system = model.system;
  State& b = model.states[1];
  model.states.fill({system.charges, system.types, {}});
  model.perturbed.resize(model.atoms());
  for (const PerturbedAtom& change : system.perturbed_atoms) {
    b.charges[change.atom] = change.charge;
    b.types[change.atom] = change.type;
    model.perturbed[change.atom] = true;
  }
  for (State& state : model.states) {
    for (const std::int32_t type : state.types) {
      const double c6 = model.dispersion.beta() > 0 ? model.lj(type, type).c6 : 0;
      state.mesh_roots.push_back(std::sqrt(std::max(c6, 0.0)));
    }
  }

  const auto in_b = [&](const ScaledPair& pair, double charge_product, const LjPair& lj) {
    const double following = pair.charge_scale * b.charges[pair.i] * b.charges[pair.j];
    return Coupling{pair.charge_scale != 0 ? following : charge_product, lj};
  };
  for (const ScaledPair& pair : system.pairs) {
    const bool follows =
        pair.charge_scale != 0 && (model.perturbed[pair.i] || model.perturbed[pair.j]);
    model.pairs_in_b.push_back(follows ? std::optional(in_b(pair, 0, pair.lj)) : std::nullopt);
  }
  for (const PerturbedPair& change : system.perturbed_pairs) {
    model.pairs_in_b[change.pair] =
        in_b(system.pairs[change.pair], change.charge_product, change.lj);
  }
}

}  // namespace

Model make_model(const System& system, const Settings& settings) {
  // All pairs of this many atoms take a few minutes on one core.
  constexpr std::size_t most_atoms = 100'000;
  const std::size_t atoms = system.charges.size();
  if (atoms > most_atoms) {
    throw Error(ErrorKind::input,
                fmt::format("the system is too large for the reference backend, which visits all "
                            "pairs: it has {} atoms and the limit is {}; use another backend",
                            atoms, most_atoms));
  }
  std::vector<std::vector<std::int32_t>> excluded(atoms);
  for (const auto [i, j] : system.exclusions) {
    if (i == j) continue;
    excluded[i].push_back(j);
    excluded[j].push_back(i);
  }
  for (auto& partners : excluded) {
    std::sort(partners.begin(), partners.end());
    partners.erase(std::unique(partners.begin(), partners.end()), partners.end());
  }
  Model model{system, settings, Electrostatics(settings.coulomb), MeshDispersion(settings.lj),
              std::move(excluded)};
  add_states(model);
  model.further = further_potentials(system);
  return model;
}

}  // namespace nbtwin::reference
