#pragma once

#include "nbtwin/gromacs.hpp"
#include "tool/md/random.hpp"

namespace nbtwin::bench {

/// side^3 SPC/E waters at the liquid's density, on a shaken lattice and turned at random.
[[nodiscard]] inline gromacs::Input water_box(int side) {
  using dynamics::Double3;
  constexpr double spacing = 0.3107, shake = 0.02, d_oh = 0.1, d_hh = 0.1633;
  const double height = std::sqrt(d_oh * d_oh - d_hh * d_hh / 4);

  gromacs::Input input;
  input.frame.box = Box::rectangular(side * spacing, side * spacing, side * spacing);
  input.system.type_count = 2;
  input.system.lj_table = {{.c6 = 2.61735e-3, .c12 = 2.63413e-6}, {}, {}, {}};
  input.dynamics.dt = 0.002;
  const auto add_atom = [&](Double3 r, int type, double charge, double mass) {
    input.frame.positions.push_back({r.x, r.y, r.z});
    input.system.types.push_back(type);
    input.system.charges.push_back(charge);
    input.masses.push_back(mass);
  };

  dynamics::Random random(side, dynamics::Random::Use::velocities);
  const auto near_site = [&](int k) { return spacing * k + shake * (2 * random.uniform() - 1); };
  for (int n = 0; n < side * side * side; ++n) {
    const Double3 oxygen{near_site(n / side / side), near_site(n / side % side),
                         near_site(n % side)};
    const Double3 down = unit(random.normal3());
    const Double3 across = d_hh / 2 * unit(cross(down, random.normal3()));
    add_atom(oxygen, 0, -0.8476, 15.9994);
    add_atom(oxygen + height * down - across, 1, 0.4238, 1.008);
    add_atom(oxygen + height * down + across, 1, 0.4238, 1.008);
    const int o = 3 * n;
    input.settles.push_back({o, d_oh, d_hh});
    input.system.exclusions.insert(input.system.exclusions.end(),
                                   {{o, o + 1}, {o, o + 2}, {o + 1, o + 2}});
  }
  return input;
}

}  // namespace nbtwin::bench
