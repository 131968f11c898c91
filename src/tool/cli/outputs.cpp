#include "tool/cli/outputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/output_file.hpp"
#include "gromacs/text.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin::cli {
namespace {

/// A program that meets one of these expects its format. Names such as .txt and .dat promise none.
constexpr std::string_view known_formats =
    ".gro .g96 .pdb .ent .brk .esp .pqr .tpr .cpt .trr .xtc .tng .edr .xvg .xpm .top .itp .mdp "
    ".ndx "
    ".dcd .nc .ncdf .crd .rst7 .xyz .extxyz .cif .mol2 .sdf .lammpstrj .h5 .hdf5 .h5md "
    ".csv .tsv .json .xml .yaml .yml .html .npy .npz .pkl .parquet .xls .xlsx .capture "
    ".gz .bz2 .xz .zst .zip .tar";

[[noreturn]] void refuse(const std::string& path, std::string_view cause) {
  throw Error(ErrorKind::input, fmt::format("{}: {}", path, cause));
}

void check_extension(const Output& output, const std::string& path) {
  const std::string extension = extension_of(path);
  if (std::ranges::count(gromacs::split(known_formats), extension) == 0) return;
  const gromacs::Words formats = gromacs::split(output.formats);
  if (std::ranges::count(formats, extension) == 0) {
    refuse(path, fmt::format("{} cannot write a {} file; it writes {}", output.option, extension,
                             fmt::join(formats, ", ")));
  }
  if (are_one_file(path, "/dev/stdout") || are_one_file(path, "/dev/stderr")) {
    refuse(path, "the report or the messages are redirected to this output, and would spoil it");
  }
}

}  // namespace

std::string extension_of(const std::filesystem::path& path) {
  return gromacs::lower_case(path.extension().string());
}

void check_outputs(const std::vector<Output>& outputs,
                   const std::vector<std::filesystem::path>& inputs) {
  std::vector<std::pair<std::string_view, std::string>> taken;
  const auto take = [&](std::string_view option, const std::string& path) {
    for (const std::filesystem::path& input : inputs) {
      if (are_one_file(input, path)) refuse(path, "this output would replace an input");
    }
    for (const auto& [other_option, other] : taken) {
      if (are_one_file(other, path)) {
        refuse(path, fmt::format("{} and {} name the same file", other_option, option));
      }
    }
    taken.emplace_back(option, path);
  };
  for (const Output& output : outputs) {
    if (!output.path) continue;
    take(output.option, *output.path);
    check_extension(output, *output.path);
  }
  // Any engine may write this one.
  if (const auto capture = environment("NBTWIN_CAPTURE")) {
    std::erase_if(taken, [](const auto& entry) { return entry.first == "--capture"; });
    take("NBTWIN_CAPTURE", *capture);
  }
}

void hold_closed_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A new descriptor is the lowest that is free. Unlike /dev/null, a folder makes every use fail.
    if (fcntl(descriptor, F_GETFD) < 0) open("/", O_PATH);
  }
}

}  // namespace nbtwin::cli
