#include "cli/tool.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace nbtwin::test {
namespace {

std::vector<char*> pointers(std::vector<std::string>& strings) {
  std::vector<char*> result;
  result.reserve(strings.size() + 1);
  for (std::string& text : strings) result.push_back(text.data());
  result.push_back(nullptr);
  return result;
}

std::vector<std::string> environment_with(Variables variables) {
  variables.insert({{"CUDA_VISIBLE_DEVICES", "-1"},
                    {"GMXLIB", ""},
                    {"GMXDATA", ""},
                    {"NBTWIN_EMULATE_GPU", ""}});
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back((name + "=").append(value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  return entries;
}

}  // namespace

ToolRun run_tool(const Scratch& folder, std::vector<std::string> arguments, Variables variables,
                 const std::vector<int>& closed) {
  const auto program = std::filesystem::canonical("/proc/self/exe").replace_filename("nbtwin");
  arguments.insert(arguments.begin(), program);
  std::vector<std::string> environment = environment_with(std::move(variables));

  const Scratch streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [descriptor, name] : {std::pair{STDOUT_FILENO, "out"}, {STDERR_FILENO, "err"}}) {
    posix_spawn_file_actions_addopen(&actions, descriptor, (streams / name).c_str(),
                                     O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  }
  for (const int descriptor : closed) posix_spawn_file_actions_addclose(&actions, descriptor);
  posix_spawn_file_actions_addchdir_np(&actions, folder.path().c_str());
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                pointers(arguments).data(), pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) != child) {
    throw std::runtime_error("cannot run " + program.string());
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams.read("out"),
          streams.read("err"), usage.ru_maxrss / 1024};
}

}  // namespace nbtwin::test
