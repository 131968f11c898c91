// The pair styles with the suffix nbtwin.
#pragma once

#include "provider.hpp"

namespace nbtwin::lammps {

/// Holds LAMMPS's own style, which keeps the coefficients and answers every question about them.
/// Only the sum over the pairs is nbtwin's.
class PairStyle final : public LAMMPS_NS::Pair {
 public:
  PairStyle(Lammps* instance, std::unique_ptr<Pair> own);

  void compute(int eflag, int vflag) override;
  void settings(int count, char** words) override;
  void coeff(int count, char** words) override;
  void modify_params(int count, char** words) override;
  void init_style() override;
  double init_one(int s, int t) override;
  void reinit() override;
  void read_restart(FILE* file) override;
  void add_tally_callback(LAMMPS_NS::Compute* compute) override;

  void write_restart(FILE* file) override { own_->write_restart(file); }
  void write_data(FILE* file) override { own_->write_data(file); }
  void write_data_all(FILE* file) override { own_->write_data_all(file); }
  void* extract(const char* name, int& dimensions) override {
    return own_->extract(name, dimensions);
  }
  double single(int i, int j, int s, int t, double r2, double coulomb, double lj,
                double& f) override {
    return own_->single(i, j, s, t, r2, coulomb, lj, f);
  }
  void born_matrix(int i, int j, int s, int t, double r2, double coulomb, double lj, double& slope,
                   double& curvature) override {
    own_->born_matrix(i, j, s, t, r2, coulomb, lj, slope, curvature);
  }

  /// The kspace style shares its first engine.
  [[nodiscard]] Provider& provider() { return provider_; }

 private:
  /// LAMMPS reads these members directly.
  void mirror();

  std::unique_ptr<Pair> own_;
  Provider provider_;
};

}  // namespace nbtwin::lammps
