#include "reference/ewald.hpp"

#include <fmt/format.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "nbtwin/error.hpp"

// The wave vectors are k = 2 pi (h a* + m b* + n c*). For one h, the structure factors
// S(m, n) = sum_j [q_j e^(i h alpha_j) e^(i m beta_j)] [e^(i n gamma_j)] are a matrix product, and
// so are the potentials and fields.
namespace nbtwin::reference {
namespace {

using Complex = std::complex<double>;
using Eigen::Index;
using Eigen::MatrixXcd;
using std::numbers::pi;
using Block = tbb::blocked_range<Index>;

constexpr Index atoms_per_block = 256;
// About ten minutes of one core, and under a gigabyte.
constexpr double most_terms = 1e11;
constexpr double most_waves_in_a_plane = 4e6;
constexpr double most_waves_in_a_row = 4e4;

/// The integers within `radius` of `centre`, and one more, so that there is always one.
struct Span {
  Span(double centre, double radius)
      : first(std::floor(centre - radius)),
        count(static_cast<Index>(std::floor(centre + radius) - first) + 1) {}
  [[nodiscard]] Eigen::VectorXd values() const {
    return Eigen::VectorXd::LinSpaced(count, first, first + static_cast<double>(count - 1));
  }
  double first;
  Index count;
};

struct Plane {
  double h;
  Span m;
  Span n;
};

/// The atoms in the sum. A row of `angles` is 2 pi times an atom's fractional coordinates.
struct Sources {
  std::vector<std::size_t> atoms;
  Eigen::VectorXd charges;
  Eigen::MatrixX3d angles;
};

Sources find_sources(const std::vector<double>& coefficients, const std::vector<Vector>& x,
                     const Matrix& inverse, bool everywhere) {
  Sources sources;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (everywhere || coefficients[i] != 0) sources.atoms.push_back(i);
  }
  const auto count = static_cast<Index>(sources.atoms.size());
  sources.charges.resize(count);
  sources.angles.resize(count, 3);
  for (Index row = 0; row < count; ++row) {
    const Eigen::Array3d cells = inverse * x[sources.atoms[row]];
    sources.charges[row] = coefficients[sources.atoms[row]];
    sources.angles.row(row) = 2 * pi * (cells - cells.round());
  }
  return sources;
}

/// The planes h >= 0, each with a rectangle that covers its part of the sphere |k| < k_max.
std::vector<Plane> cover_half_sphere(const Box& box, double k_max, Index sources) {
  // The box, turned so that a is along x and b in the xy plane.
  const Matrix cell = cell_matrix(box);
  const Matrix turned = (cell.transpose() * cell).llt().matrixU();
  const Vector a = turned.col(0);
  const Vector b = turned.col(1);
  const Vector c = turned.col(2);
  const double reach = k_max / (2 * pi);
  const double c_across = std::hypot(c[1], c[2]);
  const double rows = 2 * reach * b[1] + 2;
  const double columns = 2 * reach * c_across + 2;
  const double waves = (reach * a[0] + 1) * rows * columns * 2 / 3;
  const double overhead = 20;  // of weighting a wave, in atoms
  if (waves * (static_cast<double>(sources) + overhead) > most_terms ||
      rows * columns > most_waves_in_a_plane || std::max(rows, columns) > most_waves_in_a_row) {
    throw Error(
        ErrorKind::input,
        fmt::format("the box is too large for the reference backend: its Ewald sum has about "
                    "{:.2g} wave vectors for each of {} charges; use a longer cut-off or "
                    "another backend",
                    waves, sources));
  }
  std::vector<Plane> planes;
  for (int h = 0; h / a[0] < reach; ++h) {
    const double along = h / a[0];
    const double across = std::sqrt((reach - along) * (reach + along));
    planes.push_back({static_cast<double>(h), Span(along * b[0], across * b[1]),
                      Span(along * c[0], across * c_across)});
  }
  return planes;
}

/// The two factors of e^(i k.x), with a row for each atom of a block.
struct Factors {
  Factors(const Sources& sources, const Block& block, const Plane& plane)
      : hm(block.size(), plane.m.count), n(block.size(), plane.n.count) {
    Eigen::VectorXcd m_step(block.size());
    Eigen::VectorXcd n_step(block.size());
    for (Index row = 0; row < hm.rows(); ++row) {
      const Vector angle = sources.angles.row(block.begin() + row);
      hm(row, 0) = std::polar(1.0, plane.h * angle[0] + plane.m.first * angle[1]);
      n(row, 0) = std::polar(1.0, plane.n.first * angle[2]);
      m_step[row] = std::polar(1.0, angle[1]);
      n_step[row] = std::polar(1.0, angle[2]);
    }
    for (Index col = 1; col < hm.cols(); ++col) hm.col(col) = hm.col(col - 1).cwiseProduct(m_step);
    for (Index col = 1; col < n.cols(); ++col) n.col(col) = n.col(col - 1).cwiseProduct(n_step);
  }
  MatrixXcd hm;
  MatrixXcd n;
};

MatrixXcd structure_factors(const Sources& sources, const Plane& plane) {
  return tbb::parallel_deterministic_reduce(
      Block(0, sources.charges.size(), atoms_per_block),
      MatrixXcd(MatrixXcd::Zero(plane.m.count, plane.n.count)),
      [&](const Block& block, const MatrixXcd& sum) -> MatrixXcd {
        Factors factors(sources, block, plane);
        for (Index row = 0; row < factors.n.rows(); ++row) {
          factors.n.row(row) *= sources.charges[block.begin() + row];
        }
        return sum + factors.hm.transpose() * factors.n;
      },
      [](const MatrixXcd& left, const MatrixXcd& right) -> MatrixXcd { return left + right; });
}

/// Adds a plane's energy, sum w |S|^2, and its virial. Returns w conj(S).
MatrixXcd weigh(MatrixXcd factors, const Plane& plane, const Matrix& reciprocal,
                const WaveWeight& weight, double volume, Quadratic& sum) {
  const double with_mirror_plane = plane.h == 0 ? 1 : 2;
  const double k_max = weight.largest_wave;
  const Eigen::VectorXd m = plane.m.values();
  const Eigen::VectorXd n = plane.n.values();
  double energy = 0;
  Matrix stress = Matrix::Zero();
  for (Index col = 0; col < n.size(); ++col) {
    for (Index row = 0; row < m.size(); ++row) {
      const Vector k = reciprocal * Vector(plane.h, m[row], n[col]);
      const double k2 = k.squaredNorm();
      Complex& s = factors(row, col);
      const Radial w =
          k2 > k_max * k_max ? Radial{} : with_mirror_plane / volume * weight.times_volume(k2);
      energy += w.value * std::norm(s);
      stress -= w.slope * std::norm(s) * k * k.transpose();
      s = w.value * std::conj(s);
    }
  }
  sum.energy += energy;
  sum.virial += stress - energy / 2 * Matrix::Identity();
  return factors;
}

/// With t = w conj(S) e^(i k.x), the potential is 2 sum Re t, and the field is 2 sum k Im t.
void add_fields(const Sources& sources, const Plane& plane, const MatrixXcd& weighted,
                const Matrix& reciprocal, Quadratic& sum) {
  const MatrixXcd plain = weighted.transpose();
  const MatrixXcd times_n = plane.n.values().asDiagonal() * plain;
  const Eigen::VectorXd m = plane.m.values();
  const auto add_block = [&](const Block& block) {
    const Factors factors(sources, block, plane);
    const MatrixXcd products = factors.hm.cwiseProduct(factors.n * plain);
    const Eigen::MatrixXd terms = products.imag();
    const Eigen::MatrixXd n_terms = factors.hm.cwiseProduct(factors.n * times_n).imag();
    for (Index row = 0; row < terms.rows(); ++row) {
      const Vector moments(plane.h * terms.row(row).sum(), terms.row(row).dot(m),
                           n_terms.row(row).sum());
      const std::size_t atom = sources.atoms[block.begin() + row];
      sum.potentials[atom] += 2 * products.row(row).sum().real();
      sum.fields[atom] += 2 * reciprocal * moments;
    }
  };
  tbb::parallel_for(Block(0, sources.charges.size(), atoms_per_block), add_block,
                    tbb::simple_partitioner());
}

/// A wave's virial goes as |S|^2, of which an atom has q Re(conj(S) e^(i k.x)).
void add_atom_virials(const Sources& sources, const Plane& plane, const MatrixXcd& factors,
                      const Matrix& reciprocal, const WaveWeight& weight, double volume,
                      Quadratic& sum) {
  const Factors phases(sources, Block(0, sources.charges.size()), plane);
  std::array<MatrixXcd, 9> weighted;
  weighted.fill(MatrixXcd::Zero(plane.n.count, plane.m.count));
  const double k_max = weight.largest_wave;
  for (Index col = 0; col < plane.n.count; ++col) {
    for (Index row = 0; row < plane.m.count; ++row) {
      const Vector k = reciprocal * Vector(plane.h, plane.m.first + static_cast<double>(row),
                                           plane.n.first + static_cast<double>(col));
      if (k.norm() > k_max) continue;
      const Radial w = (plane.h == 0 ? 1 : 2) / volume * weight.times_volume(k.squaredNorm());
      const Matrix virial = -w.slope * k * k.transpose() - w.value / 2 * Matrix::Identity();
      for (std::size_t element = 0; element < 9; ++element)
        weighted[element](col, row) = virial.data()[element] * std::conj(factors(row, col));
    }
  }
  tbb::parallel_for(std::size_t{0}, weighted.size(), [&](std::size_t element) {
    const Eigen::VectorXd shares =
        phases.hm.cwiseProduct(phases.n * weighted[element]).rowwise().sum().real();
    for (Index row = 0; row < shares.size(); ++row)
      sum.atom_virials[sources.atoms[row]].data()[element] += sources.charges[row] * shares[row];
  });
}

}  // namespace

Quadratic reciprocal_sum(const std::vector<double>& coefficients, const std::vector<Vector>& x,
                         const Box& box, const WaveWeight& weight, bool everywhere,
                         bool with_atom_virials) {
  Quadratic sum(x.size());
  if (std::ranges::all_of(coefficients, [](double c) { return c == 0; })) return sum;

  const Matrix inverse = cell_matrix(box).inverse();
  const Sources sources = find_sources(coefficients, x, inverse, everywhere);
  const Matrix reciprocal = 2 * pi * inverse.transpose();
  const double k_max = weight.largest_wave;
  for (const Plane& plane : cover_half_sphere(box, k_max, sources.charges.size())) {
    const MatrixXcd factors = structure_factors(sources, plane);
    if (with_atom_virials)
      add_atom_virials(sources, plane, factors, reciprocal, weight, box.volume(), sum);
    const MatrixXcd weighted = weigh(factors, plane, reciprocal, weight, box.volume(), sum);
    add_fields(sources, plane, weighted, reciprocal, sum);
  }
  return sum;
}

}  // namespace nbtwin::reference
