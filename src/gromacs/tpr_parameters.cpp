#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>

#include "gromacs/tpr_file.hpp"
#include "gromacs/tpr_modules.hpp"

// A .tpr file's run parameters become the options of an .mdp, so that one place gives both meaning.
namespace nbtwin::gromacs::tpr {
namespace {

class ParameterReader {
 public:
  ParameterReader(BinaryReader& in, Contents& contents)
      : in_(in), contents_(contents), format_(contents.format) {}

  void read() {
    choice("pbc", "xyz no xy screw");
    flag("periodic-molecules");
    read_stepping();
    read_nonbonded();
    read_coupling();
    read_free_energy();
    read_other_forces();
    read_group_options();
    read_modules();
  }

 private:
  template <class Value>
  void set(std::string_view key, const Value& value) {
    contents_.options.push_back({std::string(key), fmt::format("{}", value)});
  }
  void integer(std::string_view key) { set(key, in_.int32()); }
  void real(std::string_view key) { set(key, in_.decimal()); }
  bool flag(std::string_view key) { return note_if(in_.flag(), key); }
  bool note_if(bool on, std::string_view key) {
    if (on) set(key, "yes");
    return on;
  }
  /// A value that is not among `names` keeps its number, for whoever refuses it.
  std::int32_t choice(std::string_view key, std::string_view names) {
    const Words words = split(names);
    const std::int32_t value = in_.int32();
    if (value >= 0 && value < std::ssize(words)) {
      set(key, words[value]);
    } else {
      set(key, fmt::format("number-{}", value));
    }
    return value;
  }
  template <class Read>
  void list(std::string_view key, std::int32_t count, const Read& read) {
    std::string words;
    for (std::int32_t k = 0; k < count; ++k) words += fmt::format("{}{}", k > 0 ? " " : "", read());
    if (count > 0) set(key, words);
  }
  void names(std::string_view key, const Groups& groups) {
    if (!groups.names.empty()) set(key, fmt::format("{}", fmt::join(groups.names, " ")));
  }
  template <class Read>
  bool any(std::int64_t count, const Read& read) {
    bool found = false;
    for (std::int64_t k = 0; k < count; ++k) found |= read() != 0;
    return found;
  }
  bool any_real(std::int64_t count) {
    return any(count, [&] { return in_.real(); });
  }
  bool any_int(std::int64_t count) {
    return any(count, [&] { return in_.int32(); });
  }

  void read_stepping() {
    choice("integrator", "md steep cg bd sd2 nm l-bfgs tpi tpic sd md-vv md-vv-avek mimic");
    names("qmmm-grps", contents_.quantum_groups);
    set("nsteps", in_.int64());
    set("init-step", in_.int64());
    in_.skip_ints(1);
    if (format_ >= since::multiple_time_steps && flag("mts")) {
      in_.skip_ints(std::int64_t{2} * in_.count());
    }
    if (format_ >= since::mass_repartition) in_.skip_reals(1);  // The masses have had it.
    if (format_ >= since::ensemble_temperature) {
      in_.skip_ints(1);
      in_.skip_reals(1);
    }
    integer("nstcalcenergy");
    choice("cutoff-scheme", "Verlet group");
    in_.skip_ints(3);
    in_.skip_reals(1);
    integer("nstcomm");
    choice("comm-mode", "linear angular none linear-acceleration-correction");
    in_.skip_ints(8);  // Of minimizers and output.
    set("tinit", in_.float64());
    set("dt", in_.float64());
    in_.skip_reals(1);
    real("verlet-buffer-tolerance");
    in_.skip_reals(format_ >= since::pressure_tolerance ? 2 : 1);
    in_.skip_ints(1);
  }

  void read_nonbonded() {
    constexpr std::string_view modifiers =
        "Potential-shift-Verlet Potential-shift None Potential-switch Exact-cutoff Force-switch";
    choice("coulombtype",
           "Cut-off Reaction-Field Generalized-Reaction-Field PME Ewald P3M-AD Poisson Switch "
           "Shift User Generalized-Born Reaction-Field-nec Encad-shift PME-User PME-Switch "
           "PME-User-Switch Reaction-Field-zero FMM");
    choice("coulomb-modifier", modifiers);
    in_.skip_reals(1);
    real("rcoulomb");
    choice("vdwtype", "Cut-off Switch Shift User Encad-shift PME");
    choice("vdw-modifier", modifiers);
    real("rvdw-switch");
    real("rvdw");
    choice("dispcorr", "No EnerPres Ener AllEnerPres AllEner");
    real("epsilon-r");
    real("epsilon-rf");
    in_.skip_reals(1);
    real("fourierspacing");
    for (const char* key : {"fourier-nx", "fourier-ny", "fourier-nz", "pme-order"}) integer(key);
    real("ewald-rtol");
    real("ewald-rtol-lj");
    choice("ewald-geometry", "3d 3dc");
    real("epsilon-surface");
    choice("lj-pme-comb-rule", "Geometric Lorentz-Berthelot");
  }

  void read_coupling() {
    flag("continuation");
    choice("tcoupl", "no berendsen nose-hoover yes andersen andersen-massive v-rescale");
    in_.skip_flags(1);
    integer("nsttcouple");
    choice("pcoupl", "no berendsen parrinello-rahman isotropic mttk c-rescale");
    in_.skip_ints(2);
    in_.skip_reals(19);
    in_.skip_ints(1);
    const std::int64_t centres = format_ >= since::several_centres ? in_.count() : 1;
    in_.skip_reals(6 * centres + 1);
  }

  void read_free_energy() {
    // The third and fourth are grompp's own names for "yes" with a fixed and a moving lambda.
    const std::size_t first = contents_.options.size();
    const bool is_on = choice("free-energy", "no yes yes yes expanded") != 0;
    if (const std::int32_t state = in_.int32(); state >= 0) set("init-lambda-state", state);
    if (const double lambda = in_.widened_decimal(); lambda >= 0) set("init-lambda", lambda);
    set("delta-lambda", in_.widened_decimal());
    const std::int32_t states = in_.count();
    if (states > 0) {
      const Words kinds = split("fep mass coul vdw bonded restraint temperature");
      for (const std::string_view kind : kinds) {
        list(fmt::format("{}-lambdas", kind), states, [&] { return in_.widened_decimal(); });
        // grompp copies fep-lambdas to the vectors that the .mdp lacks, and marks the others.
        bool is_marked = false;
        bool any_is_marked = false;
        for (const std::string_view flagged : kinds) {
          const bool mark = in_.flag();
          is_marked = is_marked || (mark && flagged == kind);
          any_is_marked = any_is_marked || mark;
        }
        if (!is_marked && (any_is_marked || kind != "fep")) contents_.options.pop_back();
      }
    }
    real("sc-alpha");
    integer("sc-power");
    real("sc-r-power");
    real("sc-sigma");
    flag("sc-coul");
    integer("nstdhdl");
    in_.skip_ints(4);
    in_.skip_doubles(1);
    if (format_ >= since::gapsys) {
      choice("sc-function", "beutler gapsys");
      for (const char* key :
           {"sc-gapsys-scale-linpoint-lj", "sc-gapsys-scale-linpoint-q", "sc-gapsys-sigma-lj"})
        real(key);
    }
    integer("calc-lambda-neighbors");
    if (!is_on) contents_.options.resize(first);

    if (flag("simulated-tempering")) {
      in_.skip_ints(1);
      in_.skip_reals(std::int64_t{2} + states);
    }
    if (in_.flag()) skip_expanded_ensemble(in_, format_, states);
  }

  void read_other_forces() {
    in_.skip_ints(8);  // Of NMR restraints, minimizers, shells and constraints.
    in_.skip_flags(2);
    in_.skip_reals(9);
    set("ld-seed", in_.int64());
    note_if(any_real(9), "deform");
    note_if(any_real(1), "cos-acceleration");
    in_.skip_ints(4);
    in_.skip_reals(4);
    if (flag("pull")) skip_pulling(in_, format_);
    if (flag("awh")) skip_awh(in_, format_);
    if (flag("rotation")) skip_rotation(in_);
    if (in_.flag()) in_.skip_ints(in_.count());  // Interactive MD.
  }

  void read_group_options() {
    const std::int32_t thermostats = in_.count();
    in_.skip_ints(1);
    const std::int64_t accelerated = in_.count();
    const std::int64_t frozen = in_.count();
    const std::int64_t energy_groups = in_.count();
    in_.skip_reals(thermostats);
    for (const char* key : {"ref-t", "tau-t"})
      list(key, thermostats, [&] { return in_.decimal(); });
    names("tc-grps", contents_.thermostat_groups);
    if (contents_.motion_groups.names.size() > 1) names("comm-grps", contents_.motion_groups);
    note_if(any_int(3 * frozen), "freezegrps");
    note_if(any_real(3 * accelerated), "accelerate");

    std::int32_t pair_flags = 0;
    for (std::int64_t k = 0; k < energy_groups * energy_groups; ++k) pair_flags |= in_.int32();
    note_if((pair_flags & 1) != 0, "energygrp-excl");
    note_if((pair_flags & 2) != 0, "energygrp-table");

    note_if(any_int(thermostats), "annealing");
    std::int64_t points = 0;
    for (std::int32_t k = 0; k < thermostats; ++k) points += in_.count();
    in_.skip_reals(2 * points);
  }

  void read_modules() {
    integer("nwall");
    in_.skip_ints(3);
    in_.skip_reals(4);
    if (choice("swapcoords", "no X Y Z") != 0) skip_ion_swaps(in_);
    const bool has_qm = flag("qmmm");
    in_.skip_ints(1);
    in_.skip_reals(1);
    const std::int64_t qm_groups = in_.int32();
    if (has_qm) {
      in_.skip_ints(9 * qm_groups);
      in_.skip_flags(qm_groups);
      in_.skip_reals(2 * qm_groups);
    }

    for (const auto& [key, value] : read_option_tree(in_)) {
      if (key.ends_with("-active")) set(key, "yes");
      if (key.ends_with("-E0")) set("electric-field-" + key.substr(0, 1), value);
    }
    if (format_ >= since::internal_parameters) static_cast<void>(read_option_tree(in_));
  }

  BinaryReader& in_;
  Contents& contents_;
  int format_;
};

}  // namespace

void read_parameters(BinaryReader& in, Contents& contents) { ParameterReader(in, contents).read(); }

}  // namespace nbtwin::gromacs::tpr
