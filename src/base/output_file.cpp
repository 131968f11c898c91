#include "base/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <random>
#include <system_error>
#include <utility>

#include "nbtwin/error.hpp"

namespace nbtwin {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const struct stat& file) {
  struct stat out {};
  return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == file.st_dev && out.st_ino == file.st_ino;
}

/// Unlike `fs::canonical`, this follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;  // Linux's own limit.
  for (int links = 0; links < most_links; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

bool are_one_file(const fs::path& first, const fs::path& second) {
  struct stat a {};
  struct stat b {};
  if (stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
  }
  const auto place = [](const fs::path& path) {
    std::error_code unknown;
    return fs::weakly_canonical(fs::absolute(follow_links(path), unknown), unknown);
  };
  return !place(first).empty() && place(first) == place(second);
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw Error(ErrorKind::input, "the name of an output file is empty");
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail(errno);
  if (exists && is_standard_output(old)) {
    is_stdout_ = true;
  } else if (exists && !S_ISREG(old.st_mode)) {
    file_.open(path_, std::ios::binary);
    if (!file_) fail(errno);
  } else {
    if (exists && access(path_.c_str(), W_OK) != 0) fail(errno);
    target_ = follow_links(path_);
    // Only a trial, so that a run that is interrupted leaves nothing behind.
    open_temporary();
    discard();
  }
}

OutputFile::~OutputFile() { discard(); }

std::ostream& OutputFile::stream() {
  if (is_stdout_) return std::cout;
  if (!target_.empty() && temporary_.empty()) open_temporary();
  return file_;
}

void OutputFile::flush() {
  if (!stream().flush()) fail(errno);
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  file_.close();
  if (!file_) fail(errno);

  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) fail(errno);
  struct stat old {};
  if (stat(target_.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & ACCESSPERMS);
  // EINVAL comes from a file system that has nothing to synchronize.
  const int error = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  close(descriptor);
  if (error != 0) fail(error);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
  target_.clear();
}

void OutputFile::open_temporary() {
  std::random_device random;
  const fs::path name =
      target_.parent_path() / fmt::format(".nbtwin-{:08x}{:08x}", random(), random());
  const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0) fail(errno);
  close(descriptor);
  temporary_ = name;
  file_.open(temporary_, std::ios::binary);
}

void OutputFile::discard() {
  if (temporary_.empty()) return;
  file_.close();
  std::error_code gone;
  fs::remove(temporary_, gone);
  temporary_.clear();
}

void OutputFile::fail(int error) const {
  throw Error(ErrorKind::input, fmt::format("{}: cannot write the file: {}", path_.string(),
                                            std::generic_category().message(error)));
}

}  // namespace nbtwin
