// The GROMACS readers, as Python calls them.
#include "nbtwin/gromacs.hpp"

#include <sstream>

#include "buffers.hpp"
#include "module.hpp"
#include "shutdown.hpp"
#include "values.hpp"

namespace nbtwin::python {

NBTWIN_RECORD(gromacs::Settle, "nbtwin.gromacs", "Settle") {
  NBTWIN_FIELD(oxygen);
  NBTWIN_FIELD(d_oh);
  NBTWIN_FIELD(d_hh);
}

NBTWIN_RECORD(gromacs::Dynamics, "nbtwin.gromacs", "Dynamics") {
  NBTWIN_FIELD(integrator);
  NBTWIN_FIELD(dt);
  NBTWIN_FIELD(nsteps);
  NBTWIN_FIELD(continuation);
  NBTWIN_FIELD(constraints);
  NBTWIN_FIELD(tcoupl);
  NBTWIN_FIELD(tc_grps);
  NBTWIN_FIELD(tau_t);
  NBTWIN_FIELD(ref_t);
  NBTWIN_FIELD(nsttcouple);
  NBTWIN_FIELD(pcoupl);
  NBTWIN_FIELD(gen_vel);
  NBTWIN_FIELD(gen_temp);
  NBTWIN_FIELD(gen_seed);
  NBTWIN_FIELD(ld_seed);
  NBTWIN_FIELD(comm_mode);
  NBTWIN_FIELD(comm_grps);
  NBTWIN_FIELD(nstcomm);
  NBTWIN_FIELD(nstcalcenergy);
  NBTWIN_FIELD(nstdhdl);
  NBTWIN_FIELD(verlet_buffer_tolerance);
  NBTWIN_FIELD(tinit);
  NBTWIN_FIELD(init_step);
  NBTWIN_FIELD(other_options);
  NBTWIN_FIELD(problems);
}

NBTWIN_RECORD(gromacs::LambdaState, "nbtwin.gromacs", "LambdaState") {
  NBTWIN_FIELD(nonbonded);
  NBTWIN_FIELD(mass);
  NBTWIN_FIELD(fep);
}

NBTWIN_RECORD(gromacs::LambdaSchedule, "nbtwin.gromacs", "LambdaSchedule") {
  NBTWIN_FIELD(start);
  NBTWIN_FIELD(per_step);
  NBTWIN_FIELD(states);
}

NBTWIN_RECORD(gromacs::LambdaVectors, "nbtwin.gromacs", "LambdaVectors") {
  NBTWIN_FIELD(components);
  NBTWIN_FIELD(values);
  NBTWIN_FIELD(nonbonded);
  NBTWIN_FIELD(state);
  NBTWIN_FIELD(first_other);
}

namespace {

template <class Work>
auto without_gil(const Work& work) {
  const GilRelease released;
  return work();
}

nb::object python_frame(const gromacs::Frame& frame) {
  const nb::bytes labels(frame.labels.data(), frame.labels.size() * sizeof(gromacs::AtomLabel));
  return nb::module_::import_("nbtwin.gromacs")
      .attr("_frame")(to_python(frame.title), labels, to_array<double>(frame.positions, -1, 3),
                      to_array<double>(frame.velocities, -1, 3), to_python(frame.box.vectors));
}

nb::object python_input(const gromacs::Input& record) {
  nb::dict members;
  members["system"] = python_system(record.system);
  members["settings"] = python_settings(record.settings);
  members["frame"] = python_frame(record.frame);
  members["masses"] = to_array<double>(record.masses, -1);
  members["virtual_sites"] = to_array<std::int32_t>(record.virtual_sites, -1);
  members["site_constructions"] = python_sites(record.site_constructions);
  nb::list files;
  for (const std::filesystem::path& file : record.files) {
    files.append(nb::module_::import_("pathlib").attr("Path")(to_python(file.string())));
  }
  members["files"] = files;
  const auto use = [&](const char* field, const auto& member) {
    members[field] = to_python(member);
  };
  NBTWIN_FIELD(dynamics);
  NBTWIN_FIELD(settles);
  NBTWIN_FIELD(other_sections);
  NBTWIN_FIELD(notes);
  NBTWIN_FIELD(site_problem);
  NBTWIN_FIELD(group_names);
  NBTWIN_FIELD(lambda_schedule);
  NBTWIN_FIELD(lambda_vectors);
  return nb::module_::import_("nbtwin.gromacs").attr("Input")(**members);
}

/// From `os.fsencode`.
std::filesystem::path read_path(nb::handle path) {
  const auto bytes = nb::cast<nb::bytes>(path);
  return std::string(bytes.c_str(), bytes.size());
}

nb::object load(nb::handle mdp, nb::handle gro, nb::handle top, nb::handle ndx,
                const nb::list& include_directories) {
  gromacs::Files files{.mdp = read_path(mdp), .gro = read_path(gro), .top = read_path(top)};
  files.ndx = read_path(ndx);
  for (const nb::handle folder : include_directories) {
    files.include_directories.push_back(read_path(folder));
  }
  return python_input(without_gil([&] { return gromacs::load(files); }));
}

nb::object load_tpr(nb::handle tpr, nb::handle coordinates, nb::handle ndx, nb::handle groups) {
  const std::filesystem::path file = read_path(tpr);
  const std::filesystem::path frame = read_path(coordinates);
  const std::filesystem::path index = read_path(ndx);
  const auto names = read<std::vector<std::string>>(groups, "groups");
  if (index.empty() && !names.empty())
    refuse("groups are those of an index file, but there is no ndx");
  return python_input(without_gil([&] {
    gromacs::Input input = gromacs::load_tpr(file, frame);
    if (!index.empty()) gromacs::read_energy_groups(index, names, input);
    return input;
  }));
}

nb::object read_gro(nb::handle path) {
  const std::filesystem::path file = read_path(path);
  return python_frame(without_gil([&] { return gromacs::read_gro(file); }));
}

nb::bytes format_gro(nb::handle title, nb::handle labels, nb::handle positions,
                     nb::handle velocities, nb::handle box) {
  const gromacs::Frame frame{.title = read<std::string>(title, "frame.title"),
                             .labels = copy_of<gromacs::AtomLabel, std::uint8_t>(labels),
                             .positions = copy_of<Vec3, double>(positions),
                             .velocities = copy_of<Vec3, double>(velocities),
                             .box = read_box(box)};
  std::ostringstream out;
  without_gil([&] { gromacs::write_gro(out, frame); });
  return nb::bytes(out.view().data(), out.view().size());
}

nb::object lambdas_at(nb::handle schedule, std::int64_t step) {
  return to_python(read<gromacs::LambdaSchedule>(schedule, "schedule").at(step));
}

}  // namespace

void bind_gromacs(nb::module_& module) {
  using nb::arg;
  module.def("load", load, arg("mdp"), arg("gro"), arg("top"), arg("ndx"),
             arg("include_directories"), exit_guard);
  module.def("load_tpr", load_tpr, arg("tpr"), arg("coordinates"), arg("ndx"), arg("groups").none(),
             exit_guard);
  module.def("lambdas_at", lambdas_at, arg("schedule"), arg("step"), exit_guard);
  module.def("read_gro", read_gro, arg("path"), exit_guard);
  module.def("format_gro", format_gro, arg("title").none(), arg("labels"), arg("positions"),
             arg("velocities"), arg("box"), exit_guard);
}

}  // namespace nbtwin::python
