// The tool's commands and their exit status.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
}

namespace nbtwin::dynamics {
class Venue;
}

namespace nbtwin::cli {

enum class ExitStatus { success = 0, failed_check = 1, bad_input = 2, device_fault = 3 };

/// A subcommand. `run_tool` parses the command line and calls `run` of the one that was named. It
/// turns an `Error` into a line on stderr and the exit status of its kind.
struct Command {
  CLI::App* parser = nullptr;
  std::function<ExitStatus()> run;  ///< Owns the storage that the parser fills.
};

using AddCommand = std::function<Command(CLI::App& app)>;

ExitStatus run_tool(int argc, char** argv, const std::string& program,
                    const std::vector<AddCommand>& commands);

// Each adds its subcommand to `app`, is defined in the file of its name and is listed in main.cpp.
Command add_forces(CLI::App& app, const dynamics::Venue& venue);
Command add_md(CLI::App& app, const dynamics::Venue& venue);
Command add_bench(CLI::App& app, const dynamics::Venue& venue);
Command add_compare(CLI::App& app);
Command add_replay(CLI::App& app);
Command add_check(CLI::App& app);
Command add_doctor(CLI::App& app);
Command add_devices(CLI::App& app);

/// Those that take a venue, which must outlive them.
[[nodiscard]] std::vector<AddCommand> commands_at(const dynamics::Venue& venue);

}  // namespace nbtwin::cli
