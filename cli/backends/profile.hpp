#pragma once

#include "ferrule/context.hpp"

namespace ferrule::cli {

/// Tells standard error the table of --profile.
void report_profile(const Context& context);

}  // namespace ferrule::cli
