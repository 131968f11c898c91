// The mesh's transforms by cuFFT.
#pragma once

#include <cufft.h>

#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {

/// cuFFT, for the grid sizes that the shared FFT does not take. The library is loaded only then, so
/// an install without it runs every other grid.
class LibraryFft {
 public:
  explicit LibraryFft(const MeshView& mesh);
  ~LibraryFft();
  LibraryFft(const LibraryFft&) = delete;
  LibraryFft& operator=(const LibraryFft&) = delete;

  /// Those of `fft`, `solve` and `ifft` that are among the stages.
  void launch_convolution(const Launch& l, int stress) const;

 private:
  cufftHandle forward_ = 0;
  cufftHandle backward_ = 0;
};

}  // namespace nbtwin::cuda
