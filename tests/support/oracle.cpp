#include "support/oracle.hpp"

#include <Eigen/LU>
#include <complex>
#include <numbers>

#include "plan/box.hpp"
#include "plan/pme_grid.hpp"
#include "reference/pairs.hpp"
#include "reference/tail.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

using reference::Matrix;
using reference::Sums;
using reference::Vector;
using std::numbers::pi;
using Complex = std::complex<double>;
using Size = std::array<int, 3>;

double b_spline(int order, double u) {
  if (u <= 0 || u >= order) return 0;
  if (order == 2) return 1 - std::abs(u - 1);
  return (u * b_spline(order - 1, u) + (order - u) * b_spline(order - 1, u - 1)) / (order - 1);
}

std::vector<double> spline_moduli(int order, int size) {
  std::vector<double> moduli(size);
  for (int m = 0; m < size; ++m) {
    Complex sum = 0;
    for (int k = 1; k < order; ++k) sum += std::polar(b_spline(order, k), 2 * pi * m * k / size);
    moduli[m] = std::norm(sum);
  }
  // An odd order has a zero at the Nyquist frequency, which GROMACS fills from its neighbours.
  if (order % 2 == 1 && size % 2 == 0) moduli[size / 2] = moduli[size / 2 - 1];
  return moduli;
}

/// Calls `visit(point, weight, gradient)` for the grid points of an atom at the fractional
/// coordinates `s`; the gradient is with respect to those.
template <class Visit>
void for_each_point(const Vec3& s, int order, const Size& size, Visit visit) {
  std::array<std::array<int, 6>, 3> index{};
  std::array<std::array<double, 6>, 3> value{};
  std::array<std::array<double, 6>, 3> slope{};
  for (int axis = 0; axis < 3; ++axis) {
    const double u = (s[axis] - std::floor(s[axis])) * size[axis];
    for (int k = 0; k < order; ++k) {
      const int point = static_cast<int>(u) - k;
      index[axis][k] = (point + size[axis]) % size[axis];
      value[axis][k] = b_spline(order, u - point);
      slope[axis][k] =
          size[axis] * (b_spline(order - 1, u - point) - b_spline(order - 1, u - point - 1));
    }
  }
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < order; ++j) {
      for (int k = 0; k < order; ++k) {
        visit(
            (index[0][i] * size[1] + index[1][j]) * size[2] + index[2][k],
            value[0][i] * value[1][j] * value[2][k],
            Vector(slope[0][i] * value[1][j] * value[2][k], value[0][i] * slope[1][j] * value[2][k],
                   value[0][i] * value[1][j] * slope[2][k]));
      }
    }
  }
}

/// The discrete Fourier transform by its definition, one axis at a time. Each pass moves the
/// fastest axis to the slowest place.
void transform(std::vector<Complex>& grid, const Size& size, int sign) {
  for (const int n : {size[2], size[1], size[0]}) {
    Eigen::MatrixXcd phases(n, n);
    for (int j = 0; j < n; ++j) {
      for (int k = 0; k < n; ++k) phases(j, k) = std::polar(1.0, sign * 2 * pi * (j * k % n) / n);
    }
    const auto lines = static_cast<Eigen::Index>(grid.size()) / n;
    const Eigen::MatrixXcd input = Eigen::MatrixXcd::Map(grid.data(), n, lines);
    Eigen::MatrixXcd::Map(grid.data(), lines, n) = input.transpose() * phases;
  }
}

/// The sign of a Nyquist frequency is a convention, which shows on a coarse grid. In the half of
/// the grid that GROMACS stores, it is negative along a and b, and positive along c.
Vector frequencies(const Size& index, const Size& size) {
  const bool stored = 2 * index[2] <= size[2];
  Vector m;
  for (int axis = 0; axis < 3; ++axis) {
    const bool nyquist_is_negative = stored && axis < 2;
    const bool negative =
        2 * index[axis] == size[axis] ? nyquist_is_negative : 2 * index[axis] > size[axis];
    m[axis] = index[axis] - (negative ? size[axis] : 0);
  }
  return m;
}

void add_mesh(Scene scene, Sums& sums) {
  scene.box = box_of(checked_upright(scene.box));  // The grid lies along these vectors.
  const reference::Electrostatics electrostatics(scene.settings.coulomb);
  if (!electrostatics.has_mesh()) return;
  const int order = scene.settings.coulomb.pme.order;
  const Size size = GridFollower(scene.settings).grid_for(scene.box);
  const Matrix reciprocal = reference::cell_matrix(scene.box).inverse().transpose();
  const double strength = electrostatics.strength() / scene.box.volume();
  const std::vector<double>& q = scene.system.charges;

  std::vector<Complex> grid(std::size_t{1} * size[0] * size[1] * size[2]);
  for (int i = 0; i < scene.atoms(); ++i) {
    for_each_point(fractional(scene.box, scene.positions[i]), order, size,
                   [&](int point, double weight, const Vector&) { grid[point] += q[i] * weight; });
  }
  transform(grid, size, -1);

  const double background =
      -strength * electrostatics.short_range_integral() * std::norm(grid[0]) / 2;
  sums.energies.coulomb_reciprocal += background;
  const bool as_gromacs = scene.settings.coulomb.pme.gromacs_background_virial;
  sums.virial -= background / (as_gromacs ? scene.box.volume() : 2) * Matrix::Identity();
  grid[0] = 0;

  const std::array moduli{spline_moduli(order, size[0]), spline_moduli(order, size[1]),
                          spline_moduli(order, size[2])};
  for (int point = 1; point < std::ssize(grid); ++point) {
    const Size index{point / size[2] / size[1], point / size[2] % size[1], point % size[2]};
    const Vector m = reciprocal * frequencies(index, size);
    const double modulus = moduli[0][index[0]] * moduli[1][index[1]] * moduli[2][index[2]];
    const double k2 = 4 * pi * pi * m.squaredNorm();
    const reference::Radial share = k2 < std::pow(electrostatics.largest_wave(), 2)
                                        ? electrostatics.mesh_share(k2)
                                        : reference::Radial{};
    const double exponent = share.value > 0 ? -k2 * share.slope / share.value : 0;
    const double influence = strength * share.value / (pi * m.squaredNorm() * modulus);
    const double energy = influence * std::norm(grid[point]) / 2;
    sums.energies.coulomb_reciprocal += energy;
    sums.virial +=
        energy * ((1 + exponent) / m.squaredNorm() * m * m.transpose() - Matrix::Identity() / 2);
    grid[point] *= influence;
  }

  transform(grid, size, 1);
  for (int i = 0; i < scene.atoms(); ++i) {
    for_each_point(fractional(scene.box, scene.positions[i]), order, size,
                   [&](int point, double, const Vector& gradient) {
                     sums.forces[i] -= q[i] * grid[point].real() * (reciprocal * gradient);
                   });
  }
}

Result to_result(const Sums& sums) {
  Result result{.energies = sums.energies};
  for (const Vector& f : sums.forces) result.forces.push_back({f[0], f[1], f[2]});
  for (int row = 0; row < 3; ++row) {
    result.virial[row] = {sums.virial(row, 0), sums.virial(row, 1), sums.virial(row, 2)};
  }
  return result;
}

}  // namespace

Result mesh_oracle(const Scene& scene) {
  const reference::Model model = reference::make_model(scene.system, scene.settings);
  Sums sums(model, {});
  add_mesh(scene, sums);
  return to_result(sums);
}

Result oracle(const Scene& scene) {
  const reference::Model model = reference::make_model(scene.system, scene.settings);
  const reference::Lattice lattice(scene.box);
  std::vector<Vector> x;
  x.reserve(scene.positions.size());
  for (const Vec3& position : scene.positions) x.emplace_back(position.data());
  Sums sums(model, {});
  reference::add_all_pairs(model, x, lattice, {}, sums);
  reference::add_scaled_pairs(model, x, lattice, sums);
  reference::Tail(model).add(scene.box.volume(), sums);
  add_mesh(scene, sums);
  return to_result(sums);
}

}  // namespace nbtwin::test
