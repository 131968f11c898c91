#include "gromacs/preprocessor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gromacs/limits.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool in_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

std::size_t find_word(std::string_view line, std::string_view word, std::size_t from = 0) {
  for (std::size_t at = line.find(word, from); at != none; at = line.find(word, at + word.size())) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !in_word(line[at - 1])) && (end == line.size() || !in_word(line[end]))) {
      return at;
    }
  }
  return none;
}

/// The text before the first character that `ends` it, and the rest, trimmed.
std::pair<std::string_view, std::string_view> cut(std::string_view text, bool (*ends)(char)) {
  const std::size_t length = std::find_if(text.begin(), text.end(), ends) - text.begin();
  return {text.substr(0, length), trim(text.substr(length))};
}

void check_length(const std::string& line, const Location& where) {
  if (line.size() > max_line_bytes) {
    where.fail(fmt::format(
        "macros or continuations make the line longer than the limit of {} bytes", max_line_bytes));
  }
}

}  // namespace

void Macros::define(std::string_view name, std::string_view value) {
  const auto [entry, is_new] = table_.try_emplace(std::string(name));
  entry->second.value = value;
  if (is_new) entry->second.rank = ++definitions_;
  if (!std::all_of(name.begin(), name.end(), in_word)) punctuated_.emplace(name);
}

void Macros::undefine(std::string_view name) { table_.erase(std::string(name)); }

bool Macros::is_defined(std::string_view name) {
  if (!table_.contains(name)) return false;
  used_.emplace(name);
  return true;
}

const Macros::Table::value_type* Macros::next_in(std::string_view line, std::size_t rank) const {
  const Table::value_type* next = nullptr;
  const auto consider = [&](std::string_view name) {
    const auto entry = table_.find(name);
    if (entry == table_.end() || entry->second.value.empty() || entry->second.rank <= rank) return;
    if (next == nullptr || entry->second.rank < next->second.rank) next = &*entry;
  };
  for (std::size_t start = 0; start < line.size() && !table_.empty();) {
    std::size_t end = start;
    while (end < line.size() && in_word(line[end])) ++end;
    if (end > start) consider(line.substr(start, end - start));
    start = end + 1;
  }
  for (const std::string& name : punctuated_) {
    if (find_word(line, name) != none) consider(name);
  }
  return next;
}

std::string Macros::expand(std::string_view line, const Location& where) {
  std::string text(line);
  for (const auto* entry = next_in(text, 0); entry != nullptr;
       entry = next_in(text, entry->second.rank)) {
    const auto& [name, macro] = *entry;
    used_.insert(name);
    std::string expanded;
    std::size_t done = 0;
    for (std::size_t at = find_word(text, name); at != none; at = find_word(text, name, done)) {
      expanded.append(text, done, at - done).append(macro.value);
      check_length(expanded, where);
      done = at + name.size();
    }
    text = expanded.append(text, done);
  }
  return text;
}

Preprocessor::Preprocessor(const std::filesystem::path& path, const std::vector<Define>& defines,
                           IncludePath include_path, Notes& notes)
    : include_path_(std::move(include_path)), notes_(notes) {
  for (const Define& define : defines) macros_.define(define.name, define.value);
  open(path);
  where_ = files_.back().where();
}

void Preprocessor::open(const std::filesystem::path& path) {
  files_.push_back({LineReader(path), *names_.insert(path.string()).first, {}});
}

std::optional<std::string_view> Preprocessor::next() {
  while (std::optional<std::string> part = next_expanded()) {
    where_ = files_.back().where();
    line_ = trim(*part);
    // As in grompp, a backslash continues a comment too.
    while (line_.ends_with('\\')) {
      line_.back() = ' ';
      part = next_expanded();
      if (part) line_ += trim(*part);
      check_length(line_, where_);
    }
    if (const std::string_view text = without_comment(line_); !text.empty()) return text;
  }
  return std::nullopt;
}

std::optional<std::string> Preprocessor::next_expanded() {
  while (!files_.empty()) {
    File& file = files_.back();
    const std::optional<std::string_view> line = file.reader.next();
    if (!line) {
      if (!file.conditions.empty()) {
        notes_.add({file.name, file.conditions.back().line},
                   "this condition has no #endif, so it lasts to the end of the file");
      }
      files_.pop_back();
    } else if (trim(*line).starts_with('#')) {
      obey(trim(trim(*line).substr(1)));
    } else if (file.active()) {
      return macros_.expand(*line, file.where());
    }
  }
  return std::nullopt;
}

void Preprocessor::obey(std::string_view directive) {
  File& file = files_.back();
  const auto [keyword, argument] = cut(directive, [](char c) { return !in_word(c); });
  if (keyword == "ifdef" || keyword == "ifndef") {
    begin_condition(keyword, argument);
  } else if (keyword == "else" || keyword == "endif") {
    if (file.conditions.empty()) file.where().fail(fmt::format("#{} without #ifdef", keyword));
    Branch& branch = file.conditions.back().branch;
    if (keyword == "endif") {
      file.conditions.pop_back();
    } else if (branch != Branch::inside_skipped) {
      branch = branch == Branch::taken ? Branch::skipped : Branch::taken;
    }
  } else if (!file.active()) {
    return;
  } else if (keyword == "include") {
    include(argument);
  } else if (keyword == "error") {
    file.where().fail(fmt::format("#{}", directive));
  } else if (keyword != "define" && keyword != "undef") {
    file.where().fail(
        fmt::format("'#{}' is not one of #include, #define, #undef, #ifdef, #ifndef, #else and "
                    "#endif; a comment "
                    "starts with ';'",
                    directive));
  } else if (argument.empty()) {
    file.where().fail(fmt::format("#{} needs a name", keyword));
  } else if (keyword == "define") {
    const auto [name, value] = cut(argument, is_space);
    macros_.define(name, value);
  } else {
    macros_.undefine(argument);
  }
}

void Preprocessor::begin_condition(std::string_view keyword, std::string_view name) {
  File& file = files_.back();
  Branch branch = Branch::inside_skipped;
  if (file.active()) {
    if (name.empty()) file.where().fail(fmt::format("#{} needs a name", keyword));
    const bool defined = macros_.is_defined(name);
    branch = defined == (keyword == "ifdef") ? Branch::taken : Branch::skipped;
    const std::string_view first = cut(without_comment(name), is_space).first;
    if (!defined && macros_.is_defined(first)) {
      notes_.add(file.where(), fmt::format("like grompp, this tests all of {}, which is not "
                                           "defined, although {} is",
                                           quote(name), quote(first)));
    }
  }
  file.conditions.push_back({branch, file.where().line});
}

void Preprocessor::include(std::string_view argument) {
  const Location where = files_.back().where();
  const bool opens = argument.starts_with('"') || argument.starts_with('<');
  const std::string_view name =
      opens ? argument.substr(1, argument.find_first_of("\"<>", 1) - 1) : std::string_view{};
  if (name.empty()) where.fail("#include needs a file name in \"quotes\"");
  const std::filesystem::path path = include_path_.find(name, where);

  // A file may include itself from behind an #ifndef, so only depth proves a cycle.
  if (files_.size() > max_include_depth) {
    const bool cycle = std::any_of(files_.begin(), files_.end(), [&](const File& file) {
      std::error_code unknown;
      return std::filesystem::equivalent(path, file.name, unknown);
    });
    where.fail(cycle ? fmt::format("an include cycle: '{}' is already being read", name)
                     : fmt::format("includes nest deeper than the limit of {}", max_include_depth));
  }
  if (++includes_ > max_includes) {
    where.fail(fmt::format("more includes than the limit of {}", max_includes));
  }
  open(path);
}

}  // namespace nbtwin::gromacs
