// Writes JUnit reports.
#pragma once

#include <ostream>
#include <span>
#include <string>
#include <string_view>

namespace nbtwin::cli {

struct JunitCase {
  enum class Status { passed, failed, skipped };
  std::string name;
  Status status = Status::passed;
  std::string message;  ///< Any bytes.
  double seconds = 0;
};

/// One test suite, as the JUnit XML that CI servers read.
void write_junit(std::ostream& out, std::string_view suite, std::span<const JunitCase> cases);

}  // namespace nbtwin::cli
