#include "gromacs/binary_reader.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 14;

}  // namespace

BinaryReader::BinaryReader(const std::filesystem::path& path)
    : name_(path.string()), file_(std::fopen(name_.c_str(), "rbe")) {
  if (!file_) where().fail_with_errno("cannot open the file");
  struct stat status {};
  if (fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
  if (!fill()) where().fail("the file is empty");
  start_ = buffer_.substr(0, 32);
  refuse_compressed(start_, where());
}

bool BinaryReader::fill() {
  buffer_.resize(buffer_bytes);
  buffer_.resize(std::fread(buffer_.data(), 1, buffer_bytes, file_.get()));
  if (std::ferror(file_.get()) != 0) where().fail_with_errno("cannot read the file");
  next_ = 0;
  return !buffer_.empty();
}

bool BinaryReader::at_end() { return next_ == buffer_.size() && !fill(); }

void BinaryReader::read(char* bytes, std::size_t n) {
  while (n > 0) {
    if (at_end()) truncated();
    const std::size_t taken = buffer_.copy(bytes, n, next_);
    next_ += taken;
    offset_ += static_cast<std::int64_t>(taken);
    bytes += taken;
    n -= taken;
  }
}

std::uint64_t BinaryReader::bits(int bytes) {
  std::array<char, 8> digits{};
  read(digits.data(), bytes);
  std::uint64_t value = 0;
  for (int k = 0; k < bytes; ++k) value = value << 8 | static_cast<unsigned char>(digits[k]);
  return value;
}

bool BinaryReader::flag() {
  const std::uint64_t value = bits(padded_ ? 4 : 1);
  if (value > 1) damaged(fmt::format("a flag is {}", value));
  return value == 1;
}

float BinaryReader::float32() { return std::bit_cast<float>(int32()); }

double BinaryReader::float64() { return std::bit_cast<double>(int64()); }

double BinaryReader::decimal() { return as_typed(real()); }

double BinaryReader::widened_decimal() { return as_typed(float64()); }

double BinaryReader::as_typed(double value) const {
  if (!std::isfinite(value)) damaged("a number is not finite");
  const bool fits = std::abs(value) <= std::numeric_limits<float>::max();
  if (real_bytes_ == 4 && fits && static_cast<float>(value) == value) {
    std::array<char, 32> text{};
    const char* end = std::to_chars(text.begin(), text.end(), static_cast<float>(value)).ptr;
    std::from_chars(text.begin(), end, value);
  }
  return value;
}

std::string BinaryReader::string() {
  if (padded_) skip_ints(1);  // The size of the writer's buffer.
  const std::uint64_t length = bits(padded_ ? 4 : 8);
  std::string text = raw(length);
  if (padded_) skip(static_cast<std::int64_t>(-length % 4));
  return text;
}

std::string BinaryReader::raw(std::uint64_t length) {
  if (size_ && std::cmp_greater(length, *size_ - offset_)) truncated();
  // It grows only as its bytes arrive. Some hold whole files, so there is no limit.
  std::string text;
  while (text.size() < length) {
    const std::size_t more = std::min<std::uint64_t>(length - text.size(), buffer_bytes);
    text.resize(text.size() + more);
    read(text.data() + text.size() - more, more);
  }
  return text;
}

std::int32_t BinaryReader::count() {
  const std::int32_t n = int32();
  if (n < 0) damaged(fmt::format("a count is {}", n));
  if (size_ && n > *size_ - offset_) truncated();
  return n;
}

std::int32_t BinaryReader::index(std::size_t size, std::string_view what) {
  const std::int32_t value = int32();
  if (value < 0 || std::cmp_greater_equal(value, size)) {
    damaged(fmt::format("there is no {} {} among {}", what, value, size));
  }
  return value;
}

void BinaryReader::skip_items(std::int64_t n, int bytes) {
  if (n > std::numeric_limits<std::int64_t>::max() / bytes) truncated();
  skip(n < 0 ? n : n * bytes);
}

void BinaryReader::skip(std::int64_t bytes) {
  if (bytes < 0) damaged(fmt::format("a count is {}", bytes));
  if (size_ && bytes > *size_ - offset_) truncated();
  if (size_ && std::cmp_greater(bytes, buffer_.size() - next_)) {
    offset_ += bytes;
    next_ = buffer_.size();
    if (fseeko(file_.get(), offset_, SEEK_SET) != 0) {
      where().fail_with_errno("cannot read the file");
    }
    return;
  }
  while (bytes > 0) {
    if (at_end()) truncated();
    const std::int64_t taken = std::min(bytes, static_cast<std::int64_t>(buffer_.size() - next_));
    next_ += taken;
    offset_ += taken;
    bytes -= taken;
  }
}

void BinaryReader::damaged(std::string_view cause) const {
  where().fail(fmt::format("the file is damaged in {}, before byte {}: {}", part_, offset_, cause));
}

void BinaryReader::truncated() const {
  where().fail(
      fmt::format("the file ends inside {}, after {} bytes", part_, size_.value_or(offset_)));
}

}  // namespace nbtwin::gromacs
