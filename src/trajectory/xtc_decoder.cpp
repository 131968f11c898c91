#include "trajectory/xtc_decoder.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "io/text.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin::trajectory {
namespace {

void* load_library() {
  std::error_code unknown;
  const std::filesystem::path ours =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / NBTWIN_BIN_TO_LIB /
      "chemfiles/libchemfiles.so";
  for (const char* name : {ours.c_str(), "libchemfiles.so.0.10", "libchemfiles.so"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* library() {
  static void* const loaded = load_library();
  return loaded;
}

/// A function of chemfiles's C interface.
template <class Result, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  void* function = dlsym(library(), name);
  if (function == nullptr) {
    throw Error(ErrorKind::input, fmt::format("this chemfiles library has no {}", name));
  }
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

std::shared_ptr<void> owned(void* object) {
  return {object, [](const void* unused) { call<void>("chfl_free", unused); }};
}

void ignore_warning(const char* /*message*/) {}

}  // namespace

bool XtcDecoder::is_available() { return library() != nullptr; }

XtcDecoder::XtcDecoder(const std::filesystem::path& path) : name_(path.string()) {
  if (!is_available()) {
    gromacs::Location{name_}.fail(
        "reading .xtc needs the chemfiles library, which this install lacks. Build nbtwin after "
        "`pip install chemfiles`, or put libchemfiles.so on LD_LIBRARY_PATH, or give a .trr");
  }
  call<int>("chfl_set_warning_callback", &ignore_warning);
  void* file = call<void*>("chfl_trajectory_with_format", name_.c_str(), 'r', "XTC");
  if (file == nullptr) fail();
  file_ = owned(file);
  frame_ = owned(call<void*>("chfl_frame"));
}

void XtcDecoder::read(std::vector<Vec3>& positions) {
  Vec3* angstroms = nullptr;
  std::uint64_t count = 0;
  if (call<int>("chfl_trajectory_read", file_.get(), frame_.get()) != 0 ||
      call<int>("chfl_frame_positions", frame_.get(), &angstroms, &count) != 0 ||
      count != positions.size()) {
    fail();
  }
  for (std::size_t atom = 0; atom < count; ++atom) {
    // Back to the floats, in nm, that were unpacked.
    for (std::size_t axis = 0; axis < 3; ++axis) {
      positions[atom][axis] = static_cast<float>(angstroms[atom][axis] / 10);
    }
  }
  ++frames_read_;
}

void XtcDecoder::fail() const {
  gromacs::Location{name_}.fail(fmt::format("cannot unpack frame {}: {}", frames_read_ + 1,
                                            call<const char*>("chfl_last_error")));
}

}  // namespace nbtwin::trajectory
