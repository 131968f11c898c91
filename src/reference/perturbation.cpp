#include "reference/perturbation.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace nbtwin::reference {
namespace {

enum class Role { interacting, excluded, self, scaled };

/// One potential, mixed from both states.
struct Mixture {
  Radial potential;
  double dv_dlambda = 0;
  bool singular = false;  ///< A state that counts has a bare core, at no distance.
};

/// A pair at distance r. Each state's potential is a core, which is taken at the softened
/// distance, and a rest, which takes back the mesh's share and so is taken at r.
class PerturbedPairAt {
 public:
  PerturbedPairAt(const Model& model, Role role, const std::array<Coupling, 2>& states, double r)
      : model_(model), role_(role), states_(states), r_(r) {}

  [[nodiscard]] Mixture coulomb(double lambda) const {
    const Electrostatics& e = model_.electrostatics;
    const auto core = [&](const Coupling& c, double r) {
      if (!has_core() || c.charge_product == 0) return Radial{};
      return c.charge_product *
             (role_ == Role::scaled ? e.strength() * inverse_power(1, r) : e.unscreened(r));
    };
    const bool screened = !has_core() || (role_ == Role::interacting && e.has_mesh());
    Radial unit_rest = screened ? e.excluded(r_) : Radial{};
    // With a mesh, the soft core reaches to the longer cut-off, and only it acts past Coulomb's.
    if (screened && has_core() && r_ >= model_.settings.coulomb.cutoff)
      unit_rest = -1 * e.unscreened(r_);
    const double reach =
        e.has_mesh() ? longest_cutoff(model_.settings) : model_.settings.coulomb.cutoff;
    const auto gapsys = [&](const Coupling& c, double absence) -> std::optional<Softened> {
      const FreeEnergySettings& s = model_.settings.free_energy;
      const double wanted =
          s.gapsys_coulomb_scale * (1 + std::abs(c.charge_product)) * std::pow(absence, 1.0 / 6);
      const double knot = std::min(wanted, reach);
      if (r_ >= knot || c.charge_product == 0) return {};
      const Softened unit = parabola(1, knot, absence);
      const double qq = c.charge_product * e.strength();
      const Radial rest = role_ == Role::scaled ? Radial{} : c.charge_product * e.smooth_rest(r_);
      return Softened{qq * unit.potential + rest, knot == wanted ? qq * unit.by_absence : 0};
    };
    return mix(lambda, model_.settings.free_energy.soft_core_coulomb, core, gapsys,
               [&](const Coupling& c) { return c.charge_product * unit_rest; });
  }

  [[nodiscard]] Mixture lj(double lambda) const {
    const LjSettings& settings = model_.settings.lj;
    const auto core = [&](const Coupling& c, double r) {
      if (!has_core()) return Radial{};
      if (role_ == Role::scaled) return plain_lennard_jones(c.lj, r);
      const Radial further = c.further != nullptr ? (*c.further)(r, settings) : Radial{};
      if (settings.method == LjMethod::cutoff) return lennard_jones(c.lj, r, settings) + further;
      // The core ends where the rest does.
      if (r_ >= settings.cutoff) return Radial{};
      const bool shifted = settings.modifier == LjModifier::potential_shift;
      const double shift = shifted ? plain_lennard_jones(c.lj, settings.cutoff).value : 0;
      return plain_lennard_jones(c.lj, r) - Radial{shift, 0} + further;
    };
    const Radial unit_rest =
        has_core() ? model_.dispersion.interacting(r_) : model_.dispersion.excluded(r_);
    const auto gapsys = [&](const Coupling& c, double absence) -> std::optional<Softened> {
      const FreeEnergySettings& s = model_.settings.free_energy;
      const auto [c6, c12] = c.lj;
      const double sigma6 = c6 > 0 && c12 > 0 ? c12 / c6 : std::pow(s.soft_core_sigma, 6);
      const double knot = s.gapsys_lj_scale * std::pow(26.0 / 7 * sigma6 * absence, 1.0 / 6);
      if (r_ >= knot) return {};
      const auto of_power = [&](int p) {
        const Softened bare = parabola(p, knot, absence);
        if (role_ == Role::scaled) return bare;
        return Softened{
            bare.potential -
                removed_part(bare.potential, ending_of_power(p, settings.cutoff), r_, settings),
            bare.by_absence - removed_part({bare.by_absence, 0}, {}, r_, settings).value};
      };
      return Softened{c12 * of_power(12).potential - c6 * of_power(6).potential,
                      c12 * of_power(12).by_absence - c6 * of_power(6).by_absence};
    };
    return mix(lambda, true, core, gapsys,
               [&](const Coupling& c) { return c.mesh_c6 * unit_rest; });
  }

 private:
  struct Softened {
    Radial potential;
    double by_absence;  ///< Its derivative by the other state's weight.
  };

  /// Gapsys and others (2012): r^-p to second order about a knot that grows as absence^(1/6).
  [[nodiscard]] Softened parabola(int p, double knot, double absence) const {
    const double square = p * (p + 1) / 2.0 * std::pow(knot, -p - 2);
    const double linear = -p * (p + 2) * std::pow(knot, -p - 1);
    const double constant = (p + 1) * (p + 2) / 2.0 * std::pow(knot, -p);
    return {{(square * r_ + linear) * r_ + constant, 2 * square * r_ + linear},
            -(((p + 2) * square * r_ + (p + 1) * linear) * r_ + p * constant) / (6 * absence)};
  }

  /// Atoms that repel in both states never meet, and keep their hard core.
  [[nodiscard]] bool stays_hard() const {
    return std::ranges::all_of(
        states_, [](const Coupling& c) { return c.lj.c12 > 0 || c.further != nullptr; });
  }

  [[nodiscard]] bool has_core() const {
    return role_ == Role::interacting || role_ == Role::scaled;
  }

  /// Beutler's alpha sigma^6.
  [[nodiscard]] double softness(const LjPair& lj) const {
    const FreeEnergySettings& s = model_.settings.free_energy;
    if (stays_hard()) return 0;
    if (lj.c6 <= 0 || lj.c12 <= 0) return s.soft_core_alpha * std::pow(s.soft_core_sigma, 6);
    return s.soft_core_alpha * std::max(lj.c12 / lj.c6, std::pow(s.soft_core_least_sigma, 6));
  }

  template <class Core, class Gapsys, class Rest>
  [[nodiscard]] Mixture mix(double lambda, bool soft, const Core& core, const Gapsys& gapsys,
                            const Rest& rest) const {
    const int power = model_.settings.free_energy.soft_core_power;
    const double count = role_ == Role::self ? 0.5 : 1;
    Mixture sum;
    for (int state = 0; state < 2; ++state) {
      const Coupling& c = states_[state];
      const double weight = state == 0 ? 1 - lambda : lambda;
      const double absence = state == 0 ? lambda : 1 - lambda;
      const bool is_gapsys =
          model_.settings.free_energy.soft_core == SoftCore::gapsys && has_core() && !stays_hard();
      if (const std::optional<Softened> inside = is_gapsys ? gapsys(c, absence) : std::nullopt) {
        const Radial v = inside->potential + rest(c);
        sum.potential = sum.potential + weight * v;
        sum.dv_dlambda += (state == 0 ? -1 : 1) * (v.value - weight * inside->by_absence);
        continue;
      }
      const double width = soft ? softness(c.lj) : 0;
      const double padding = width * std::pow(absence, power);
      const double softened = padding == 0 ? r_ : std::pow(padding + std::pow(r_, 6), 1.0 / 6);
      const double r = std::max(softened, same_place);
      const Radial at_r = core(c, r);
      sum.singular |= weight != 0 && softened < same_place && at_r.slope != 0;

      const Radial v = Radial{at_r.value, at_r.slope * std::pow(r_ / r, 5)} + rest(c);
      const double by_absence =
          at_r.slope * width * power * (power == 2 ? absence : 1) / (6 * std::pow(r, 5));
      sum.potential = sum.potential + count * weight * v;
      sum.dv_dlambda += count * (state == 0 ? -1 : 1) * (v.value - weight * by_absence);
    }
    return sum;
  }

  const Model& model_;
  Role role_;
  std::array<Coupling, 2> states_;
  double r_;
};

}  // namespace

void add_perturbed_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                         const Continuation& continued, Sums& sums) {
  const FreeEnergySettings& settings = model.settings.free_energy;
  const double cutoff = longest_cutoff(model.settings);
  const auto add = [&](std::int32_t i, std::int32_t j, const Vector& d, Role role,
                       const std::array<Coupling, 2>& states, bool short_range) {
    const PerturbedPairAt pair(model, role, states, d.norm());
    const Mixture lj = pair.lj(settings.lambdas.lj);
    const Mixture coulomb = pair.coulomb(settings.lambdas.coulomb);
    if (lj.singular || coulomb.singular) refuse_overlap(i, j, d.norm());
    const auto along_r = [&](auto term, double lambda) {
      return continued(i, j, d, [&](double r) {
        if (role == Role::interacting && r >= cutoff) return Radial{};
        return (PerturbedPairAt(model, role, states, r).*term)(lambda).potential;
      });
    };
    sums.add_pair(i, j, d,
                  {along_r(&PerturbedPairAt::lj, settings.lambdas.lj),
                   along_r(&PerturbedPairAt::coulomb, settings.lambdas.coulomb)},
                  short_range);
    sums.dv_dlambda.lj += lj.dv_dlambda;
    sums.dv_dlambda.coulomb += coulomb.dv_dlambda;
    for (std::size_t n = 0; n < sums.other_energies.size(); ++n) {
      const Lambdas& other = settings.other_states[n];
      sums.other_energies[n] += (pair.lj(other.lj).potential - lj.potential).value +
                                (pair.coulomb(other.coulomb).potential - coulomb.potential).value;
    }
  };

  for (std::int32_t i = 0; i < model.atoms(); ++i) {
    if (!model.perturbed[i]) continue;
    for (std::int32_t j = 0; j < model.atoms(); ++j) {
      if (model.perturbed[j] && j < i) continue;
      Role role = i == j ? Role::self : Role::interacting;
      if (std::ranges::binary_search(model.excluded[i], j)) role = Role::excluded;
      const std::array states{model.coupling(0, i, j), model.coupling(1, i, j)};
      if (role != Role::interacting) add(i, j, lattice.nearest(x[i] - x[j]), role, states, true);
      const auto add_image = [&](const Vector& d, bool is_nearest) {
        // An atom meets its own images in opposite pairs, which are one contact.
        const bool is_mirror = i == j && std::tuple(d.x(), d.y(), d.z()) < std::tuple(0, 0, 0);
        if ((role == Role::interacting || !is_nearest) && !is_mirror)
          add(i, j, d, Role::interacting, states, true);
      };
      lattice.for_each_image(x[i] - x[j], cutoff + continued.margin(), add_image);
    }
  }
  for (std::size_t n = 0; n < model.system.pairs.size(); ++n) {
    const ScaledPair& pair = model.system.pairs[n];
    if (const std::optional<Coupling>& in_b = model.pairs_in_b[n]) {
      add(pair.i, pair.j, lattice.nearest(x[pair.i] - x[pair.j]), Role::scaled,
          {model.coupling(pair), *in_b}, pair.counts_as_short_range);
    }
  }
}

}  // namespace nbtwin::reference
