#pragma once

#include "nbtwin/settings.hpp"

namespace nbtwin::bench {

void register_features(BackendKind backend);

}  // namespace nbtwin::bench
