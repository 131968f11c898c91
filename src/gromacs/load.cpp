// Loads an input from its three text files.
#include <utility>

#include "gromacs/assembly.hpp"
#include "gromacs/conclusion.hpp"
#include "gromacs/decoupling.hpp"
#include "gromacs/groups.hpp"
#include "gromacs/mdp.hpp"
#include "gromacs/topology.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {
namespace {

Topology read_topology(const Files& files, const MdpFile& mdp, const RunParameters& run,
                       Notes& notes, std::vector<std::filesystem::path>& opened) {
  std::vector<std::filesystem::path> directories = run.include_directories;
  for (const std::filesystem::path& directory : files.include_directories) {
    std::error_code unknown;
    directories.push_back(std::filesystem::absolute(directory, unknown));
  }
  Preprocessor source(files.top, run.defines, IncludePath(std::move(directories)), notes);
  Topology topology = read_topology(source, run.perturbation.is_on, notes);
  for (const Define& define : run.defines) {
    if (!source.macros().was_used(define.name)) {
      notes.add(mdp.where("define"), "the topology never uses the macro " + quote(define.name));
    }
  }
  decouple(run.perturbation.decoupling, mdp.where("couple-moltype"), topology);
  opened.insert(opened.end(), source.opened().begin(), source.opened().end());
  return topology;
}

}  // namespace

Input load(const Files& files) {
  Notes notes;
  const MdpFile mdp(files.mdp);
  RunParameters run = interpret(mdp, notes);
  std::vector opened{files.mdp, files.gro};
  if (!files.ndx.empty()) opened.push_back(files.ndx);
  const Topology topology = read_topology(files, mdp, run, notes, opened);

  Coordinates coordinates = read_coordinates(files.gro, topology.atom_count, notes);
  Input input = assemble(std::move(run), topology, files.top.string(), std::move(coordinates),
                         files.gro.string(), notes);
  input.files = std::move(opened);
  add_energy_groups(mdp, files.ndx, topology, input);
  complete_motion_groups(mdp, files.ndx, topology, input.dynamics);
  conclude(input);
  return input;
}

}  // namespace nbtwin::gromacs
