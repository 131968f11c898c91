// The nbtwin program.
#include <tbb/global_control.h>

#include <new>

#include "tool/cli/command.hpp"
#include "tool/cli/outputs.hpp"
#include "tool/md/venue.hpp"

int main(int argc, char** argv) {
  using namespace nbtwin::cli;
  hold_closed_streams();
  tbb::task_scheduler_handle threads{tbb::attach{}};
  std::vector<AddCommand> commands = commands_at(nbtwin::dynamics::this_process);
  commands.insert(commands.end(), {add_compare, add_replay, add_check, add_doctor, add_devices});
  const ExitStatus status = run_tool(argc, argv, "nbtwin", commands);
  tbb::finalize(threads, std::nothrow);  // Or valgrind's leak check reports TBB's idle threads.
  return static_cast<int>(status);
}
