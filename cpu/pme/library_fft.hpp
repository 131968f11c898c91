// The mesh's transforms by FFTW.
#pragma once

#include <memory>

#include "layout/workspace.hpp"

struct fftwf_plan_s;

namespace nbtwin::cpu {

/// FFTW, for the grid sizes that the shared FFT does not take.
class LibraryFft {
 public:
  explicit LibraryFft(const MeshView& mesh);
  /// `unit` is the charge of one count.
  void forward(float unit) const;
  void backward() const;

 private:
  struct Destroy {
    void operator()(fftwf_plan_s* plan) const;
  };
  MeshView mesh_;
  std::unique_ptr<fftwf_plan_s, Destroy> forward_, backward_;
};

}  // namespace nbtwin::cpu
