// The operations that make a step, and those of the calls beside it.
#pragma once

#include "backend/executor.hpp"

namespace nbtwin {

/// What the outputs ask for. The box has its own part in a request.
[[nodiscard]] Request request_of(const Step& step, const Plan& plan);

/// A whole step. `on_device` only changes how items are shared out, not the results.
[[nodiscard]] OperationList step_operations(const Plan& plan, const Workspace& w,
                                            const Request& request, bool on_device);

/// One of the calls beside a step.
[[nodiscard]] OperationList side_operations(const Plan& plan, Purpose purpose);

}  // namespace nbtwin
