#pragma once

#include "options.hpp"

namespace ferrule::cli {

/// --any-scale
void declare_any_scale(Options& options, bool& any_scale);

}  // namespace ferrule::cli
