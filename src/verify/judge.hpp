// Decides whether two backends' outputs of a stage agree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/stage_output.hpp"

namespace nbtwin::verify {

struct Difference {
  std::string quantity;
  Place place;
  double first = 0, second = 0;
};

struct Verdict {
  double error = 0;  ///< The largest difference, over the size of its value and its field.
  std::optional<Difference> difference;  ///< The first that rounding does not explain.
};

/// Decides whether two backends' outputs of a stage agree.
class Judge {
 public:
  /// `against_reference` allows for the mesh's own error, which the direct Ewald sum lacks.
  Judge(const Plan& plan, const Box& given, const std::vector<Vec3>& positions,
        bool against_reference);

  /// With `whole_step`, the backends have not been given the same input at each stage.
  [[nodiscard]] Verdict operator()(Stage stage, const std::vector<Field>& first,
                                   const std::vector<Field>& second, bool whole_step = false) const;

 private:
  /// Whether rounding decides if a pair is inside a cut-off: one of the atom's, or of a site that
  /// hands it a force.
  [[nodiscard]] bool has_pair_on_cutoff(std::int32_t atom) const;
  /// A size for fields whose terms cancel, as the forces in a crystal do.
  [[nodiscard]] double least_size(Rounding rounding) const;

  const Plan& plan_;
  Box box_;
  Geometry geometry_{};
  const std::vector<Vec3>& positions_;
  bool against_reference_;
  double spacing_ = 0;
  double tolerance_;
  double mesh_error_ = 0;   ///< Of a force.
  double field_error_ = 0;  ///< The mesh's error in the force on a unit charge.
};

}  // namespace nbtwin::verify
