#include "tool/cli/junit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tool/cli/report.hpp"

namespace nbtwin::cli {
namespace {

/// XML 1.0 has no way to write most control characters, so they become text.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"';
    result += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return result;
}

}  // namespace

void write_junit(std::ostream& out, std::string_view suite, std::span<const JunitCase> cases) {
  using Status = JunitCase::Status;
  double seconds = 0;
  for (const JunitCase& test : cases) seconds += test.seconds;
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      << fmt::format(
             R"(  <testsuite name="{}" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}">)",
             escaped(suite), cases.size(),
             std::ranges::count(cases, Status::failed, &JunitCase::status),
             std::ranges::count(cases, Status::skipped, &JunitCase::status), seconds)
      << '\n';
  for (const JunitCase& test : cases) {
    out << fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)", escaped(suite),
                       escaped(test.name), test.seconds);
    if (test.status != Status::passed) {
      out << fmt::format(R"(<{} message="{}"/>)",
                         test.status == Status::failed ? "failure" : "skipped",
                         escaped(test.message));
    }
    out << "</testcase>\n";
  }
  out << "  </testsuite>\n</testsuites>\n";
}

}  // namespace nbtwin::cli
