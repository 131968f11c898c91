// The nbtwin-lammps program: LAMMPS with the plug-in loaded and its suffix on.
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "lammps.hpp"

namespace nbtwin::lammps {
namespace {

constexpr const char* usage =
    "Usage: mpirun -n N nbtwin-lammps -in SCRIPT [--backend auto|cuda|cpu] [--device D]\n"
    "                                 [--threads N] [LAMMPS's switches]\n"
    "Runs a LAMMPS script as `lmp -sf nbtwin` does, with nbtwin's plug-in loaded.\n"
    "Exit status: 0 success, 1 an error in LAMMPS, 2 bad usage or input, 3 a device fault.\n";

void offer_plugin() {
  const std::filesystem::path folder = std::filesystem::weakly_canonical(
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / NBTWIN_BIN_TO_PLUGIN);
  const char* others = std::getenv("LAMMPS_PLUGIN_PATH");  // NOLINT(concurrency-mt-unsafe)
  const std::string path = folder.string() + (others != nullptr ? std::string(":") + others : "");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started
  setenv("LAMMPS_PLUGIN_PATH", path.c_str(), 1);
}

int status_of(std::string_view message) {
  if (message.find(device_error_start) != std::string_view::npos) return 3;
  return message.find(input_error_start) != std::string_view::npos ? 2 : 1;
}

int run(const std::vector<std::string>& given, bool prints) {
  std::vector<std::string> words{given.front(), "-suffix", "nbtwin"};
  for (std::size_t k = 1; k < given.size(); ++k) {
    const std::string& word = given[k];
    if (word == "--help") {
      if (prints) std::fputs(usage, stdout);
      return 0;
    }
    if (word != "--backend" && word != "--device" && word != "--threads") {
      words.push_back(word);
    } else if (++k < given.size()) {
      words.insert(words.end(), {"-var", "nbtwin_" + word.substr(2), given[k]});
    } else {
      if (prints) std::fprintf(stderr, "nbtwin: %s needs a value\n", word.c_str());
      return 2;
    }
  }
  std::unique_ptr<Lammps> lmp;
  try {
    lmp = std::make_unique<Lammps>(words, MPI_COMM_WORLD);
    if (!lmp->force->pair_map->contains("lj/cut/nbtwin")) {
      if (prints)
        std::fputs("nbtwin: LAMMPS has not loaded nbtwinplugin.so; it needs the PLUGIN package\n",
                   stderr);
      return 2;
    }
    lmp->input->file();
    return 0;
  } catch (const LAMMPS_NS::LAMMPSException& error) {
    // The other ranks do not know of this kind.
    if (dynamic_cast<const LAMMPS_NS::LAMMPSAbortException*>(&error) != nullptr)
      MPI_Abort(MPI_COMM_WORLD, 1);
    return status_of(error.what());
  }
}

}  // namespace
}  // namespace nbtwin::lammps

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): mpirun then ends all ranks
  nbtwin::lammps::offer_plugin();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = nbtwin::lammps::run({argv, argv + argc}, rank == 0);
  MPI_Finalize();
  return status;
}
