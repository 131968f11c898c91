// libFuzzer's entry points for every reader of ours. scripts/fuzz builds and runs them.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <string_view>

#include "gromacs/coordinates.hpp"
#include "gromacs/trajectory/reader.hpp"
#include "io/soundness.hpp"
#include "plan/validation.hpp"
#include "tool/check/pins.hpp"
#include "tool/doctor/fleet.hpp"
#include "tool/doctor/report_file.hpp"
#include "verify/capture.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::test {
namespace {

/// In the working folder, which the script makes for the purpose.
std::string file_with(const std::string& name, std::string_view bytes) {
  std::filesystem::remove(name);
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

void require(bool holds, const std::string& fault) {
  if (holds) return;
  std::fprintf(stderr, "wrong result%s\n", fault.c_str());
  std::abort();
}

void require_sound(const gromacs::Input& input) {
  const std::string fault = unsoundness(input);
  require(fault.empty(), fault);
}

/// Up to five files, with a line of "%%" between them.
void text_inputs(std::string bytes) {
  std::replace(bytes.begin(), bytes.end(), '/', '_');  // No #include leaves the folder.
  std::string_view rest = bytes;
  for (const char* name : {"a.mdp", "a.top", "a.gro", "a.itp", "a.ndx"}) {
    const std::size_t end = std::min(rest.find("%%\n"), rest.size());
    file_with(name, rest.substr(0, end));
    rest.remove_prefix(std::min(end + 3, rest.size()));
  }
  const char* ndx = std::filesystem::is_empty("a.ndx") ? "" : "a.ndx";
  require_sound(gromacs::load({.mdp = "a.mdp", .gro = "a.gro", .top = "a.top", .ndx = ndx}));
}

void index_groups(const std::string& bytes) {
  static const gromacs::Files files{
      .mdp = file_with("a.mdp", "energygrps = Water Chain"),
      .gro = "conf.gro",
      .top = file_with("a.top",
                       "[ defaults ]\n1 1\n[ atomtypes ]\nA 1 0 A 0 0\n[ moleculetype ]\nM 1\n"
                       "[ atoms ]\n1 A 1 R A 1\n[ system ]\n[ molecules ]\nM 32\n"),
      .ndx = "a.ndx"};
  file_with("a.ndx", bytes);
  require_sound(gromacs::load(files));
}

void coordinates(const std::string& name, const std::string& bytes) {
  gromacs::Notes notes;
  const gromacs::Frame frame = gromacs::read_coordinates(file_with(name, bytes), 32, notes).frame;
  std::ostringstream out;
  const std::size_t atoms = frame.positions.size();
  require(frame.labels.size() == atoms &&
              (frame.velocities.empty() || frame.velocities.size() == atoms),
          ": an array of another size");
  gromacs::write_coordinates(out, name, frame);
}

/// The second value of an .xtc file is its number of atoms. The .trr seeds have 32.
void frames(const std::string& bytes) {
  const auto byte = [&](std::size_t k) { return std::size_t{static_cast<std::uint8_t>(bytes[k])}; };
  const std::size_t atoms = bytes.size() >= 8 && byte(3) == 0xCB ? 256 * byte(6) + byte(7) : 32;
  trajectory::Reader reader(file_with("a.trr", bytes), atoms, true, 100);
  for (std::int64_t k = 0; k < reader.frame_count(); ++k) static_cast<void>(reader.next());
}

/// One in the newest format, with every feature. libFuzzer finds it in the corpus.
std::string write_seed_capture() {
  gromacs::Input input = gromacs::load_tpr("seed.tpr");
  gromacs::enable_sites(input);
  return verify::write_capture(
      {"A seed", input.system, input.settings, {{input.frame.positions, input.frame.box}}},
      "corpus/newest.capture");
}

void capture(std::string bytes) {
  static const std::string seed = write_seed_capture();
  // With its checksum put right, a damaged file reaches the checks behind it.
  if (const std::size_t size = bytes.size(); size >= 8) {
    const std::uint64_t sum = verify::Checksum().add_bytes(bytes.data(), size - 8).value();
    std::memcpy(&bytes[size - 8], &sum, 8);
  }
  const verify::Capture read = verify::read_capture(file_with("a.capture", bytes));
  validate(read.system, read.settings);
}

void pins(const std::string& bytes) {
  static_cast<void>(regression::format_pins(regression::parse_pins(bytes)));
}

void report(const std::string& bytes) {
  const std::array nodes{doctor::parse_report(bytes), doctor::Evidence{}};
  static_cast<void>(doctor::write_report(nodes[0], doctor::diagnose(nodes[0])));
  static_cast<void>(doctor::compare_nodes(nodes));
}

void fuzz(const std::string& bytes) {
  using Target = void (*)(const std::string&);
  static const Target target =
      std::map<std::string, Target>{
          {"text", [](const std::string& b) { text_inputs(b); }},
          {"ndx", index_groups},
          {"gro", [](const std::string& b) { coordinates("a.gro", b); }},
          {"pdb", [](const std::string& b) { coordinates("a.pdb", b); }},
          {"g96", [](const std::string& b) { coordinates("a.g96", b); }},
          {"tpr",
           [](const std::string& b) { require_sound(gromacs::load_tpr(file_with("a.tpr", b))); }},
          {"trajectory", frames},
          {"capture", [](const std::string& b) { capture(b); }},
          {"pins", pins},
          {"report", report},
      }
          .at(std::filesystem::current_path().filename());
  try {
    target(bytes);
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::input, std::string(": ") + error.what());
  }
}

}  // namespace
}  // namespace nbtwin::test

/// The name of the working folder chooses the reader.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  nbtwin::test::fuzz({data, size});
  return 0;
}
