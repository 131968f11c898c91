#include "gromacs/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gromacs/dipole_images.hpp"

namespace nbtwin::gromacs {
namespace {

std::string sites_note(const Input& input) {
  return fmt::format(
      "virtual sites ({}) count as particles where the coordinates place them; their forces are "
      "not moved to the atoms that construct them",
      input.virtual_sites.size());
}

void choose_images(Input& input) {
  const PmeSettings& pme = input.settings.coulomb.pme;
  if (!pme.slab && pme.epsilon_surface == 0) return;
  std::vector<Vec3>& positions = input.frame.positions;
  const std::vector<Vec3> given = positions;
  if (DipoleImages(input).choose(input.frame.box, positions)) {
    input.notes.emplace_back(joined_slab_note);
    return;
  }
  std::size_t moved = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (pme.slab ? positions[i][2] != given[i][2] : positions[i] != given[i]) ++moved;
  }
  if (moved > 0) {
    input.notes.push_back(fmt::format(
        "as in GROMACS, the dipole is that of {}, which moves {} atoms",
        pme.slab ? "the atoms put into the box" : "whole molecules that begin in the box", moved));
  }
}

/// grompp refuses such a box, so it may be a slip.
void note_small_cell(Input& input) {
  const double cutoff = longest_cutoff(input.settings);
  const auto is_short = [&](const Vec3& v) {
    return v != Vec3{} && std::hypot(v[0], v[1], v[2]) < 2 * cutoff;
  };
  if (std::ranges::none_of(input.frame.box.vectors, is_short)) return;
  input.notes.push_back(fmt::format(
      "the cut-off, {:g} nm, is more than half of the box, which GROMACS would refuse; an atom "
      "meets several images of another",
      cutoff));
}

}  // namespace

void conclude(Input& input) {
  if (!input.virtual_sites.empty()) input.notes.push_back(sites_note(input));
  const std::vector<double>& charges = input.system.charges;
  const double charge = std::accumulate(charges.begin(), charges.end(), 0.0);
  const CoulombSettings& coulomb = input.settings.coulomb;
  if (std::abs(charge) > 1e-3) {
    constexpr const char* background = "; a uniform background cancels it";
    const bool pme = coulomb.method == CoulombMethod::pme;
    input.notes.push_back(
        fmt::format("the system has a net charge of {:.6g} e{}", charge, pme ? background : ""));
  }
  note_small_cell(input);
  choose_images(input);
}

void enable_sites(Input& input) {
  if (!input.site_problem.empty()) throw Error(ErrorKind::input, input.site_problem);
  if (input.site_constructions.empty()) return;
  input.system.sites = std::exchange(input.site_constructions, {});
  std::erase(input.notes, sites_note(input));
}

}  // namespace nbtwin::gromacs
