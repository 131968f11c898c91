#include "tool/cli/md_files.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/output_file.hpp"
#include "gromacs/coordinates.hpp"
#include "gromacs/trajectory/dhdl.hpp"
#include "tool/cli/outputs.hpp"
#include "tool/cli/report.hpp"

namespace nbtwin::cli {
namespace {

/// A file that the user did not name is never lost: it is kept under GROMACS's name for a backup.
void back_up(const std::string& name) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(name, error)) return;
  std::string backup;
  for (int n = 1; backup.empty() || std::filesystem::exists(backup, error); ++n) {
    backup = fmt::format("#{}.{}#", name, n);
  }
  if (!std::filesystem::copy_file(name, backup, error)) {
    throw Error(ErrorKind::input,
                fmt::format("cannot back up {} as {}: {}", name, backup, error.message()));
  }
  print_message(fmt::format("the earlier {} is kept as {}", name, backup));
}

/// "out.gro" becomes "out_07.gro". A device such as /dev/null keeps its name.
std::vector<std::string> numbered(const std::filesystem::path& name, std::size_t count) {
  std::vector<std::string> paths(count, name);
  std::error_code error;
  if (count == 1 || std::filesystem::is_other(name, error)) return paths;
  const std::size_t digits = std::to_string(count - 1).size();
  for (std::size_t k = 0; k < count; ++k) {
    paths[k] = std::filesystem::path(name).replace_filename(
        fmt::format("{}_{:0{}}{}", name.stem().string(), k, digits, name.extension().string()));
  }
  return paths;
}

}  // namespace

MdFiles::MdFiles(const std::string& frames, const std::string& dhdl, const gromacs::Input& input,
                 const dynamics::Plan& plan)
    : frames_{numbered(frames.empty() ? "confout.gro" : frames, plan.replicas), !frames.empty()},
      tables_{{}, !dhdl.empty()} {
  if (!plan.lambdas.empty())
    tables_.paths = numbered(dhdl.empty() ? "dhdl.xvg" : dhdl, plan.replicas);
  for (std::size_t k = 0; k < plan.replicas; ++k) {
    // A default may well be an input, since it is backed up.
    const auto named = [&](const Series& series) {
      return series.is_named ? std::optional(series.paths.at(k)) : std::nullopt;
    };
    check_outputs(
        {{"-o", named(frames_), ".gro .g96 .pdb .ent .brk"}, {"--dhdl", named(tables_), ".xvg"}},
        input.files);
    for (const Series* series : {&frames_, &tables_}) {
      // Closing a pipe would end its reader.
      std::error_code error;
      if (!series->paths.empty() && !std::filesystem::is_fifo(series->paths[k], error))
        const OutputFile trial(series->paths[k]);
    }
  }
}

void MdFiles::Series::write(std::size_t replica,
                            const std::function<void(std::ostream&)>& fill) const {
  OutputFile file(paths[replica]);
  fill(file.stream());
  file.flush();
  if (!is_named) back_up(paths[replica]);
  file.commit();
}

void MdFiles::write(gromacs::Input& input, dynamics::Integrator& integrator,
                    const dynamics::Snapshot& last) const {
  const dynamics::Plan& plan = integrator.plan();
  const gromacs::Dynamics& mdp = input.dynamics;
  const std::int64_t interval = mdp.nstdhdl > 0 ? mdp.nstdhdl : plan.sample_interval;
  for (std::size_t k = 0; k < tables_.paths.size(); ++k) {
    input.lambda_vectors.state =
        static_cast<std::int64_t>(k * input.lambda_vectors.values.size() / plan.replicas);
    const trajectory::DhdlTable table(input);
    const std::vector<dynamics::Sample>& samples = integrator.samples(k);
    tables_.write(k, [&](std::ostream& out) {
      table.write_header(out);
      for (std::size_t n = 0; n < samples.size(); ++n) {
        if (samples[n].step % interval != 0) continue;
        // To the femtosecond's millionth, so that equal steps give equal digits.
        const double time =
            mdp.tinit + static_cast<double>(mdp.init_step + samples[n].step) * plan.dt;
        table.write_row(out, std::round(time * 1e9) / 1e9, samples[n].dv_dlambda,
                        integrator.other_energies(k, n));
      }
    });
  }
  const std::size_t atoms = input.masses.size();
  for (std::size_t k = 0; k < plan.replicas; ++k) {
    input.frame.positions.assign(last.positions.data() + k * atoms,
                                 last.positions.data() + (k + 1) * atoms);
    input.frame.velocities.assign(last.velocities.data() + k * atoms,
                                  last.velocities.data() + (k + 1) * atoms);
    frames_.write(k, [&](std::ostream& out) {
      gromacs::write_coordinates(out, frames_.paths[k], input.frame);
    });
  }
}

}  // namespace nbtwin::cli
