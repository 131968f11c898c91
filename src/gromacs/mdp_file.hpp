// The keys and values of an .mdp file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gromacs/text.hpp"

namespace nbtwin::gromacs {

/// The `key = value` lines of an .mdp file. Keys and choices match in any case, and with or
/// without '-' and '_'. A key with no value counts as absent.
class MdpFile {
 public:
  struct Option {
    std::string key;  ///< As the file spells it.
    std::string value;
    std::int64_t line = 0;
    std::int64_t conflict = 0;  ///< A later line that gives the key another value.
  };

  explicit MdpFile(const std::filesystem::path& path);
  /// Of options that another kind of file holds, each once.
  MdpFile(std::string name, std::vector<Option> options);

  // These fail if the value is malformed, or given twice.
  [[nodiscard]] std::string_view text(std::string_view key) const;
  [[nodiscard]] double real(std::string_view key, double fallback) const;
  [[nodiscard]] double positive(std::string_view key, double fallback) const;
  [[nodiscard]] double not_negative(std::string_view key, double fallback) const;
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t fallback) const;
  [[nodiscard]] std::vector<double> reals(std::string_view key) const;
  /// The one of `choices` that the value names; the first if the key is absent.
  [[nodiscard]] std::string_view choice(std::string_view key, const Words& choices) const;
  /// Whether the key is given as anything but "no", "false" or zeros.
  [[nodiscard]] bool is_on(std::string_view key) const;

  /// The key's line, or the file if it is absent.
  [[nodiscard]] Location where(std::string_view key) const;
  /// Fails with "key = value" followed by `cause`.
  [[noreturn]] void refuse(std::string_view key, std::string_view cause) const;
  /// In the order of the file.
  [[nodiscard]] const std::vector<Option>& options() const { return options_; }

 private:
  [[nodiscard]] const Option* find(std::string_view key) const;

  std::string name_;
  std::vector<Option> options_;
  std::map<std::string, std::size_t> index_;
};

}  // namespace nbtwin::gromacs
