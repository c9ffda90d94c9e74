// The trials of what plugin_device.h adds. Each declines with kNoExtension where it is not offered.
#pragma once

#include "trials/trials.hpp"

namespace ferrule::conformance::runner {

Verdict try_device_list(Lab& lab);
Verdict try_free_memory(Lab& lab);

Verdict try_constant_bytes(Lab& lab);
/// Runs a case whose plain call is right, with constants for its inputs.
Verdict try_constant_inputs(Lab& lab, const Case& base);

Verdict try_marks(Lab& lab);
Verdict try_timed_calls(Lab& lab);

}  // namespace ferrule::conformance::runner
