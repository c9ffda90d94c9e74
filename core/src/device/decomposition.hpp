#pragma once

#include "dispatch/launch.hpp"

namespace ferrule::detail {

class ContextState;

/// Whether the op's first backend is a device that declines the launch, and can run all of the op's
/// decomposition, so that nothing has to cross memory. It asks `context`, and runs no kernel.
bool decomposes_on_device(ContextState& context, const Launch& launch);

}  // namespace ferrule::detail
