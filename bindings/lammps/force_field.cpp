#include "force_field.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "nbtwin/error.hpp"

namespace nbtwin::lammps {
namespace {

constexpr double coulomb_constant = 138.935457644382;  // kJ/mol nm/e^2

std::string make_temporary_file(const std::string& name) {
  std::string path = std::filesystem::temp_directory_path() / (name + "-XXXXXX");
  const int file = mkstemp(path.data());
  if (file < 0) throw Error(ErrorKind::input, path + ": cannot make this temporary file");
  close(file);
  return path;
}

/// Removes a restart file, and returns what follows the name of the pair style in it.
std::string take_pair_record(const std::string& path) {
  const std::string bytes = read_file(path);
  std::filesystem::remove(path);
  const std::string name = std::string(pair_style) + '\0';
  const std::size_t at = bytes.find(name);
  constexpr std::size_t longest = std::size_t{1} << 26U;
  return at == std::string::npos ? "" : bytes.substr(at + name.size(), longest);
}

/// The C interface has neither the LJ cut-offs nor `pair_modify shift`, but a restart file has,
/// whether they came from the script, a data file or an earlier restart. Writing one also makes
/// LAMMPS check the coefficients and mix them.
class PairRecord {
 public:
  explicit PairRecord(const Lammps& lammps) {
    const std::string path = lammps.from_rank_0(make_temporary_file, "nbtwin-lammps");
    try {
      lammps.command("write_restart \"" + path + '"');
    } catch (const Failure&) {
      if (lammps.is_rank_0()) std::filesystem::remove(path);
      throw;
    }
    bytes_ = lammps.from_rank_0(take_pair_record, path);
  }

  template <class T>
  T next() {
    T value{};
    expect(at_ + sizeof value <= bytes_.size());
    std::memcpy(&value, &bytes_[at_], sizeof value);
    at_ += sizeof value;
    return value;
  }
  static void expect(bool holds) {
    if (!holds) throw Obstacle("this LAMMPS writes its pair style in an unknown way");
  }

 private:
  std::string bytes_;
  std::size_t at_ = 0;
};

/// The splitting and the spacing at which each of the two sums has half of the squared error, for
/// charges at random. `scale` is their mean square, times the root of their density.
void choose_pme(CoulombSettings& coulomb, double error, double scale) {
  const double allowed = error / std::sqrt(2.0) / scale;
  const double tolerance = std::clamp(allowed * std::sqrt(coulomb.cutoff) / 2, 1e-11, 0.02);
  coulomb.pme.tolerance = tolerance;
  coulomb.pme.splitting = Splitting::prolate;
  // The prolate function's waves fall at least as fast as those of a Gaussian with this beta.
  const double beta = std::sqrt(std::log(12 / tolerance) / 2) / coulomb.cutoff;
  // The aliasing error of order 5 is sqrt(beta) times about this, for beta h up to 0.5.
  const auto aliasing = [](double beta_h) {
    return std::pow(beta_h, 4) * (0.0155 + 0.075 * beta_h * beta_h);
  };
  double beta_h = 0.5;
  while (beta_h > 0.05 && std::sqrt(beta) * aliasing(beta_h) > allowed) beta_h *= 0.99;
  coulomb.pme.order = 5;
  coulomb.pme.spacing = beta_h / beta;
}

double least_width(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  return box.volume() / std::max({std::hypot(b[1] * c[2], b[0] * c[2], b[0] * c[1] - b[1] * c[0]),
                                  a[0] * std::hypot(c[1], c[2]), a[0] * b[1]});
}

}  // namespace

ForceField::ForceField(const Lammps& lammps, const Accuracy& accuracy, Settings where)
    : settings(std::move(where)), type_count(*lammps.global<int>("ntypes")) {
  PairRecord record(lammps);
  // The unit of energy is the one that gives LAMMPS's own Coulomb constant and dielectric.
  units.length = 0.1 / *lammps.global<double>("angstrom");
  units.charge = 1 / *lammps.global<double>("qelectron");
  const double dielectric = *lammps.global<double>("dielectric");
  units.energy = coulomb_constant * units.charge * units.charge * dielectric /
                 (*lammps.global<double>("qqr2e") * units.length);

  const auto [global_lj_cutoff, coulomb_cutoff] = record.next<std::array<double, 2>>();
  const int shifts =
      record.next<std::array<int, 4>>()[0];  // Then the mixing, the tail and the table.
  record.next<double>();
  PairRecord::expect(coulomb_cutoff == *lammps.of_pair_style<double>("cut_coul"));
  const auto* epsilon = lammps.of_pair_style<double*>("epsilon");
  const auto* sigma = lammps.of_pair_style<double*>("sigma");
  double lj_cutoff = 0;
  const auto types = static_cast<std::size_t>(type_count);
  lj_table.resize(types * types);
  for (std::size_t s = 0; s < types; ++s) {
    for (std::size_t t = s; t < types; ++t) {
      const double depth = epsilon[s + 1][t + 1];
      if (record.next<int>() != 0) {
        const auto [given_depth, given_sigma, cutoff] = record.next<std::array<double, 3>>();
        PairRecord::expect(given_depth == depth && given_sigma == sigma[s + 1][t + 1]);
        if (depth != 0 && lj_cutoff != 0 && cutoff != lj_cutoff) {
          throw Obstacle("the pairs of types have different LJ cut-offs");
        }
        if (depth != 0) lj_cutoff = cutoff;
      }
      const double sigma6 = std::pow(sigma[s + 1][t + 1] * units.length, 6);
      const double c6 = 4 * depth * units.energy * sigma6;
      lj_table[s * types + t] = lj_table[t * types + s] = {c6, c6 * sigma6};
    }
  }
  settings.lj.cutoff = (lj_cutoff != 0 ? lj_cutoff : global_lj_cutoff) * units.length;
  settings.lj.modifier = shifts != 0 ? LjModifier::potential_shift : LjModifier::none;
  // An Ewald sum is the same with any cut-off.
  settings.coulomb.cutoff = std::max(coulomb_cutoff * units.length, settings.lj.cutoff);
  settings.coulomb.potential_shift = false;
  const Box now = box(lammps);
  if (least_width(now) < 2 * settings.coulomb.cutoff)
    throw Obstacle("the box is narrower than two cut-offs");

  double squares = 0;
  const auto* charges = lammps.of_atoms<double>("q");
  for (int atom = 0, own = lammps.setting("nlocal"); atom < own; ++atom) {
    squares += coulomb_constant * std::pow(charges[atom] * units.charge, 2);
  }
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, lammps.communicator());
  MPI_Bcast(&squares, 1, MPI_DOUBLE, 0, lammps.communicator());  // The ranks must choose alike.
  const double error = accuracy.absolute > 0
                           ? accuracy.absolute * units.energy / units.length
                           : accuracy.relative * coulomb_constant * dielectric / 0.01;
  if (squares > 0) {
    choose_pme(settings.coulomb, error,
               squares / std::sqrt(lammps_get_natoms(lammps.handle()) * now.volume()));
  }
}

Box ForceField::box(const Lammps& lammps) const {
  const auto* low = lammps.global<double>("boxlo");
  const auto* high = lammps.global<double>("boxhi");
  const auto edge = [&](int axis) { return (high[axis] - low[axis]) * units.length; };
  const bool leans = lammps.setting("triclinic") != 0;
  const auto tilt = [&](const char* name) {
    return leans ? *lammps.global<double>(name) * units.length : 0;
  };
  return {{{{edge(0), 0, 0}, {tilt("xy"), edge(1), 0}, {tilt("xz"), tilt("yz"), edge(2)}}}};
}

}  // namespace nbtwin::lammps
