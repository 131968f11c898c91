#include "verify/judge.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "plan/open_space.hpp"
#include "plan/pme_error.hpp"

namespace nbtwin::verify {
namespace {

/// A float has 6e-8. The screening polynomial loses a factor of 20 where FMAs are not fused, and
/// the worst of many sums of some hundred terms another 20.
constexpr double fast_tolerance = 3e-5;

double root_mean_square(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::isfinite(value) ? value * value : 0;
  return values.empty() ? 0 : std::sqrt(sum / static_cast<double>(values.size()));
}

/// Six standard deviations of the force on a unit source.
double error_of_mesh(const Plan& plan, const Box& box, const Spectrum& spectrum,
                     double squared_sources) {
  if (squared_sources == 0) return 0;
  const PmeSettings& pme = plan.settings.coulomb.pme;
  const int atoms = plan.topology->atom_count();
  const double force = squared_sources / atoms / (liquid_distance * liquid_distance);
  const double mean_square =
      force * force * PmeErrorModel(atoms, box)(spectrum, pme.order, pme.grid).mesh;
  return 6 * std::sqrt(mean_square * atoms / squared_sources);
}

}  // namespace

Judge::Judge(const Plan& plan, const Box& given, const std::vector<Vec3>& positions,
             bool against_reference)
    : plan_(plan),
      box_(given),
      positions_(positions),
      against_reference_(against_reference),
      tolerance_(plan.settings.exact ? 0 : fast_tolerance) {
  const UprightBox u = enclosing(given, positions, plan.settings);
  const Box box = box_of(u);
  geometry_ = make_geometry(step_constants(plan), u);
  spacing_ =
      std::min(std::cbrt(u.open == 0 ? box.volume() / std::max(plan.topology->atom_count(), 1)
                                     : 1 / liquid_density),
               plan.settings.lj.cutoff);
  if (!against_reference) return;
  // The positions themselves are then rounded on one side only, and r^-13 magnifies that.
  tolerance_ = fast_tolerance + 13 * geometry_.rounding / spacing_;
  const Topology& t = *plan.topology;
  const auto& [in_a, in_b] = t.in_state;
  if (plan.has_charge_mesh()) {
    const double error = error_of_mesh(plan, box, Spectrum::of(plan.settings.coulomb),
                                       std::max(in_a.squared_charge, in_b.squared_charge));
    mesh_error_ = t.largest_charge * error;
    field_error_ = std::sqrt(t.coulomb_constant) * error;
  }
  if (const double beta = plan.pairs.pair.vdw.beta; beta > 0) {
    // No wave of LJ-PME is stronger than that of charges whose squares are c6 times this.
    const double as_charge = std::pow(beta, 5) / (2 * elementary::inverse_sqrt_pi);
    mesh_error_ += std::sqrt(as_charge) * std::ranges::max(t.vdw.root) *
                   error_of_mesh(plan, box, Spectrum::of_gaussian(beta, plan.settings.lj.cutoff),
                                 as_charge * std::max(in_a.squared_root, in_b.squared_root));
  }
}

double Judge::least_size(Rounding rounding) const {
  if (rounding != Rounding::force && rounding != Rounding::energy) return 0;
  const Topology& t = *plan_.topology;
  const double energy = t.mean_abs_charge * t.mean_abs_charge / spacing_ +
                        6 * t.vdw.mean_at_cutoff * std::pow(plan_.settings.lj.cutoff / spacing_, 6);
  return rounding == Rounding::force ? energy / spacing_ : energy * std::sqrt(t.atom_count());
}

bool Judge::has_pair_on_cutoff(std::int32_t atom) const {
  const auto in_box = [&](const Vec3& x) {
    return wrap(geometry_, geometry_.turn.from_caller({x[0], x[1], x[2]}) - geometry_.offset).x;
  };
  const SiteTable& table = plan_.topology->sites;
  std::vector<Vec3> positions = positions_;
  table.construct(positions, box_);
  std::vector sources{atom};
  for (const Site& site : table.sites) {
    const auto is_source = [&](const SiteAnchor& anchor) {
      return std::ranges::count(sources, anchor.atom) > 0;
    };
    if (std::ranges::any_of(std::span(table.anchors).subspan(site.first, site.count), is_source))
      sources.push_back(site.atom);
  }
  return std::ranges::any_of(sources, [&](std::int32_t source) {
    const Float3 own = in_box(positions[source]);
    return std::ranges::any_of(positions, [&](const Vec3& other) {
      const double cutoff = plan_.settings.coulomb.cutoff;
      bool is_on_cutoff = false;
      const auto test = [&](const Float3& d) {
        const double r = std::sqrt(norm2(d));
        is_on_cutoff =
            is_on_cutoff || std::min(std::abs(r - cutoff), std::abs(r - plan_.settings.lj.cutoff)) <
                                0.2 * geometry_.rounding;
      };
      const Float3 nearest = nearest_image(geometry_.lattice, own - in_box(other));
      test(nearest);
      if (geometry_.has_other_images) {
        for_each_other_image(
            geometry_.lattice, nearest,
            static_cast<float>(longest_cutoff(plan_.settings)) + geometry_.rounding, false, 0, 1,
            test);
      }
      return is_on_cutoff;
    });
  });
}

Verdict Judge::operator()(Stage stage, const std::vector<Field>& first,
                          const std::vector<Field>& second, bool whole_step) const {
  Verdict verdict;
  if (first.size() != second.size()) {
    return {1, Difference{"arrays written",
                          {},
                          static_cast<double>(first.size()),
                          static_cast<double>(second.size())}};
  }
  const bool cuts_off =
      tolerance_ > 0 && (whole_step || against_reference_ || stage == Stage::pairs);
  bool pair_flipped = false;
  for (std::size_t f = 0; f < first.size(); ++f) {
    const Field& field = first[f];
    const std::vector<double>& others = second[f].values;
    // The sums hold the flipped pair's terms, which are not known here.
    if (pair_flipped && field.rounding == Rounding::energy) continue;
    const double typical = root_mean_square(field.values) + least_size(field.rounding);
    const double allowed = field.rounding == Rounding::none ? 0 : tolerance_;
    double mesh_error =
        field.name == "field" || field.name == "potential" ? field_error_ : mesh_error_;
    if (field.rounding == Rounding::energy)
      mesh_error *= spacing_ * plan_.topology->atom_count() / 10;
    for (std::size_t k = 0; k < std::min(field.values.size(), others.size()); ++k) {
      const double a = field.values[k];
      const double b = others[k];
      if (a == b) continue;
      const double size = typical + std::abs(a);
      const bool explained = std::abs(a - b) <= allowed * size + mesh_error;
      if (!explained && cuts_off && field.rounding == Rounding::force && std::isfinite(a - b) &&
          field.place(k).atom != no_atom && has_pair_on_cutoff(field.place(k).atom)) {
        pair_flipped = true;
        continue;
      }
      verdict.error = std::max(
          verdict.error, std::isfinite(a - b) ? std::abs(a - b) / std::max(size, std::abs(b)) : 1);
      if (explained) continue;
      verdict.difference = {field.name, field.place(k), a, b};
      return verdict;
    }
    if (field.values.size() != others.size()) {
      return {1, Difference{field.name,
                            {"length"},
                            static_cast<double>(field.values.size()),
                            static_cast<double>(others.size())}};
    }
  }
  return verdict;
}

}  // namespace nbtwin::verify
