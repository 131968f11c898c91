// The kspace styles with the suffix nbtwin.
#pragma once

#include "provider.hpp"

namespace nbtwin::lammps {

/// Holds LAMMPS's own style, which checks the script and chooses g_ewald. So `ecoul` and `elong`
/// each keep their values, and any pair style fits. The mesh is nbtwin's.
class KspaceStyle final : public LAMMPS_NS::KSpace {
 public:
  KspaceStyle(Lammps* instance, std::unique_ptr<KSpace> own);

  void settings(int count, char** words) override;
  void init() override;
  void setup() override {}  // The engine follows the box by itself.
  void reset_grid() override { own_->reset_grid(); }
  void compute(int eflag, int vflag) override;
  void compute_group_group(int one, int other, int is_within_one) override;

 private:
  std::unique_ptr<KSpace> own_;
  Provider provider_;  ///< For a pair style that is LAMMPS's own.
};

}  // namespace nbtwin::lammps
