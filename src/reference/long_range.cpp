#include "reference/long_range.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "reference/ewald.hpp"

namespace nbtwin::reference {
namespace {

using std::numbers::pi;

void add_background(const Model& model, const std::vector<double>& q, double volume,
                    Quadratic& sum) {
  const double net_charge = std::accumulate(q.begin(), q.end(), 0.0);
  const Electrostatics& e = model.electrostatics;
  const double potential = -e.strength() * e.short_range_integral() * net_charge / volume;
  const double energy = potential * net_charge / 2;
  const bool as_gromacs = model.settings.coulomb.pme.gromacs_background_virial;
  sum.energy += energy;
  const Matrix per_energy = -Matrix::Identity() / (as_gromacs ? volume : 2);
  sum.virial += energy * per_energy;
  for (std::size_t i = 0; i < q.size(); ++i) {
    sum.potentials[i] += potential;
    sum.atom_virials[i] += q[i] * potential / 2 * per_energy;
  }
}

void add_dipole_virial(const Model& model, std::size_t atom, const Matrix& share, Quadratic& sum) {
  if (model.settings.coulomb.pme.gromacs_background_virial) return;
  sum.virial += share;
  sum.atom_virials[atom] += share;
}

/// Yeh and Berkowitz's correction, with Ballenegger, Arnold and Cerdà's terms for a net charge.
void add_slab(const Model& model, const std::vector<double>& q, const std::vector<Vector>& x,
              const Box& box, int across, Quadratic& sum) {
  const double c = 2 * pi * model.electrostatics.strength() / box.volume();
  const Matrix cell = cell_matrix(box);
  const Vector normal = cell.col((across + 1) % 3).cross(cell.col((across + 2) % 3)).normalized();
  const double spread = std::pow(cell.col(across).dot(normal), 2) / 12;
  double net = 0;
  double first = 0;
  double second = 0;
  for (std::size_t i = 0; i < q.size(); ++i) {
    net += q[i];
    first += q[i] * x[i].dot(normal);
    second += q[i] * std::pow(x[i].dot(normal), 2);
  }
  const double energy = c * (first * first - net * second - net * net * spread);
  sum.energy += energy;
  for (std::size_t i = 0; i < q.size(); ++i) {
    const double z = x[i].dot(normal);
    const double potential = c * (2 * first * z - second - net * z * z - 2 * net * spread);
    sum.potentials[i] += potential;
    sum.fields[i] -= 2 * c * (first - net * z) * normal;
    add_dipole_virial(model, i,
                      q[i] * potential / 4 * (2 * normal * normal.transpose() - Matrix::Identity()),
                      sum);
  }
}

/// A sphere of cells in a dielectric.
void add_surface(const Model& model, const std::vector<double>& q, const std::vector<Vector>& x,
                 const Box& box, Quadratic& sum) {
  const CoulombSettings& coulomb = model.settings.coulomb;
  const double contrast = 2 * coulomb.pme.epsilon_surface / coulomb.epsilon_r + 1;
  const double c = 2 * pi * model.electrostatics.strength() / (contrast * box.volume());
  Vector dipole = Vector::Zero();
  for (std::size_t i = 0; i < q.size(); ++i) dipole += q[i] * x[i];
  const double energy = c * dipole.squaredNorm();
  sum.energy += energy;
  for (std::size_t i = 0; i < q.size(); ++i) {
    sum.potentials[i] += 2 * c * dipole.dot(x[i]);
    sum.fields[i] -= 2 * c * dipole;
    const Matrix share = c * q[i] * x[i] * dipole.transpose();
    add_dipole_virial(model, i,
                      (share + share.transpose() - share.trace() * Matrix::Identity()) / 2, sum);
  }
}

/// Gives a slab so much vacuum that its images act through less than 1e-12.
Box with_vacuum(Box box, int across, const std::vector<Vector>& x, double cutoff) {
  const Vector normal = completed_cell(box, 1).col(across);
  double thickness = 0;
  for (const Vector& r : x) thickness = std::max(thickness, 2 * std::abs((r - x[0]).dot(normal)));
  const double gap = std::max(4.5 * cell_matrix(box).colwise().norm().maxCoeff(), 3 * cutoff);
  Eigen::Map<Vector>(box.vectors[across].data()) = (thickness + gap) * normal;
  return box;
}

Quadratic coulomb_sum(const Model& model, const std::vector<double>& q,
                      const std::vector<Vector>& x, const Box& given, const Sums& wanted) {
  const auto open =
      static_cast<int>(std::ranges::find(given.vectors, Vec3{}) - given.vectors.begin());
  const Box box = open < 3 ? with_vacuum(given, open, x, longest_cutoff(model.settings)) : given;
  const Electrostatics& e = model.electrostatics;
  const auto weight = [&](double k2) {
    return k2 == 0 ? Radial{} : 2 * pi * e.strength() * (e.mesh_share(k2) * inverse_power(1, k2));
  };
  Quadratic sum = reciprocal_sum(q, x, box, {e.largest_wave(), weight}, wanted.wants_electric,
                                 wanted.wants_atom_virials);
  add_background(model, q, box.volume(), sum);

  const PmeSettings& pme = model.settings.coulomb.pme;
  if (pme.slab || open < 3) add_slab(model, q, x, box, std::min(open, 2), sum);
  if (pme.epsilon_surface != 0) add_surface(model, q, x, box, sum);
  return sum;
}

Quadratic dispersion_sum(const Model& model, const std::vector<double>& roots,
                         const std::vector<Vector>& x, const Box& box, const Sums& wanted) {
  const double beta = model.dispersion.beta();
  const auto weight = [&](double k2) {
    const double b = std::sqrt(k2) / (2 * beta);
    const double gaussian = std::exp(-b * b);
    const double tail = std::sqrt(pi) * b * std::erfc(b) - gaussian;
    return -std::pow(std::sqrt(pi) * beta, 3) / 6 *
           Radial{gaussian + 2 * b * b * tail, 3 * tail / (4 * beta * beta)};
  };
  return reciprocal_sum(roots, x, box, {12 * beta, weight}, false, wanted.wants_atom_virials);
}

/// Returns the energy that it adds.
double add_share(double share, const std::vector<double>& coefficients, const Quadratic& term,
                 Sums& sums) {
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    sums.forces[i] += share * coefficients[i] * term.fields[i];
    sums.atom_energies[i] += share * coefficients[i] * term.potentials[i] / 2;
    sums.atom_virials[i] += share * term.atom_virials[i];
  }
  sums.virial += share * term.virial;
  return share * term.energy;
}

/// Adds the two states' sums, mixed linearly, and returns their energy.
template <class Sum>
double add_states(const Model& model, const std::vector<double>& in_a,
                  const std::vector<double>& in_b, double Lambdas::*which, const Sum& sum,
                  Sums& sums) {
  const Quadratic a = sum(in_a);
  if (in_a == in_b) return add_share(1, in_a, a, sums);
  const Quadratic b = sum(in_b);
  const double lambda = model.settings.free_energy.lambdas.*which;
  sums.add_linear(which, b.energy - a.energy);
  const double from_a = add_share(1 - lambda, in_a, a, sums);
  return from_a + add_share(lambda, in_b, b, sums);
}

}  // namespace

void add_long_range(const Model& model, const std::vector<Vector>& x, const Box& box, Sums& sums) {
  const State& a = model.states[0];
  const State& b = model.states[1];
  if (model.electrostatics.has_mesh()) {
    const auto sum = [&](const std::vector<double>& charges) {
      Quadratic term = coulomb_sum(model, charges, x, box, sums);
      for (std::size_t i = 0; i < x.size(); ++i) {
        sums.potentials[i] += term.potentials[i];
        sums.fields[i] += term.fields[i];
      }
      return term;
    };
    sums.energies.coulomb_reciprocal =
        add_states(model, a.charges, b.charges, &Lambdas::coulomb, sum, sums);
  }
  if (model.dispersion.beta() > 0) {
    const auto sum = [&](const std::vector<double>& roots) {
      return dispersion_sum(model, roots, x, box, sums);
    };
    sums.energies.lj_reciprocal =
        add_states(model, a.mesh_roots, b.mesh_roots, &Lambdas::lj, sum, sums);
  }
}

}  // namespace nbtwin::reference
