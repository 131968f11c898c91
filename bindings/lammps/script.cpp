#include "script.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "nbtwin/error.hpp"

namespace nbtwin::lammps {
namespace {

constexpr const char* blanks = " \t\r\n\f\v";
constexpr std::string_view triple_quote = R"(""")";
constexpr int deepest_include = 16;

std::string_view quote_at(std::string_view text) {
  if (text.starts_with(triple_quote)) return triple_quote;
  return text.starts_with('"') || text.starts_with('\'') ? text.substr(0, 1) : "";
}

bool is_inside_triple_quotes(const std::string& text) {
  bool inside = false;
  for (std::size_t at = text.find(triple_quote); at != std::string::npos;
       at = text.find(triple_quote, at + triple_quote.size())) {
    inside = !inside;
  }
  return inside;
}

}  // namespace

Words split(const std::string& line) {
  Words words;
  std::size_t first = line.find_first_not_of(blanks);
  while (first != std::string::npos && line[first] != '#') {
    const std::string_view quote = quote_at(std::string_view(line).substr(first));
    std::size_t end = quote.empty() ? line.find_first_of(std::string(blanks) + '#', first)
                                    : line.find(quote, first + quote.size());
    end = end == std::string::npos ? line.size() : end + quote.size();
    words.push_back(line.substr(first, end - first));
    first = line.find_first_not_of(blanks, end);
  }
  return words;
}

std::string join(const Words& words) {
  std::string line;
  for (const std::string& word : words) line.append(line.empty() ? "" : " ").append(word);
  return line;
}

std::string unquoted(const std::string& word) {
  const std::size_t quote = quote_at(word).size();
  return word.size() < 2 * quote ? word : word.substr(quote, word.size() - 2 * quote);
}

Script::Source Script::open(const std::string& path) const {
  Source source;
  std::istringstream text(lammps_.from_rank_0(read_file, path));
  std::string command;
  for (std::string line; std::getline(text, line);) {
    command += line.substr(0, line.find_last_not_of(blanks) + 1);
    if (command.ends_with('&')) {
      command.pop_back();
    } else if (is_inside_triple_quotes(command)) {
      command += '\n';
    } else {
      source.lines.push_back(std::exchange(command, {}));
    }
  }
  if (!command.empty()) source.lines.push_back(command);
  return source;
}

void Script::run(const std::string& path) {
  if (++depth_ > deepest_include)
    throw Error(ErrorKind::input, path + ": includes nest too deeply");
  Source source = open(path);
  while (!quit_ && source.next < source.lines.size()) {
    const std::string line = source.lines[source.next++];  // A jump replaces the lines.
    follow(line, source);
  }
  --depth_;
}

void Script::follow(const std::string& line, Source& source) {
  Words words = split(line);
  if (words.empty()) return lammps_.command(line);  // The log gets the comments.
  const auto expanded = [&] { return lammps_.expand(join(words)); };
  if (words[0].find('$') != std::string::npos) return follow(expanded(), source);

  const std::string name = words[0];
  const Words own{"include", "jump", "next", "if", "quit"};
  if (std::ranges::find(own, name) == own.end()) return carry_(name, line);
  words = split(expanded());
  if (name == "quit") {
    quit_ = words.size() > 1 ? static_cast<int>(std::strtol(words[1].c_str(), nullptr, 10)) : 0;
  } else if (name == "include" && words.size() == 2) {
    run(lammps_.expand(unquoted(words[1])));
  } else if (name == "jump" && (words.size() == 2 || words.size() == 3)) {
    jump(words, source);
  } else if (name == "if" && words.size() > 3 && words[2] == "then") {
    choose(words, source);
  } else {
    lammps_.command(join(words));  // Unless this is `next`, LAMMPS says what is wrong with it.
    skips_jump_ = std::any_of(words.begin() + 1, words.end(), [&](const std::string& variable) {
      return !lammps_.has("variable", variable);
    });
  }
}

void Script::jump(const Words& words, Source& source) {
  if (std::exchange(skips_jump_, false)) return;
  if (words[1] != "SELF") source = open(unquoted(words[1]));
  source.next = 0;
  if (words.size() == 2) return;
  while (source.next < source.lines.size()) {
    const Words line = split(source.lines[source.next++]);
    if (line.size() == 2 && line[0] == "label" && lammps_.expand(line[1]) == words[2]) return;
  }
  throw Error(ErrorKind::input, "jump: the script has no label " + words[2]);
}

bool Script::holds(const std::string& condition) const {
  lammps_.command("if " + condition + " then \"variable nbtwin_if equal 1\"");
  if (!lammps_.has("variable", "nbtwin_if")) return false;
  lammps_.command("variable nbtwin_if delete");
  return true;
}

void Script::choose(const Words& words, Source& source) {
  bool taken = holds(words[1]);
  for (std::size_t k = 3; k < words.size() && !quit_; ++k) {
    if (words[k] == "elif" || words[k] == "else") {
      if (taken) return;
      taken = words[k] == "else" || (k + 1 < words.size() && holds(words[k + 1]));
      if (words[k] == "elif") ++k;
    } else if (taken) {
      follow(unquoted(words[k]), source);
    }
  }
}

}  // namespace nbtwin::lammps
