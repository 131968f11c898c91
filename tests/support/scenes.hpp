#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "nbtwin/engine.hpp"

namespace nbtwin::test {

/// 1 / (4 pi epsilon_0), in kJ/mol nm / e^2.
inline constexpr double coulomb_constant = 138.935457644382;

inline Vec3 operator+(const Vec3& u, const Vec3& v) {
  return {u[0] + v[0], u[1] + v[1], u[2] + v[2]};
}
inline Vec3 operator-(const Vec3& u, const Vec3& v) {
  return {u[0] - v[0], u[1] - v[1], u[2] - v[2]};
}
inline Vec3 operator*(double c, const Vec3& v) { return {c * v[0], c * v[1], c * v[2]}; }
inline double dot(const Vec3& u, const Vec3& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }
inline double norm(const Vec3& v) { return std::sqrt(dot(v, v)); }

/// The point with the fractional coordinates `s`.
inline Vec3 point_in(const Box& box, const Vec3& s) {
  return s[0] * box.vectors[0] + s[1] * box.vectors[1] + s[2] * box.vectors[2];
}

/// The same numbers with every standard library, which <random>'s distributions do not give.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}
  double uniform(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(bits_() >> 11);
  }
  /// Both ends are included.
  int integer(int low, int high) { return low + static_cast<int>(bits_() % (high - low + 1)); }
  Vec3 vector(double low, double high) {
    return {uniform(low, high), uniform(low, high), uniform(low, high)};
  }
  Vec3 direction();

 private:
  std::mt19937_64 bits_;
};

/// Everything that one step needs.
struct Scene {
  System system;
  Settings settings;
  std::vector<Vec3> positions;
  Box box;

  [[nodiscard]] int atoms() const { return static_cast<int>(positions.size()); }
  void add_atom(const Vec3& position, double charge, std::int32_t type) {
    positions.push_back(position);
    system.charges.push_back(charge);
    system.types.push_back(type);
  }
};

/// Default settings but for the method, and one cut-off for Coulomb and LJ.
[[nodiscard]] Settings settings_with(CoulombMethod method, double cutoff = 1.0);

/// For tests that go through the methods: without the settings that this one would refuse.
[[nodiscard]] Settings applicable(const Settings& settings);

/// No atoms yet; type 0 has LJ and type 1 has none.
[[nodiscard]] Scene empty_scene(const Box& box, const Settings& settings);

/// Adds a cube of `edge`^3 equal charges without LJ, `spacing` apart.
void add_pile(Scene& scene, const Vec3& centre, int edge, double spacing, double charge);

/// In a fluid, no atoms that interact are nearer than this.
inline constexpr double contact_distance = 0.22;

struct Fluid {
  Box box = Box::rectangular(2.4, 2.5, 2.6);
  Settings settings;
  int atoms = 400;  ///< At most about 40 for each nm^3.
  int types = 4;    ///< Every third has no LJ, and some pairs are overridden.
  int longest_chain = 6;
  double net_charge = 0;
  double uncharged_share = 0.1;
  std::uint64_t seed = 1;
};

/// Chain molecules at random, with exclusions up to three bonds and 1-4 pairs, and with no pair on
/// a cut-off. A chain may reach out of the box.
[[nodiscard]] Scene make_fluid(const Fluid& fluid);

/// `copies` of the scene along a, b and c. Atom i of each copy follows atom i - 1 of that copy. A
/// PME grid must be given, and is tiled too.
[[nodiscard]] Scene tiled(const Scene& tile, const std::array<int, 3>& copies);

/// The scene in another box, at the same fractional coordinates.
[[nodiscard]] Scene in_box(Scene scene, const Box& box);

}  // namespace nbtwin::test
