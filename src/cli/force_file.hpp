#pragma once

#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "nbtwin/engine.hpp"
#include "trajectory/frame.hpp"

namespace nbtwin::cli {

/// Whether the name ends in `extension`, in any case.
[[nodiscard]] bool ends_in(const std::string& path, std::string_view extension);

/// The `-o` of `nbtwin forces`: a .trr file by that name, and else a line of text for each atom.
class ForceFile {
 public:
  explicit ForceFile(const std::string& path) : file_(path), is_trr_(ends_in(path, ".trr")) {}

  void add(const trajectory::Frame& frame, const std::vector<Vec3>& forces, const Engine& engine);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  bool is_trr_;
};

}  // namespace nbtwin::cli
