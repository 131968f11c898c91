// Decides for each run of a script whether the engine or LAMMPS computes it.
#pragma once

#include <map>
#include <memory>

#include "provider.hpp"
#include "script.hpp"

namespace nbtwin::lammps {

/// Passes a script's commands to LAMMPS, and takes over the pair and kspace styles for each `run`
/// and `minimize`. Between those, LAMMPS is as the script has set it.
class Takeover {
 public:
  Takeover(const Lammps& lammps, Settings where) : lammps_(lammps), where_(std::move(where)) {}

  void carry(const std::string& name, const std::string& line);

 private:
  /// What the script has set and LAMMPS does not tell.
  struct Notes {
    std::vector<Words> kspace;  ///< The style, and its modifications.
    std::map<std::pair<std::string, std::string>, std::string>
        styles;  ///< By "fix" or "compute", and id.
    std::map<std::string, std::string> reneighbouring{
        {"every", "1"}, {"delay", "0"}, {"check", "yes"}};
    bool pairs_are_off = false, excludes = false, is_verlet = true;
    bool are_incomplete = false;  ///< `run every` has passed LAMMPS commands that are not noted.
  };

  void note(const Words& words);
  void add_fix();
  void run(Words words);
  /// These three throw `Obstacle`.
  void check_run(const Words& words) const;
  [[nodiscard]] Accuracy accuracy() const;
  [[nodiscard]] bool needs_neighbours() const;
  void report() const;
  static void call_back(void* self, std::int64_t step, int atoms, int* ids, double** positions,
                        double** forces);

  const Lammps& lammps_;
  Settings where_;
  Notes notes_;
  std::unique_ptr<Provider> provider_;  ///< Only in a run that is taken over.
};

}  // namespace nbtwin::lammps
