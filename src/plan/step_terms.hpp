// What follows on the host from a plan, a box and the lambdas: the terms that need no positions,
// and the channels of the mesh.
#pragma once

#include "layout/step_data.hpp"
#include "plan/plan.hpp"

namespace nbtwin {

/// Charges that can change leave their terms to the `moments` stage.
[[nodiscard]] FixedTerms fixed_terms(const Plan& plan, double volume, const Lambdas& lambdas = {},
                                     Terms terms = Terms::all);

/// For one channel of plain charges.
[[nodiscard]] InfluenceParameters coulomb_influence(const Plan& plan, const Geometry& geometry);

/// Those that a step uses.
[[nodiscard]] int channel_count(const Plan& plan, const Request& request, const Lambdas& lambdas);

/// Fills in the rest of `data` from its `geometry` and `lambdas`.
void complete(StepData& data, const Plan& plan, const Request& request, const Workspace& w);

}  // namespace nbtwin
