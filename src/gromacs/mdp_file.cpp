#include "gromacs/mdp_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "gromacs/limits.hpp"
#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

/// The folded form of the name that the option has today.
std::string canonical(std::string_view key) {
  std::string name = folded(key);
  if (name == "unconstrainedstart") return "continuation";
  if (name == "foreignlambda") return "feplambdas";
  if (name == "verletbufferdrift") return "verletbuffertolerance";
  return name;
}

}  // namespace

MdpFile::MdpFile(const std::filesystem::path& path) : name_(path.string()) {
  LineReader reader(path);
  while (const std::optional<std::string_view> raw = reader.next()) {
    const std::string_view line = without_comment(*raw);
    if (line.empty()) continue;
    const Location at = reader.where();
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0) {
      at.fail(
          fmt::format("expected 'option = value', not {}; a comment starts with ';'", quote(line)));
    }
    const std::string_view key = trim(line.substr(0, equals));
    const std::string_view value = trim(line.substr(equals + 1));
    if (value.empty()) continue;

    const auto [entry, is_new] = index_.try_emplace(canonical(key), options_.size());
    if (is_new) {
      options_.push_back({std::string(key), std::string(value), at.line});
    } else if (options_[entry->second].value != value) {
      options_[entry->second].conflict = at.line;
    }
    if (options_.size() > max_mdp_options) {
      at.fail(fmt::format("more options than the limit of {}", max_mdp_options));
    }
  }
}

MdpFile::MdpFile(std::string name, std::vector<Option> options)
    : name_(std::move(name)), options_(std::move(options)) {
  for (std::size_t k = 0; k < options_.size(); ++k) index_[canonical(options_[k].key)] = k;
}

const MdpFile::Option* MdpFile::find(std::string_view key) const {
  const auto entry = index_.find(canonical(key));
  return entry == index_.end() ? nullptr : &options_[entry->second];
}

std::string_view MdpFile::text(std::string_view key) const {
  const Option* option = find(key);
  if (option == nullptr) return {};
  if (option->conflict != 0) {
    Location{name_, option->conflict}.fail(
        fmt::format("{} already has another value, on line {}", key, option->line));
  }
  return option->value;
}

double MdpFile::real(std::string_view key, double fallback) const {
  if (text(key).empty()) return fallback;
  const std::optional<double> value = to_real(text(key));
  if (!value) refuse(key, "is not a finite number");
  return *value;
}

double MdpFile::positive(std::string_view key, double fallback) const {
  const double value = real(key, fallback);
  if (value <= 0) refuse(key, "must be above 0");
  return value;
}

double MdpFile::not_negative(std::string_view key, double fallback) const {
  const double value = real(key, fallback);
  if (value < 0) refuse(key, "must not be negative");
  return value;
}

std::int64_t MdpFile::integer(std::string_view key, std::int64_t fallback) const {
  if (text(key).empty()) return fallback;
  const std::optional<std::int64_t> value = to_integer(text(key));
  if (!value) refuse(key, "is not a whole number");
  return *value;
}

std::vector<double> MdpFile::reals(std::string_view key) const {
  std::vector<double> values;
  for (const std::string_view word : split(text(key))) {
    const std::optional<double> value = to_real(word);
    if (!value) refuse(key, "is not a list of finite numbers");
    values.push_back(*value);
  }
  return values;
}

std::string_view MdpFile::choice(std::string_view key, const Words& choices) const {
  if (text(key).empty()) return choices.front();
  for (const std::string_view name : choices) {
    if (folded(name) == folded(text(key))) return name;
  }
  refuse(key, fmt::format("is not supported; the choices are: {}", fmt::join(choices, ", ")));
}

bool MdpFile::is_on(std::string_view key) const {
  const Words words = split(text(key));
  return std::any_of(words.begin(), words.end(), [](std::string_view word) {
    return lower_case(word) != "no" && lower_case(word) != "false" && to_real(word) != 0.0;
  });
}

Location MdpFile::where(std::string_view key) const {
  const Option* option = find(key);
  return {name_, option == nullptr ? 0 : option->line};
}

void MdpFile::refuse(std::string_view key, std::string_view cause) const {
  const Option* option = find(key);
  where(key).fail(option == nullptr
                      ? fmt::format("the default of {} {}", key, cause)
                      : fmt::format("{} = {} {}", option->key, quote(option->value), cause));
}

}  // namespace nbtwin::gromacs
