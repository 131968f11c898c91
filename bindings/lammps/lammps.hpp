// A LAMMPS instance, through its C library.
#pragma once

#include <mpi.h>

#include <stdexcept>
#include <string>
#include <vector>

#define LAMMPS_LIB_MPI
#include <library.h>

namespace nbtwin::lammps {

/// An error that LAMMPS has already printed.
struct Failure : std::runtime_error {
  Failure(const std::string& message, bool everywhere)
      : std::runtime_error(message), is_on_all_ranks(everywhere) {}
  bool is_on_all_ranks;
};

/// An instance of LAMMPS, through its C interface.
class Lammps {
 public:
  explicit Lammps(std::vector<char*> arguments);
  Lammps(const Lammps&) = delete;
  Lammps& operator=(const Lammps&) = delete;
  ~Lammps() { lammps_close(handle_); }

  void command(const std::string& line) const;
  /// With its variables replaced, outside quotes.
  [[nodiscard]] std::string expand(const std::string& line) const;
  /// One line on the screen and in the log.
  void say(const std::string& text) const;

  [[nodiscard]] bool has(const char* category, const std::string& id) const {
    return lammps_has_id(handle_, category, id.c_str()) != 0;
  }
  [[nodiscard]] int setting(const char* name) const {
    return lammps_extract_setting(handle_, name);
  }
  /// Empty where there is none.
  [[nodiscard]] std::string text(const char* name) const;
  template <class T>
  [[nodiscard]] const T* global(const char* name) const {
    return static_cast<const T*>(required(lammps_extract_global(handle_, name), name));
  }
  template <class T>
  [[nodiscard]] const T* of_pair_style(const char* name) const {
    return static_cast<const T*>(required(lammps_extract_pair(handle_, name), name));
  }
  /// May be null on a rank with no atoms.
  template <class T>
  [[nodiscard]] const T* of_atoms(const char* name) const {
    return static_cast<const T*>(lammps_extract_atom(handle_, name));
  }

  /// The text that `read` returns on rank 0, on all ranks. So with an error.
  [[nodiscard]] std::string from_rank_0(std::string (*read)(const std::string&),
                                        const std::string& argument) const;

  [[nodiscard]] void* handle() const { return handle_; }
  [[nodiscard]] MPI_Comm communicator() const { return MPI_Comm_f2c(lammps_get_mpi_comm(handle_)); }
  [[nodiscard]] bool is_rank_0() const { return setting("world_rank") == 0; }

 private:
  static const void* required(const void* found, const char* name);
  void check() const;

  void* handle_;
};

/// The bytes of a file, or of standard input for an empty path.
[[nodiscard]] std::string read_file(const std::string& path);

}  // namespace nbtwin::lammps
