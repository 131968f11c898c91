#pragma once

#include <functional>
#include <string>
#include <vector>

#include "step/pipeline.hpp"
#include "verify/results.hpp"

// What a stage has written, in a form that does not depend on the backend.
namespace nbtwin::verify {

/// How far the backends' fast modes may differ in a field.
enum class Rounding { none, force, energy, grid };

/// Which atom or grid point a value belongs to.
struct Place {
  std::string text;
  std::int32_t atom = no_atom;
};

struct Field {
  std::string name;
  std::vector<double> values;
  std::function<Place(std::size_t)> place;
  Rounding rounding = Rounding::none;
};

/// Empty if the stage had nothing to do in this step. The output of `reduce` is `Results`.
[[nodiscard]] std::vector<Field> read_output(Pipeline& pipeline, Stage stage);
[[nodiscard]] std::vector<Field> fields_of(const Results& results);

/// Copies those outputs of a stage that may differ by rounding, so that both pipelines go on from
/// the same input.
void copy_output(Pipeline& from, Pipeline& to, Stage stage);

}  // namespace nbtwin::verify
