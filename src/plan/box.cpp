#include "plan/box.hpp"

#include "base/refusal.hpp"
#include "layout/geometry_setup.hpp"
#include "plan/validation.hpp"

namespace nbtwin {

BoxRules box_rules(const Settings& settings) {
  const bool has_pme = settings.coulomb.method == CoulombMethod::pme;
  const bool needs_volume = settings.lj.method == LjMethod::pme ||
                            settings.lj.dispersion_correction != DispersionCorrection::none ||
                            (has_pme && settings.coulomb.pme.epsilon_surface != 0);
  return {needs_volume ? 3 : (has_pme ? 2 : 0), has_pme && settings.coulomb.pme.slab};
}

UprightBox checked_upright(const Box& box, const BoxRules& rules) {
  const UprightBox u = upright(box, rules);
  for (std::size_t k = 0; k < 9 && u.flaw == Flaw::box_element; ++k) {
    const double element = box.vectors[k / 3][k % 3];
    if (fits(element, max_box_element)) continue;
    refuse("the {} component of box vector {} is {}; it must be finite and at most {} nm in size",
           "xyz"[k % 3], "abc"[k / 3], element, max_box_element);
  }
  if (u.flaw == Flaw::box_open) {
    constexpr std::array lacks{"there is no box (it is all zeros)",
                               "the box has one periodic direction (two vectors are zeros)",
                               "the box has two periodic directions (one vector is zeros)"};
    refuse("{}, and {}", lacks.at(u.periodic()),
           rules.least_periodic == 2
               ? "PME needs two or three periodic directions"
               : "LJ-PME, the dispersion correction and epsilon_surface need its volume");
  }
  if (u.flaw != Flaw::none) refuse("{}", describe_box_flaw(u.flaw));
  return u;
}

std::string describe_box_flaw(Flaw flaw) {
  switch (flaw) {
    case Flaw::box_element:
      return fmt::format("an element of the box is not finite, or is over {} nm", max_box_element);
    case Flaw::box_singular:
      return "the box is singular: its vectors depend on each other";
    case Flaw::box_open:
      return "the box has too few periodic directions for the settings";
    case Flaw::box_small:
      return fmt::format(
          "the box is too small for the cut-off and its atoms: a list would span over {} boxes, "
          "or give an atom over {:g} neighbours or more images than it can number. Lengths are in "
          "nm",
          most_image_reach, most_neighbours);
    default:
      return "the box has changed by more than a captured CUDA graph can follow. Take a step "
             "outside it, and capture it again";
  }
}

Box box_of(const UprightBox& u) {
  const Triangular<double>& m = u.box;
  return {{{{m.ax, 0, 0}, {m.bx, m.by, 0}, {m.cx, m.cy, m.cz}}}};
}

bool has_room_for(const Box& box, double cutoff) {
  const Triangular<double> m = matrix_of(box);
  return !has_other_images(shortest_basis(basis_of(m)), cutoff) &&
         neighbours_suffice(1 / largest(inverse_widths(invert(m))), cutoff);
}

Triangular<double> matrix_of(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  return {a[0], b[0], b[1], c[0], c[1], c[2]};
}

std::array<double, 3> lengths_of(const Box& box) {
  const auto [a, b, c] = lengths_of(matrix_of(box));
  return {a, b, c};
}

}  // namespace nbtwin
