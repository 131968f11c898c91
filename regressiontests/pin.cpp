// nbtwin-pin FILE REASON: the one command that changes the pins.
#include <fmt/format.h>

#include <cstdio>

#include "base/output_file.hpp"
#include "tool/check/runner.hpp"
#include "tool/check/staged_run.hpp"

namespace nbtwin::regression {
namespace {

/// Every SIMD level must give the same, each on another number of threads.
void write_pins(const char* path, const std::string& reason) {
  OutputFile file(path);
  Pins pins;
  std::string witnesses;
  Settings where{.backend = BackendKind::cpu};
  for (const Simd simd : available_simd()) {
    where.simd = simd;
    ++where.threads;
    Pins measured;
    for (const Case& which : all_cases()) {
      measured.cases[std::string(which.name)] =
          measure_pins(Trajectory(which.recipe), placed(which.settings, where));
    }
    if (!witnesses.empty() && format_pins(measured) != format_pins(pins)) {
      throw Error(ErrorKind::mismatch,
                  fmt::format("{} differs from {}; nothing is pinned", name(simd), witnesses));
    }
    pins = std::move(measured);
    witnesses += fmt::format("{}{} x {}", witnesses.empty() ? "" : ", ", name(simd), where.threads);
  }
  pins.origin = {fmt::format("nbtwin {}, built by {}", version(), NBTWIN_COMPILER),
                 "the cpu backend, with the same bits at each SIMD level x threads: " + witnesses,
                 "reason: " + reason};
  file.stream() << format_pins(pins);
  file.commit();
}

}  // namespace
}  // namespace nbtwin::regression

int main(int argc, char** argv) {
  if (argc != 3 || argv[1][0] == '-' || argv[2][0] == '\0') {
    std::fputs("usage: nbtwin-pin regressiontests/pins.txt 'why the pins change'\n", stderr);
    return 2;
  }
  try {
    nbtwin::regression::write_pins(argv[1], argv[2]);
  } catch (const nbtwin::Error& error) {
    std::fprintf(stderr, "nbtwin-pin: %s\n", error.what());
    return error.kind() == nbtwin::ErrorKind::mismatch ? 1 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nbtwin-pin: %s\n", error.what());
    return 1;
  }
  return 0;
}
