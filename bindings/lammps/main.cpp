// The nbtwin-lammps program.
#include <charconv>
#include <cstdio>

#include "takeover.hpp"

namespace nbtwin::lammps {
namespace {

constexpr const char* usage =
    "Usage: mpirun -n N nbtwin-lammps -in SCRIPT [--backend auto|cuda|cpu] [--device D]\n"
    "                                 [--threads N] [LAMMPS's switches]\n"
    "Runs a LAMMPS script, with the forces of lj/cut/coul/long and pppm from nbtwin.\n"
    "Exit status: 0 success, 1 an error in LAMMPS, 2 bad usage or input, 3 a device fault.\n";

struct Options {
  std::string script;
  Settings where;
  std::vector<char*> for_lammps;
  bool asks_for_help = false;
};

Options parse(int argc, char** argv) {
  Options options;
  for (int k = 0; k < argc; ++k) {
    const std::string flag = argv[k];
    const auto value = [&] {
      if (++k == argc) throw Error(ErrorKind::input, flag + " needs a value");
      return std::string(argv[k]);
    };
    if (flag == "-in" || flag == "-i") {
      options.script = value();
    } else if (flag == "--help") {
      options.asks_for_help = true;
    } else if (flag == "--device") {
      options.where.device = value();
    } else if (flag == "--threads") {
      const std::string text = value();
      const char* end = text.data() + text.size();
      if (const auto read = std::from_chars(text.data(), end, options.where.threads);
          read.ec != std::errc() || read.ptr != end) {
        throw Error(ErrorKind::input, "--threads: " + text + " is not a number of threads");
      }
    } else if (flag == "--backend") {
      const std::string text = value();
      for (const BackendKind kind : {BackendKind::automatic, BackendKind::cuda, BackendKind::cpu}) {
        if (name(kind) == text) options.where.backend = kind;
      }
      if (name(options.where.backend) != text) {
        throw Error(ErrorKind::input, "--backend: " + text + " is not auto, cuda or cpu");
      }
    } else {
      options.for_lammps.push_back(argv[k]);
    }
  }
  return options;
}

int run(int argc, char** argv, bool prints) {
  try {
    const Options options = parse(argc, argv);
    if (options.asks_for_help) {
      if (prints) std::fputs(usage, stdout);
      return 0;
    }
    const Lammps lammps(options.for_lammps);
    Takeover takeover(lammps, options.where);
    Script script(lammps, [&](const std::string& name, const std::string& line) {
      takeover.carry(name, line);
    });
    try {
      script.run(options.script);
    } catch (const Failure& failure) {
      // Before anything is destroyed, which would wait for the other ranks.
      if (!failure.is_on_all_ranks) MPI_Abort(MPI_COMM_WORLD, 1);
      return 1;
    }
    return script.exit_status();
  } catch (const Error& error) {
    if (prints) std::fprintf(stderr, "nbtwin: %s\n", error.what());
    return error.kind() == ErrorKind::device ? 3 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nbtwin: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
    return 1;
  }
}

}  // namespace
}  // namespace nbtwin::lammps

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = nbtwin::lammps::run(argc, argv, rank == 0);
  MPI_Finalize();
  return status;
}
