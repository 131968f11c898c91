// The files of `nbtwin md`: each replica's last frame, and its dhdl table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tool/md/integrator.hpp"

namespace nbtwin::cli {

class MdFiles {
 public:
  /// An empty name takes the default. Throws if some file could not be written, or would replace an
  /// input.
  MdFiles(const std::string& frames, const std::string& dhdl, const gromacs::Input& input,
          const dynamics::Plan& plan);

  /// It uses up the input's frame.
  void write(gromacs::Input& input, dynamics::Integrator& integrator,
             const dynamics::Snapshot& last) const;

  [[nodiscard]] const std::vector<std::string>& frames() const { return frames_.paths; }
  /// Empty unless the plan has lambdas.
  [[nodiscard]] const std::vector<std::string>& tables() const { return tables_.paths; }

 private:
  struct Series {
    std::vector<std::string> paths;
    bool is_named = false;

    void write(std::size_t replica, const std::function<void(std::ostream&)>& fill) const;
  };

  Series frames_, tables_;
};

}  // namespace nbtwin::cli
