#include "cuda/pme/library_fft.hpp"

#include <dlfcn.h>

#include <string>

namespace nbtwin::cuda {
namespace {

struct Cufft {
  decltype(&cufftPlan3d) plan;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftExecR2C) forward;
  decltype(&cufftExecC2R) backward;
};

Cufft load_cufft() {
  const std::string file = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
    if (function == nullptr) {
      throw Error(ErrorKind::device, "a PME grid edge above " + std::to_string(max_fft_size) +
                                         " or with a prime factor above 13 needs cuFFT, but " +
                                         file + " cannot be loaded");
    }
  };
  Cufft functions{};
  find(functions.plan, "cufftPlan3d");
  find(functions.destroy, "cufftDestroy");
  find(functions.set_stream, "cufftSetStream");
  find(functions.forward, "cufftExecR2C");
  find(functions.backward, "cufftExecC2R");
  return functions;
}

const Cufft& cufft() {
  static const Cufft functions = load_cufft();
  return functions;
}

void check_cufft(cufftResult status, const char* doing) {
  if (status == CUFFT_SUCCESS) return;
  throw Error(ErrorKind::device,
              std::string("cuFFT failed ") + doing + ": error " + std::to_string(status));
}

}  // namespace

LibraryFft::LibraryFft(const MeshView& mesh) {
  const auto [x, y, z] = mesh.size;
  check_cufft(cufft().plan(&forward_, x, y, z, CUFFT_R2C), "to plan the transform");
  const cufftResult status = cufft().plan(&backward_, x, y, z, CUFFT_C2R);
  if (status != CUFFT_SUCCESS) cufft().destroy(forward_);
  check_cufft(status, "to plan the transform");
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded cuFFT
LibraryFft::~LibraryFft() {
  cufft().destroy(forward_);
  cufft().destroy(backward_);
}

void LibraryFft::launch_convolution(const Launch& l, int stress) const {
  const auto transform = [&](bool forward) {
    const auto call = [this, forward, all = l.c.mesh,
                       channels = l.channels()](cudaStream_t stream) {
      check_cufft(cufft().set_stream(forward ? forward_ : backward_, stream), "to take the stream");
      for (int channel = 0; channel < channels; ++channel) {
        const MeshView mesh = all.of_channel(channel);
        auto* waves = reinterpret_cast<cufftComplex*>(mesh.spectrum);
        check_cufft(forward ? cufft().forward(forward_, mesh.potential, waves)
                            : cufft().backward(backward_, waves, mesh.potential),
                    "in a transform");
      }
    };
    if (l.record == nullptr) return call(l.stream);
    l.record->push_back({.library_call = call});
  };
  if (l.stages.has(Stage::fft)) {
    launch_charges_to_float(l);
    transform(true);
  }
  if (l.stages.has(Stage::solve)) launch_solve(l, stress);
  if (l.stages.has(Stage::ifft)) transform(false);
}

}  // namespace nbtwin::cuda
