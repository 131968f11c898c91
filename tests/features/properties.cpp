// Seeded random scenes with random mixtures of features: the reference's results, and symmetries.
#include <numeric>

#include "features/features.hpp"
#include "features/mixtures.hpp"
#include "plan/pme_grid.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

/// Each target takes seeds of its own.
std::vector<std::uint64_t> seeds(const Target& target, int count) {
  std::vector<std::uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1000 * static_cast<int>(target.simd) + 1);
  return numbers;
}

/// A box is missing one time in four, since most features need one.
unsigned random_options(Random& random) {
  const auto options = static_cast<unsigned>(random.integer(0, every_option));
  return random.integer(0, 1) == 0 ? options : options & ~without_box;
}

template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<int>& order) {
  std::vector<T> result;
  if (values.empty()) return result;
  result.reserve(order.size());
  for (const int atom : order) result.push_back(values[atom]);
  return result;
}

/// What the system that is `renumbered` by `order` must give.
Results renumbered(Results r, const std::vector<int>& order) {
  const double n = static_cast<double>(order.size()) / static_cast<double>(r.forces.size());
  for (auto* vectors : {&r.forces, &r.fields}) *vectors = picked(*vectors, order);
  for (auto* values : {&r.potentials, &r.atom_energies}) *values = picked(*values, order);
  r.atom_virials = picked(r.atom_virials, order);
  for (const EnergyTerm& term : energy_terms) r.energies.*term.member *= n;
  for (Vec3& row : r.virial) row = n * row;
  for (GroupEnergies& g : r.groups)
    g = {n * g.lj_short, n * g.lj_14, n * g.coulomb_short, n * g.coulomb_14};
  for (Lambdas& slope : r.dv_dlambda) slope = {n * slope.coulomb, n * slope.lj};
  for (double& energy : r.other_energies) energy *= n;
  return r;
}

class Properties : public TargetTest {
 protected:
  static Results results_of(const Scene& scene) {
    Engine engine = make_engine(scene);
    return everything(engine, scene);
  }
};

INSTANTIATE_TEST_SUITE_P(Features, Properties, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Properties, RandomScenesGiveWhatTheReferenceGives) {
  for (const std::uint64_t seed : seeds(GetParam(), 8)) {
    Random random(~seed);
    Scene scene = random_scene(seed, true);
    scene.settings.lj.dispersion_correction = static_cast<DispersionCorrection>(seed % 5);
    const unsigned options = random_options(random);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", options " << options);
    scene = mixed(scene, options, seed);
    const Results expected = from_reference(scene);
    Engine engine = make_engine(scene);
    EXPECT_TRUE(close(everything(engine, scene), expected, against_reference));
    EXPECT_TRUE(close({compute_forces(engine, scene)}, {expected.forces}, against_reference));
  }
}

TEST_P(Properties, TheTunersChoicesWorkWithEveryFeature) {
  for (unsigned option = with_groups; option <= with_potentials; option *= 2) {
    const Scene scene = mixed(make_fluid({.box = {{{{2.5, 0, 0}, {0.7, 2.4, 0}, {-0.9, 0.8, 2.3}}}},
                                          .atoms = 120,
                                          .net_charge = 1}),
                              option | with_prolate | with_short_coulomb, option);
    EXPECT_TRUE(close(results_of(scene), from_reference(scene), against_reference)) << option;
  }
}

TEST_P(Properties, TranslationAndPermutationChangeNothing) {
  for (const std::uint64_t seed : seeds(GetParam(), 5)) {
    Random random(~seed);
    // The surface term of a net charge depends on the origin.
    const unsigned options = random_options(random) & ~with_surface;
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", options " << options);
    const Scene scene = mixed(random_scene(seed, true), options, seed);
    Engine engine = make_engine(scene);
    const Results expected = everything(engine, scene);

    Scene other = scene;
    const Vec3 shift = random.vector(-50, 50);
    for (Vec3& x : other.positions) x = x + shift;
    EXPECT_TRUE(close(everything(engine, other), expected, against_reference)) << "translated";

    std::vector<int> order(scene.atoms());
    std::iota(order.begin(), order.end(), 0);
    for (int n = 1; n < scene.atoms(); ++n) std::swap(order[n], order[random.integer(0, n)]);
    other.system = test::renumbered(scene.system, order);
    other.positions = picked(scene.positions, order);
    EXPECT_TRUE(close(results_of(other), renumbered(expected, order), against_reference))
        << "permuted";
  }
}

TEST_P(Properties, ATiledBoxGivesItsTilesResults) {
  for (const std::uint64_t seed : seeds(GetParam(), 4)) {
    Random random(~seed);
    // The dipole terms are not extensive.
    const unsigned options = random_options(random) & ~(with_surface | with_slab | without_box);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", options " << options);
    Scene tile = random_scene(seed, false);
    move_off_cutoffs(tile, 3 * 16 * float_roundoff * extent(tile.box));
    tile = mixed(tile, options, seed);
    // Both have the same mesh, so it need not be fine.
    tile.settings.coulomb.pme.grid = choose_pme_grid({.spacing = 0.2}, tile.box);

    // In this order the tiled box is still reduced, and so keeps the directions of its grid.
    std::array copies{random.integer(1, 3), random.integer(1, 3), random.integer(2, 3)};
    std::sort(copies.rbegin(), copies.rend());
    Scene scene = tiled(tile, copies);
    std::vector<int> order(scene.atoms());
    for (int n = 0; n < scene.atoms(); ++n) order[n] = n % tile.atoms();
    scene.system = test::renumbered(tile.system, order);
    EXPECT_TRUE(close(results_of(scene), renumbered(results_of(tile), order), against_reference));
  }
}

}  // namespace
}  // namespace nbtwin::test
