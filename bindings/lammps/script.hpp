// Splits a LAMMPS script into commands and words.
#pragma once

#include <functional>
#include <optional>

#include "lammps.hpp"

namespace nbtwin::lammps {

/// A command's words, with their quotes.
using Words = std::vector<std::string>;

[[nodiscard]] Words split(const std::string& line);
[[nodiscard]] std::string join(const Words& words);
[[nodiscard]] std::string unquoted(const std::string& word);

/// Follows a script's `include`, `jump`, `label`, `next`, `if` and `quit` as LAMMPS does. Left to
/// LAMMPS, those would run commands that nobody else sees.
class Script {
 public:
  /// Takes the name and the line of each other command, with its variables still in it.
  using Carry = std::function<void(const std::string& name, const std::string& line)>;

  Script(const Lammps& lammps, Carry carry) : lammps_(lammps), carry_(std::move(carry)) {}

  /// An empty path is standard input.
  void run(const std::string& path);
  /// That of `quit`, or 0.
  [[nodiscard]] int exit_status() const { return quit_.value_or(0); }

 private:
  struct Source {
    std::vector<std::string> lines;
    std::size_t next = 0;
  };

  [[nodiscard]] Source open(const std::string& path) const;
  void follow(const std::string& line, Source& source);
  void jump(const Words& words, Source& source);
  void choose(const Words& words, Source& source);
  [[nodiscard]] bool holds(const std::string& condition) const;

  const Lammps& lammps_;
  Carry carry_;
  int depth_ = 0;
  bool skips_jump_ = false;  ///< A loop's variable has run out.
  std::optional<int> quit_;
};

}  // namespace nbtwin::lammps
