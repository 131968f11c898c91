// The engine counts atoms from 0, and files count them from 1. The tool converts between the two.
#pragma once

#include <string>
#include <string_view>

#include "nbtwin/error.hpp"

namespace nbtwin::gromacs {

/// A message of the engine, with each "atom N" and "1-4 pair N" as a file would number it.
[[nodiscard]] std::string with_file_numbers(std::string_view message);

/// Calls `work`, and renumbers any error that it throws. It must only call the engine, since the
/// messages of the readers and of the integrator count from 1 already.
template <class Work>
decltype(auto) call_engine(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), with_file_numbers(error.what()), error.cuda_code());
  }
}

}  // namespace nbtwin::gromacs
