// The preprocessor of topology files.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gromacs/include_path.hpp"
#include "gromacs/line_reader.hpp"
#include "gromacs/text.hpp"

namespace nbtwin::gromacs {

/// One `-DNAME=VALUE`.
struct Define {
  std::string name;
  std::string value;
};

/// Macros as grompp expands them: each once, in the order of their definitions. So a value may use
/// a macro that is defined after it, but not one from before.
class Macros {
 public:
  void define(std::string_view name, std::string_view value);
  void undefine(std::string_view name);
  [[nodiscard]] bool is_defined(std::string_view name);
  [[nodiscard]] std::string expand(std::string_view line, const Location& where);
  /// Whether it was ever tested or expanded.
  [[nodiscard]] bool was_used(std::string_view name) const { return used_.contains(name); }

 private:
  struct Macro {
    std::string value;
    std::size_t rank = 0;
  };
  using Table = std::map<std::string, Macro, std::less<>>;

  /// Of the macros in `line` that have a value and rank above `rank`, the lowest; else null.
  [[nodiscard]] const Table::value_type* next_in(std::string_view line, std::size_t rank) const;

  Table table_;
  std::set<std::string, std::less<>> punctuated_;  ///< Names that span several words, as "a-b".
  std::set<std::string, std::less<>> used_;
  std::size_t definitions_ = 0;
};

/// The lines of a topology, after #include, #define, #undef, #ifdef, #ifndef, #else and #endif.
class Preprocessor {
 public:
  Preprocessor(const std::filesystem::path& path, const std::vector<Define>& defines,
               IncludePath include_path, Notes& notes);

  /// The next line that says something, with its continuations joined and its comment removed.
  /// It is valid until the next call; empty at the end of the topology.
  [[nodiscard]] std::optional<std::string_view> next();
  /// Where that line starts. The name lives as long as the preprocessor.
  [[nodiscard]] const Location& where() const { return where_; }
  [[nodiscard]] const Macros& macros() const { return macros_; }
  /// The topology, and each file that it has included so far.
  [[nodiscard]] const std::set<std::string>& opened() const { return names_; }

 private:
  enum class Branch { taken, skipped, inside_skipped };
  struct Condition {
    Branch branch = Branch::taken;
    std::int64_t line = 0;
  };
  struct File {
    LineReader reader;
    std::string_view name;
    std::vector<Condition> conditions;

    [[nodiscard]] bool active() const {
      return conditions.empty() || conditions.back().branch == Branch::taken;
    }
    [[nodiscard]] Location where() const { return {name, reader.where().line}; }
  };

  void open(const std::filesystem::path& path);
  [[nodiscard]] std::optional<std::string> next_expanded();
  void obey(std::string_view directive);
  void begin_condition(std::string_view keyword, std::string_view name);
  void include(std::string_view argument);

  IncludePath include_path_;
  Notes& notes_;
  Macros macros_;
  std::set<std::string> names_;
  std::vector<File> files_;  ///< The chain of includes.
  std::size_t includes_ = 0;
  std::string line_;
  Location where_;
};

}  // namespace nbtwin::gromacs
