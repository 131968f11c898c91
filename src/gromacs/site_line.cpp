#include "gromacs/site_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nbtwin::gromacs {
namespace {

struct Function {
  std::size_t from;
  std::int64_t number;
  SiteKind kind;
  std::size_t parameters;
};

constexpr auto functions = std::to_array<Function>({
    {1, 1, SiteKind::on_atom, 0},
    {2, 1, SiteKind::two, 1},
    {2, 2, SiteKind::two_fd, 1},
    {3, 1, SiteKind::three, 2},
    {3, 2, SiteKind::three_fd, 2},
    {3, 3, SiteKind::three_fad, 2},
    {3, 4, SiteKind::three_out, 3},
    {4, 1, SiteKind::four_fd, 3},
    {4, 2, SiteKind::four_fdn, 3},
});

void read_geometric(const Record& line, std::size_t from, Molecule& molecule, Notes& notes) {
  const std::size_t count = molecule.atoms.size();
  VirtualSite site{.site = atom_index(line, 0, count)};
  for (std::size_t k = 0; k < from; ++k) site.from[k] = atom_index(line, 1 + k, count);

  // A minus sign mirrors the parameters that grompp derives, and leaves given ones as they are.
  const std::int64_t number =
      line.has_number(1 + from, notes) ? line.integer(1 + from, "the function type") : 1;
  const auto* function = std::ranges::find_if(functions, [&](const Function& f) {
    return f.from == from && (f.number == number || (f.number > 2 && -f.number == number));
  });
  if (function == functions.end()) {
    line.where.fail(fmt::format("[ virtual_sites{} ] has no function type {}", from, number));
  }
  site.kind = function->kind;
  if (function->parameters > 0 && line.words.size() <= 2 + from) {
    line.where.fail(
        "this virtual site has no parameters; grompp derives them from the bonds and angles, so "
        "use its .tpr file, which has them");
  }
  for (std::size_t k = 0; k < function->parameters; ++k) {
    site.parameters[k] = line.real(2 + from + k, "a parameter of the virtual site");
  }
  if (site.kind == SiteKind::three_fad) {
    const double angle = site.parameters[0] * std::numbers::pi / 180;
    const double distance = site.parameters[1];
    site.parameters = {distance * std::cos(angle), distance * std::sin(angle), 0};
  }
  molecule.sites.push_back(site);
}

/// Function 1 is the centre of the atoms, 2 their centre of mass, and 3 has a weight after each.
void read_weighted(const Record& line, Molecule& molecule, Notes& notes) {
  const std::size_t count = molecule.atoms.size();
  const std::int32_t site = atom_index(line, 0, count);
  const std::int64_t function = function_type(line, 1, 3, notes);
  const std::size_t first = molecule.sites.size();
  double total = 0;
  for (std::size_t k = 2; line.has_number(k, notes); ++k) {
    const std::int32_t atom = atom_index(line, k, count);
    double weight = function == 2 ? molecule.atoms[atom].a.mass : 1;
    if (function == 3) weight = line.real(++k, "a weight");
    molecule.sites.push_back({site, SiteKind::weighted, {atom}, {weight}});
    total += weight;
  }
  if (!(total > 0) || !std::isfinite(total)) {
    line.where.fail("a virtual site needs atoms whose weights add up to a number above 0");
  }
  for (std::size_t n = first; n < molecule.sites.size(); ++n) {
    molecule.sites[n].parameters[0] /= total;
  }
}

}  // namespace

void read_site(const Record& line, std::size_t from, Molecule& molecule, Notes& notes) {
  molecule.atoms[atom_index(line, 0, molecule.atoms.size())].kind = ParticleKind::virtual_site;
  if (!molecule.site_problem.empty()) return;
  try {
    if (from == 0) return read_weighted(line, molecule, notes);
    read_geometric(line, from, molecule, notes);
  } catch (const Error& error) {
    molecule.site_problem = error.what();
  }
}

}  // namespace nbtwin::gromacs
