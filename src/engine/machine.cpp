// Reads what the operating system knows of the machine and its cards.
#include <fcntl.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/environment.hpp"
#include "cpu/runtime/team.hpp"
#include "diagnosis/cards.hpp"
#include "engine/survey.hpp"

namespace nbtwin::doctor {
namespace {

namespace fs = std::filesystem;

/// By name, since a report is passed around and some of Slurm's variables are secrets.
constexpr std::array variable_names{"CUDA_VISIBLE_DEVICES",
                                    "CUDA_DEVICE_ORDER",
                                    "CUDA_FORCE_PTX_JIT",
                                    "CUDA_DISABLE_PTX_JIT",
                                    "CUDA_MPS_PIPE_DIRECTORY",
                                    "NVIDIA_VISIBLE_DEVICES",
                                    "NVIDIA_DRIVER_CAPABILITIES",
                                    "LD_LIBRARY_PATH",
                                    "NBTWIN_EMULATE_GPU",
                                    "SLURM_JOB_ID",
                                    "SLURM_JOB_PARTITION",
                                    "SLURM_JOB_GPUS",
                                    "SLURM_STEP_GPUS",
                                    "SLURM_GPUS_ON_NODE",
                                    "SLURM_CPUS_PER_TASK"};

constexpr std::size_t most_xids = 64;

std::string first_line(const fs::path& file) {
  std::ifstream in(file);
  std::string line;
  std::getline(in, line);
  return line;
}

std::string find_container() {
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  if (exists("/.singularity.d") || environment("APPTAINER_CONTAINER")) return "apptainer";
  if (environment("KUBERNETES_SERVICE_HOST")) return "kubernetes";
  if (exists("/run/.containerenv")) return "podman";
  if (exists("/.dockerenv")) return "docker";
  return environment("container").value_or("");
}

int count_pci_cards() {
  int devices = 0;
  int cards = 0;
  std::error_code error;
  for (fs::directory_iterator entry("/sys/bus/pci/devices", error), end; !error && entry != end;
       entry.increment(error)) {
    ++devices;
    const bool is_display = first_line(entry->path() / "class").starts_with("0x03");
    if (is_display && first_line(entry->path() / "vendor") == "0x10de") ++cards;
  }
  return devices > 0 ? cards : -1;
}

std::string kernel_module_version() {
  std::string version = first_line("/sys/module/nvidia/version");
  std::ifstream banner("/proc/driver/nvidia/version");
  for (std::string word; version.empty() && banner >> word && word != "GCC";) {
    if (word.find_first_not_of("0123456789.") == std::string::npos) version = word;
  }
  return version;
}

void read_kernel_log(Machine& machine) {
  const int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (log < 0) return;
  const std::chrono::duration<double> uptime = std::chrono::steady_clock::now().time_since_epoch();
  std::array<char, 8192> record{};
  // A limit, since the log may grow as fast as it is read.
  for (int count = 0; count < 1'000'000; ++count) {
    const ssize_t size = read(log, record.data(), record.size());
    if (size < 0 && (errno == EPIPE || errno == EINTR)) continue;  // EPIPE: some were overwritten.
    if (size <= 0) break;
    machine.kernel_log = true;
    const auto xid = parse_xid(std::string(record.data(), size), uptime.count());
    if (!xid) continue;
    // The latest of each kind, so that a flood of one cannot push out the others.
    std::erase_if(machine.xids, [&](const Xid& known) {
      return known.code == xid->code && known.bus_id == xid->bus_id;
    });
    if (machine.xids.size() == most_xids) machine.xids.erase(machine.xids.begin());
    machine.xids.push_back(*xid);
  }
  close(log);
}

}  // namespace

std::optional<Xid> parse_xid(const std::string& record, double uptime) {
  // "4,1021,86400000000,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=...": the third is microseconds.
  constexpr std::string_view mark = "NVRM: Xid (";
  const std::size_t start = record.find(mark);
  const std::size_t end = record.find("): ", start);
  if (end == std::string::npos) return std::nullopt;
  std::string place = record.substr(start + mark.size(), end - start - mark.size());
  if (place.starts_with("PCI:")) place.erase(0, 4);
  const std::optional<std::string> bus_id = parse_bus_id(place.substr(0, place.find(' ')));
  const long code = std::strtol(record.c_str() + end + 3, nullptr, 10);
  if (!bus_id || code <= 0 || code > 9999) return std::nullopt;
  const std::size_t stamp = record.find(',', record.find(',') + 1) + 1;
  const double seconds = 1e-6 * std::strtoull(record.c_str() + stamp, nullptr, 10);
  return Xid{static_cast<int>(code), *bus_id, std::max(uptime - seconds, 0.0),
             record.substr(start, record.find('\n', start) - start)};
}

Machine read_machine() {
  Machine machine;
  utsname system{};
  uname(&system);
  machine.node = environment("SLURMD_NODENAME").value_or(system.nodename);
  machine.kernel = system.release;
  machine.container = find_container();
  for (const char* key : variable_names) {
    if (const auto value = environment(key)) machine.variables[key] = *value;
  }
  machine.cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  cpu_set_t mask{};
  machine.affinity =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : machine.cpus;
  machine.threads = cpu::Team::default_size();
  for (const Simd level : available_simd()) machine.simd.emplace_back(nbtwin::name(level));
  return machine;
}

void read_kernel(Evidence& evidence) {
  evidence.driver.kernel_module = kernel_module_version();
  Machine& machine = evidence.machine;
  machine.pci_cards = count_pci_cards();
  machine.device_files.clear();
  // Only opening shows a cgroup's refusal, or a file that has outlived its module.
  for (const char* path : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    machine.device_files.push_back({path, file < 0 ? errno : 0});
    if (file >= 0) close(file);
  }
  // Opening a card's own file would wake the card.
  for (int minor = 0; minor < 32; ++minor) {
    const std::string path = "/dev/nvidia" + std::to_string(minor);
    const int error = access(path.c_str(), R_OK | W_OK) == 0 ? 0 : errno;
    if (error != ENOENT) machine.device_files.push_back({path, error});
  }
  read_kernel_log(machine);
}

}  // namespace nbtwin::doctor
