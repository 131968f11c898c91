#include "lammps.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <sstream>

#include "nbtwin/error.hpp"

namespace nbtwin::lammps {

Lammps::Lammps(std::vector<char*> arguments)
    : handle_(lammps_open(static_cast<int>(arguments.size()), arguments.data(), MPI_COMM_WORLD,
                          nullptr)) {
  check();
  if (setting("tagint") != sizeof(int)) {
    throw Error(ErrorKind::input, "this LAMMPS has 64-bit atom ids; it must be a smallbig build");
  }
}

void Lammps::check() const {
  if (handle_ != nullptr && lammps_has_error(handle_) == 0) return;
  std::array<char, 2048> message{};
  const int kind = lammps_get_last_error_message(handle_, message.data(), message.size());
  throw Failure(message.data(), kind == 1);
}

void Lammps::command(const std::string& line) const {
  lammps_command(handle_, line.c_str());
  check();
}

std::string Lammps::expand(const std::string& line) const {
  char* expanded = lammps_expand(handle_, line.c_str());
  std::string result = expanded != nullptr ? expanded : "";
  lammps_free(expanded);
  check();
  return result;
}

void Lammps::say(const std::string& text) const {
  std::string plain = text;
  std::ranges::replace_if(
      plain, [](char c) { return c == '"' || c == '$'; }, '?');
  command("print \"nbtwin: " + plain + '"');
}

std::string Lammps::text(const char* name) const {
  const auto* found = static_cast<const char*>(lammps_extract_global(handle_, name));
  return found != nullptr ? found : "";
}

const void* Lammps::required(const void* found, const char* name) {
  if (found != nullptr) return found;
  throw Error(ErrorKind::input, std::string("this LAMMPS does not give its '") + name +
                                    "'; nbtwin-lammps is made for that of 22 Jul 2025");
}

std::string Lammps::from_rank_0(std::string (*read)(const std::string&),
                                const std::string& argument) const {
  std::string text;
  std::array<int, 2> failed_and_size{};
  try {
    if (is_rank_0()) text = read(argument);
  } catch (const std::exception& error) {
    text = error.what();
    failed_and_size[0] = 1;
  }
  failed_and_size[1] = static_cast<int>(text.size());
  MPI_Bcast(failed_and_size.data(), 2, MPI_INT, 0, communicator());
  text.resize(failed_and_size[1]);
  MPI_Bcast(text.data(), failed_and_size[1], MPI_CHAR, 0, communicator());
  if (failed_and_size[0] != 0) throw Error(ErrorKind::input, text);
  return text;
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::istream& in = path.empty() ? std::cin : file;
  in.peek();
  if (!in) throw Error(ErrorKind::input, path + ": cannot read this file");
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return bytes.str();
}

}  // namespace nbtwin::lammps
