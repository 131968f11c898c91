#include "gromacs/tpr_modules.hpp"

#include <fmt/format.h>

#include <vector>

#include "gromacs/tpr_file.hpp"

namespace nbtwin::gromacs::tpr {

void skip_expanded_ensemble(BinaryReader& in, int format, std::int64_t states) {
  const bool has_counts = format >= since::histogram_counts;
  in.skip_reals(states * (has_counts ? 3 : 1) + 6);
  in.skip_flags(states > 0 && !has_counts ? 3 : 2);
  in.skip_ints(14);
}

void skip_pulling(BinaryReader& in, int format) {
  const std::int32_t groups = in.count();
  const std::int32_t coordinates = in.count();
  in.skip_reals(2);
  in.skip_flags(4);
  in.skip_ints(2);
  for (std::int32_t k = 0; k < groups; ++k) {
    in.skip_ints(in.count());
    in.skip_reals(in.count());
    in.skip_ints(1);
  }
  for (std::int32_t k = 0; k < coordinates; ++k) {
    constexpr std::int32_t external_potential = 5;
    if (in.int32() == external_potential) static_cast<void>(in.string());
    in.skip_ints(1);
    in.skip_ints(std::int64_t{in.count()} + 3);
    if (format >= since::pull_expression) static_cast<void>(in.string());
    in.skip_reals(10);
    in.skip_flags(1);
  }
  in.skip_flags(2);
}

void skip_awh(BinaryReader& in, int format) {
  const std::int32_t biases = in.count();
  in.skip_ints(6);
  in.skip_flags(1);
  for (std::int32_t k = 0; k < biases; ++k) {
    in.skip_ints(3);
    in.skip_doubles(format >= since::awh_growth ? 4 : 3);
    if (format >= since::awh_scaling) {
      in.skip_flags(1);
      in.skip_doubles(1);
    }
    const std::int64_t dimensions = in.count();
    in.skip_ints(1 + 2 * dimensions);
    in.skip_flags(1);
    in.skip_doubles(7 * dimensions + (format >= since::awh_tolerance ? 1 : 0));
  }
}

void skip_rotation(BinaryReader& in) {
  const std::int32_t groups = in.count();
  in.skip_ints(2);
  for (std::int32_t k = 0; k < groups; ++k) {
    in.skip_ints(2);
    const std::int64_t atoms = in.count();
    in.skip_ints(atoms + 2);
    in.skip_reals(3 * atoms + 12);
  }
}

void skip_ion_swaps(BinaryReader& in) {
  for (std::int32_t groups = in.count(); groups > 0; --groups) {
    static_cast<void>(in.string());
    in.skip_ints(std::int64_t{in.count()} + 2);
  }
  in.skip_flags(2);
  in.skip_ints(2);
  in.skip_reals(9);
}

std::map<std::string, double> read_option_tree(BinaryReader& in) {
  struct Branch {
    std::string key;
    bool has_keys = false;  ///< An array's values have none.
    std::int32_t left = 0;
  };
  constexpr std::size_t deepest = 32;
  constexpr std::size_t longest_key = 100;

  std::map<std::string, double> options;
  std::vector<Branch> path{{"", true, in.count()}};
  while (!path.empty()) {
    if (path.back().left-- == 0) {
      path.pop_back();
      continue;
    }
    const std::string key = path.back().has_keys ? in.string().substr(0, longest_key) : "";
    double value = 0;
    switch (const std::uint8_t kind = in.uint8(); kind) {
      case 'O':
      case 'A':
        if (path.size() == deepest) in.damaged("options are nested too deeply");
        path.push_back({key, kind == 'O', in.count()});
        break;
      case 's':
        static_cast<void>(in.string());
        break;
      case 'b':
      case 'c':
      case 'u':
        value = in.uint8();
        break;
      case 'i':
        value = in.int32();
        break;
      case 'l':
        value = static_cast<double>(in.int64());
        break;
      case 'f':
        value = in.float32();
        break;
      case 'd':
        value = in.float64();
        break;
      default:
        in.damaged(fmt::format("an option is of the unknown kind {}", kind));
    }
    if (value != 0 && !key.empty()) options[path.back().key + "-" + key] = value;
  }
  return options;
}

}  // namespace nbtwin::gromacs::tpr
