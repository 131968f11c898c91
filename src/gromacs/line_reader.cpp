#include "gromacs/line_reader.hpp"

#include <fmt/format.h>

#include "gromacs/limits.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

}  // namespace

void refuse_compressed(std::string_view start, const Location& where) {
  if (start.starts_with("\x1F\x8B") || start.starts_with("\xFD\x37zXZ")) {
    where.fail("the file is compressed; unpack it first");
  }
}

LineReader::LineReader(const std::filesystem::path& path)
    : name_(path.string()), file_(std::fopen(name_.c_str(), "rbe")) {
  if (!file_) where().fail_with_errno("cannot open the file");
  fill();
  if (buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF")) {
    where().fail("the file is in UTF-16; save it as UTF-8 or ASCII");
  }
  refuse_compressed(buffer_, where());
  if (buffer_.starts_with('\0') && buffer_.find("VERSION ") == 8) {
    where().fail("this is a .tpr file, not text; it goes with -s");
  }
  if (buffer_.starts_with({"\0\0\x07", 3})) {
    where().fail("this is a trajectory, not text; it goes with --rerun");
  }
  if (buffer_.find('\n') == std::string::npos && buffer_.find('\r') != std::string::npos) {
    line_end_ = '\r';
  }
}

bool LineReader::fill() {
  buffer_.erase(0, start_);
  start_ = 0;
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + block_bytes);
  const std::size_t added = std::fread(buffer_.data() + kept, 1, block_bytes, file_.get());
  if (std::ferror(file_.get()) != 0) where().fail_with_errno("cannot read the file");
  buffer_.resize(kept + added);
  return added > 0;
}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = buffer_.find(line_end_, start_);
  while (end == std::string::npos && buffer_.size() - start_ <= max_line_bytes && fill()) {
    end = buffer_.find(line_end_, start_);
  }
  if (end == std::string::npos && start_ == buffer_.size()) return std::nullopt;

  std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
  start_ = end == std::string::npos ? buffer_.size() : end + 1;
  ++line_;
  if (line.find('\0') != std::string::npos) where().fail("a zero byte: this is not a text file");
  if (line.size() > max_line_bytes) {
    where().fail(fmt::format("the line is longer than the limit of {} bytes", max_line_bytes));
  }
  // Files that were joined carry their marks on later lines too.
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find(no_break_space) == std::string_view::npos) return line;
  // Text from a web page has them. In a key, one would make an option go unnoticed.
  respaced_.clear();
  while (!line.empty()) {
    const bool is_blank = line.starts_with(no_break_space);
    respaced_ += is_blank ? ' ' : line.front();
    line.remove_prefix(is_blank ? no_break_space.size() : 1);
  }
  return respaced_;
}

}  // namespace nbtwin::gromacs
