// The operations that make a step, and those of the calls beside it.
#pragma once

#include "backend/executor.hpp"

namespace nbtwin {

[[nodiscard]] Request request_of(const Step& step, const Plan& plan);

/// A whole step. `on_device` only changes how items are shared out, not the results.
[[nodiscard]] OperationList step_operations(const Plan& plan, const Workspace& w,
                                            const Request& request, bool on_device);

/// Leaves the extent of the atoms in `Notes`.
[[nodiscard]] OperationList extent_operations(const Plan& plan, const Workspace& w);
[[nodiscard]] OperationList charge_operations(const Plan& plan, const Charges& charges);
[[nodiscard]] OperationList site_operations(const Plan& plan, const WritablePositions& positions);

}  // namespace nbtwin
