#include "plan/mesh_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "physics/fitting.hpp"
#include "physics/spline.hpp"

namespace nbtwin {
namespace {

/// 1 / |b(k)|^2, where b is the transform of a spline that sits on a grid point.
std::vector<float> deconvolution(int size, int order) {
  std::vector<double> weights = pick_spline_order(order, [&]<int Order>() {
    const Spline<double, Order> on_point = spline<Order>(0.0);
    return std::vector<double>(std::begin(on_point.weight), std::end(on_point.weight));
  });
  std::vector<double> modulus(size);
  for (int k = 0; k < size; ++k) {
    Complex<double> sum{0, 0};
    for (int point = 0; point < order; ++point) {
      const auto [cos, sin] = elementary::unit_root(static_cast<long long>(k) * point, size);
      sum = sum + weights[point] * Complex<double>{cos, sin};
    }
    modulus[k] = sum.re * sum.re + sum.im * sum.im;
  }
  // An odd order cannot carry the shortest wave; its neighbours stand in, as in GROMACS.
  if (order % 2 == 1 && size % 2 == 0) modulus[size / 2] = modulus[size / 2 - 1];
  std::vector<float> result(size);
  std::ranges::transform(modulus, result.begin(),
                         [](double m) { return static_cast<float>(1 / m); });
  return result;
}

/// W(k)^2 over the square of the sum of W^2 over k's aliases, where W is the spline's transform.
/// That has the least force error (Hockney and Eastwood), and no bias in the energy on a coarse
/// grid.
std::vector<float> optimal_deconvolution(int size, int order) {
  std::vector<float> result(size, 1);
  for (int k = 1; k < size; ++k) {
    const double sin = elementary::unit_root(k, 2LL * size).sin;
    const auto squared_transform = [&](int alias) {
      const double x = elementary::pi * (wave_number(k, size) + alias * size) / size;
      double product = 1;
      for (int power = 0; power < order; ++power) product *= sin * sin / (x * x);
      return product;
    };
    double sum = 0;
    for (int alias = -4; alias <= 4; ++alias) sum += squared_transform(alias);
    result[k] = static_cast<float>(squared_transform(0) / (sum * sum));
  }
  return result;
}

FftLine plan_line(int size, MeshPlan::Axis& tables) {
  FftLine line{};
  line.size = size;
  int span = size;
  for (const int radix : fft_factors(size)) {
    const int twiddle_step = size / span;
    span /= radix;
    line.passes[line.pass_count++] = {radix, size / radix, Divisor::of(span), twiddle_step};
  }
  for (int k = 0; k < size; ++k) {
    const auto [cos, sin] = elementary::unit_root(k, size);
    tables.twiddle.push_back({static_cast<float>(cos), static_cast<float>(sin)});
    int position = 0;
    for (int pass = 0, digits = k; pass < line.pass_count; digits /= line.passes[pass++].radix) {
      position += digits % line.passes[pass].radix * line.passes[pass].span.value;
    }
    tables.position.push_back(position);
  }
  return line;
}

}  // namespace

std::vector<int> fft_factors(int size) {
  if (size > max_fft_size) return {};
  const auto cost = [](const std::vector<int>& radices) {
    return std::pair(radices.size(), std::accumulate(radices.begin(), radices.end(), 0));
  };
  std::vector<std::vector<int>> best(size + 1);
  for (int part = 2; part <= size; ++part) {
    if (size % part != 0) continue;
    for (const int radix : fft_radices) {
      if (part % radix != 0 || (part > radix && best[part / radix].empty())) continue;
      std::vector<int> radices = best[part / radix];
      radices.push_back(radix);
      if (best[part].empty() || cost(radices) < cost(best[part])) best[part] = radices;
    }
  }
  return best[size];
}

MeshPlan make_mesh_plan(const Topology& topology, const PmeSettings& pme) {
  MeshPlan plan;
  MeshView& view = plan.view;
  const bool is_prolate = pme.splitting == Splitting::prolate;
  view.kernel = is_prolate ? MeshKernel::prolate : MeshKernel::gaussian;
  if (is_prolate) view.prolate = fit_prolate(Prolate(Prolate::bandwidth_for(pme.tolerance)));
  view.size = {pme.grid[0], pme.grid[1], pme.grid[2]};
  view.order = pme.order;
  const int dispersion = topology.dispersion_sources.empty() ? 0 : (topology.roots_differ ? 2 : 1);
  view.channels = (topology.charges_differ ? 2 : 1) + dispersion;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    view.line[axis] = plan_line(pme.grid[axis], plan.axes[axis]);
    plan.axes[axis].deconvolution =
        (is_prolate ? optimal_deconvolution : deconvolution)(pme.grid[axis], pme.order);
  }
  choose_charge_unit(view, largest_source(topology), topology.atom_count());
  return plan;
}

void choose_charge_unit(MeshView& view, double largest, double atoms) {
  // No weight exceeds (2/3)^3 < 0.3. That leaves room for 256 atoms of the largest charge at one
  // place; a grid so coarse that it has several atoms to a point gets more.
  const double atoms_per_point = atoms / static_cast<double>(view.points());
  int exponent = 0;
  std::frexp(0.3 * largest * std::max(1.0, atoms_per_point / 4), &exponent);
  exponent = std::max(exponent, -100 + most_gain_bits);
  view.to_grid_charge = std::ldexp(1.0F, 22 - exponent);
  view.from_grid_charge = std::ldexp(1.0F, exponent - 22);
}

}  // namespace nbtwin
