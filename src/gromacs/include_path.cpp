#include "gromacs/include_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/environment.hpp"

namespace nbtwin::gromacs {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> listed_in(const char* variable) {
  const std::string list = environment(variable).value_or("");
  std::vector<fs::path> directories;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(':', start), list.size());
    if (end > start) directories.emplace_back(list.substr(start, end - start));
    start = end + 1;
  }
  return directories;
}

/// One installation only, so that a force field is never pieced together from two versions.
std::optional<fs::path> installed_library() {
  const fs::path library = "share/gromacs/top";
  std::vector<fs::path> candidates;
  std::error_code absent;
  if (const auto data = environment("GMXDATA")) candidates.push_back(fs::path(*data) / "top");
  for (const fs::path& directory : listed_in("PATH")) {
    for (const char* program : {"gmx", "gmx_d", "gmx_mpi", "gmx_mpi_d"}) {
      const fs::path file = fs::canonical(directory / program, absent);
      if (!absent) candidates.push_back(file.parent_path().parent_path() / library);
    }
  }
  for (const char* prefix : {"/usr/local/gromacs", "/usr/local", "/usr", "/opt/gromacs"}) {
    candidates.push_back(prefix / library);
  }
  for (const fs::path& candidate : candidates) {
    if (fs::is_directory(candidate, absent)) return candidate;
  }
  return std::nullopt;
}

}  // namespace

IncludePath::IncludePath(std::vector<fs::path> directories) : directories_(std::move(directories)) {
  for (fs::path& directory : listed_in("GMXLIB")) directories_.push_back(std::move(directory));
  if (const std::optional<fs::path> library = installed_library()) directories_.push_back(*library);
}

fs::path IncludePath::find(std::string_view name, const Location& where) const {
  const fs::path beside = fs::path(where.file).parent_path();
  std::vector<fs::path> places{beside};
  for (const fs::path& directory : directories_) {
    // grompp works from inside the directory of the file that it is reading.
    if (directory.is_relative() && !beside.empty()) places.push_back(beside / directory);
    places.push_back(directory);
  }

  std::vector<std::string> tried;
  for (const fs::path& place : places) {
    std::error_code absent;
    const fs::file_status status = fs::status(place / name, absent);
    if (fs::exists(status) && !fs::is_directory(status)) return place / name;
    tried.push_back(place.empty() ? "." : place.string());
  }
  where.fail(fmt::format("cannot find the include file '{}' in {}; set GMXLIB to its directory",
                         name, fmt::join(tried, ", ")));
}

}  // namespace nbtwin::gromacs
