#pragma once

#include "options.hpp"

namespace ferrule::cli {

/// --any-scale
void declare_any_scale(Options& options, bool& any_scale);

/// Shows a note of the library's on standard error.
void tell_note(const std::string& note);

}  // namespace ferrule::cli
