// The outputs of a batch, for systems that each have arrays of their own.
#pragma once

#include <list>
#include <vector>

#include "nbtwin/buffers.hpp"

namespace nbtwin::verify {

class JoinedOutputs {
 public:
  /// The parts are doubles in host memory, without gaps. It has what any of them asks for, and
  /// starts with their values. `groups` has each system's number of them.
  JoinedOutputs(const std::vector<Outputs>& parts, const std::vector<std::size_t>& groups,
                std::size_t other_states);

  [[nodiscard]] const Outputs& whole() const { return whole_; }
  /// Copies the values back to the parts.
  void share_out() const;

 private:
  struct Piece {
    void* part;
    const double* joined;
    std::size_t numbers;
  };

  Outputs whole_;
  std::list<std::vector<double>> arrays_;
  std::vector<Piece> pieces_;
};

}  // namespace nbtwin::verify
