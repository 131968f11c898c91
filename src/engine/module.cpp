// Finds and loads the CUDA module.
#include <dlfcn.h>

#include <filesystem>
#include <system_error>

#include "engine/survey.hpp"

#define NBTWIN_QUOTE(name) #name
#define NBTWIN_NAME_OF(macro) NBTWIN_QUOTE(macro)

namespace nbtwin::doctor {
namespace {

namespace fs = std::filesystem;

/// The folders of the shared library and, for a program that holds this code itself, of the
/// libraries installed with it.
std::vector<fs::path> module_folders() {
  std::vector<fs::path> folders;
  std::error_code ignored;
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&module_folders), &self) != 0 && self.dli_fname != nullptr &&
      fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos) {
    folders.push_back(fs::canonical(self.dli_fname, ignored).parent_path());
  }
  folders.push_back(fs::canonical("/proc/self/exe", ignored).parent_path() / NBTWIN_BIN_TO_LIB);
  return folders;
}

}  // namespace

CudaModule* load_module(Build& build) {
  build.version = version();
  const std::vector<fs::path> folders = module_folders();
  for (const fs::path& folder : folders) {
    const fs::path file = folder / "libnbtwin_cuda.so";
    std::error_code ignored;
    if (!fs::exists(file, ignored)) continue;
    // Never unloaded: the CUDA runtime inside it has registered handlers for process exit.
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void* get = library ? dlsym(library, NBTWIN_NAME_OF(NBTWIN_GET_CUDA_MODULE)) : nullptr;
    if (get == nullptr) {
      build.module_error = dlerror();  // NOLINT(concurrency-mt-unsafe): it is kept for each thread
      return nullptr;
    }
    CudaModule* module = reinterpret_cast<GetCudaModule>(get)();
    module->describe(build);
    return module;
  }
  build.with_cuda = NBTWIN_WITH_CUDA != 0;
  build.module_error = "libnbtwin_cuda.so is not in " + folders.front().lexically_normal().string();
  return nullptr;
}

void start_driver(CudaModule& module, Evidence& evidence) {
  try {
    evidence.cards = module.start(evidence.driver);
  } catch (const Error& error) {
    evidence.driver.start = {DeviceTest::driver, Status::failed, error.cuda_code(), error.what()};
  }
}

}  // namespace nbtwin::doctor
