#include "provider.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace nbtwin::lammps {
namespace {

/// `unit` is the engine's energy in LAMMPS's units.
Stress stress_of(const Virial& v, double unit) {
  Stress stress{v[0][0], v[1][1], v[2][2], v[0][1], v[0][2], v[1][2]};
  for (double& element : stress) element *= -2 * unit;
  return stress;
}

bool are_equal(const System& a, const System& b) {
  const auto same = [](const Exclusion& p, const Exclusion& q) { return p.i == q.i && p.j == q.j; };
  return a.charges == b.charges && a.types == b.types && a.lj_table == b.lj_table &&
         a.buckingham_table == b.buckingham_table && a.pair_tables == b.pair_tables &&
         std::ranges::equal(a.exclusions, b.exclusions, same);
}

bool on_any_rank(const Lammps& lmp, bool own) {
  std::vector<int> flag{own ? 1 : 0};
  unite(lmp, flag);
  return flag[0] != 0;
}

}  // namespace

void Provider::forget_styles(bool announces) {
  field_.reset();
  announces_ = announces_ || announces;
}

Totals Provider::pairs(const Request& request) {
  follow();
  Totals totals;
  for (Layer& layer : layers_) {
    const Totals whole = run(layer, Terms::short_range, layer.weight, request);
    totals.coulomb += add_self_terms(layer, -layer.weight, true, request);
    if (lmp_.comm->me != 0) continue;
    totals.vdw += whole.vdw;
    totals.coulomb += whole.coulomb;
    for (std::size_t k = 0; k < whole.stress.size(); ++k) totals.stress[k] += whole.stress[k];
  }
  partners_.compute(lmp_, *field_, request.arrays, totals);
  announce();
  return totals;
}

Totals Provider::mesh(const Request& request, double scale) {
  follow();
  Totals totals = run(layers_.front(), Terms::mesh, scale, request);
  const double own = add_self_terms(layers_.front(), scale, false, request);
  if (request.totals) totals.coulomb += sum_over_ranks(lmp_, own);
  announce();
  return totals;
}

void Provider::follow() {
  // A fix may have had the kspace style choose again.
  const LAMMPS_NS::KSpace* kspace = lmp_.force->kspace;
  if (field_ && field_->g_ewald > 0 && field_->g_ewald != kspace->g_ewald) field_.reset();
  try {
    const bool is_new = !field_;
    if (is_new) field_ = std::make_unique<ForceField>(lmp_, style_, reader_);
    if (is_new || lmp_.neighbor->ago == 0 || on_any_rank(lmp_, atoms_have_changed())) read_atoms();
  } catch (...) {
    // A script in Python may go on after the error.
    field_.reset();
    layers_.clear();
    throw;
  }
  box_ = field_->box(lmp_);
  const double* corner = lmp_.domain->boxlo;
  const double length = field_->units.length;
  positions_.resize(sites_.size());
  for (std::size_t k = 0; k < sites_.size(); ++k) {
    const Vec3 x = sites_[k].position(lmp_.atom->x);
    for (std::size_t axis = 0; axis < 3; ++axis)
      positions_[k][axis] = (x[axis] - corner[axis]) * length;
  }
}

bool Provider::atoms_have_changed() const {
  const LAMMPS_NS::Atom& atoms = *lmp_.atom;
  return !std::ranges::equal(types_, std::span(atoms.type, atoms.nlocal)) ||
         !std::ranges::equal(charges_, std::span(atoms.q, charges_.size()));
}

void Provider::read_atoms() {
  const LAMMPS_NS::Atom& atoms = *lmp_.atom;
  types_.assign(atoms.type, atoms.type + atoms.nlocal);
  charges_.assign(atoms.q, atoms.q + (field_->coulomb_cutoff > 0 ? atoms.nlocal : 0));
  const Kinds kinds(lmp_);
  std::vector<std::int32_t> ids(atoms.tag, atoms.tag + atoms.nlocal);
  mpi::Engine::together(lmp_.world, [&] {
    if (atoms.tag_enable == 0) lacks("atom_modify id no");
    const ChargeSites sites(lmp_);
    partners_ = style_ != nullptr ? Partners(lmp_, *field_, kinds, sites) : Partners();
    sites_.clear();
    for (int atom = 0; atom < atoms.nlocal; ++atom) sites_.push_back({atom});
    for (int atom = 0; sites.has_massless_ones() && atom < atoms.nlocal; ++atom) {
      if (atoms.tag[atom] >= ChargeSites::first_massless_id)
        lacks("TIP4P with ids of 2^30 or more");
      const Site site = sites.of(atom);
      if (!site.is_massless()) continue;
      sites_.push_back(site);
      ids.push_back(sites.id_of(site));
      partners_.exclusions.push_back({atoms.tag[atom], ids.back()});
    }
  });
  adopt(make_layers(kinds), ids);
}

std::vector<Provider::Layer> Provider::make_layers(const Kinds& kinds) const {
  std::vector<Layer> layers;
  // `charges` is null for a layer with none.
  const auto add = [&](const Range& range, const ChargeSubset* charges) {
    Layer& layer = layers.emplace_back(Layer{field_->settings, kinds.tables_for(range.system)});
    layer.settings.lj = range.lj;
    if (layers.size() > 1) layer.settings.coulomb.pme.slab = false;
    if (charges == nullptr)
      layer.settings.coulomb = {CoulombMethod::cutoff, range.lj.cutoff, false, 0};
    System& system = layer.system;
    system.exclusions = partners_.exclusions;
    system.charges.resize(sites_.size());
    system.types.reserve(sites_.size());
    for (std::size_t k = 0; k < sites_.size(); ++k) {
      const int atom = sites_[k].atom;
      const int kind = kinds.of(atom);
      system.types.push_back(sites_[k].is_massless() ? kinds.of_massless_sites() : kind);
      if (charges == nullptr || !charges->has_kind[kind]) continue;
      system.charges[atom] = 0;  // An oxygen's moves on to its site.
      system.charges[k] = charges_[atom] * field_->units.charge;
    }
    if (charges != nullptr) layer.weight = charges->weight;
  };

  const bool has_charges = field_->coulomb_cutoff > 0;
  const ChargeSubset all{std::vector(kinds.of_massless_sites(), true), 1};
  for (const Range& range : field_->ranges)
    add(range, layers.empty() && has_charges ? &all : nullptr);
  if (style_ == nullptr || !has_charges) return layers;
  const Range none = empty_range(lmp_, field_->settings.coulomb.cutoff);
  for (const ChargeSubset& subset : kinds.coulomb_corrections()) add(none, &subset);
  return layers;
}

void Provider::adopt(std::vector<Layer> layers, const std::vector<std::int32_t>& ids) {
  for (std::size_t k = 0; k < layers.size(); ++k) {
    Layer& layer = layers[k];
    if (k < layers_.size() && layers_[k].settings == layer.settings) {
      layer.engine = std::move(layers_[k].engine);
      if (!on_any_rank(lmp_, ids != ids_ || !are_equal(layers_[k].system, layer.system))) continue;
    } else {
      if (k < layers_.size()) layers_[k].engine.reset();
      layer.engine = std::make_unique<mpi::Engine>(lmp_.world, layer.settings);
    }
    layer.engine->set_atoms(ids, layer.system);
  }
  layers_ = std::move(layers);
  ids_ = ids;
}

Totals Provider::run(Layer& layer, Terms terms, double weight, const Request& request) {
  const AtomArrays& arrays = request.arrays;
  forces_.resize(sites_.size());
  energies_.resize(arrays.energies != nullptr ? sites_.size() : 0);
  virials_.resize(arrays.stresses != nullptr ? sites_.size() : 0);
  Energies energies;
  Virial virial{};
  Outputs outputs{.forces = forces_, .terms = terms};
  if (request.totals) {
    outputs.energies = &energies;
    outputs.virial = &virial;
  }
  if (!energies_.empty()) outputs.atom_energies = energies_;
  if (!virials_.empty()) outputs.atom_virials = virials_;
  layer.engine->compute(positions_, box_, outputs);

  const double unit = weight / field_->units.energy;
  const double per_force = unit * field_->units.length;
  for (std::size_t k = 0; k < sites_.size(); ++k) {
    const auto [x, y, z] = forces_[k];
    sites_[k].add(arrays, {per_force * x, per_force * y, per_force * z},
                  energies_.empty() ? 0 : unit * energies_[k],
                  virials_.empty() ? Stress{} : stress_of(virials_[k], unit));
  }
  return {unit * energies.lj_short, unit * (energies.coulomb_short + energies.coulomb_reciprocal),
          stress_of(virial, unit)};
}

double Provider::add_self_terms(const Layer& layer, double weight, bool at_sites,
                                const Request& request) const {
  if (field_->g_ewald == 0 || (!request.totals && request.arrays.energies == nullptr)) return 0;
  const double factor = weight * field_->self_energy(lmp_) / std::pow(field_->units.charge, 2);
  double sum = 0;
  for (std::size_t k = 0; k < sites_.size(); ++k) {
    const double energy = factor * layer.system.charges[k] * layer.system.charges[k];
    if (request.arrays.energies != nullptr)
      (at_sites ? sites_[k] : Site{sites_[k].atom}).add(request.arrays, {}, energy, {});
    sum += energy;
  }
  return sum;
}

void Provider::announce() {
  if (!std::exchange(announces_, false)) return;
  const mpi::Engine& engine = *layers_.front().engine;
  std::string line = "computed on " + engine.info().device;
  if (field_->g_ewald > 0) {
    const auto [a, b, c] = engine.settings().coulomb.pme.grid;
    line += ", with a PME grid of " + std::to_string(a) + " x " + std::to_string(b) + " x " +
            std::to_string(c);
  }
  say(lmp_, line);
  if (!engine.info().note.empty()) say(lmp_, engine.info().note);
}

}  // namespace nbtwin::lammps
