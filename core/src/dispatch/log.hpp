#pragma once

#include <optional>
#include <string>

#include "base/private_api.hpp"
#include "ferrule/plugin.h"

namespace ferrule::detail {

/// Sends what a plugin logs through `services` to standard error, under the backend's name, which
/// must outlive its context.
FERRULE_PRIVATE_API void attach_log(FerruleHost& services, const std::string& backend);

/// The first error that any backend of this process has logged since the last call.
FERRULE_PRIVATE_API std::optional<std::string> take_logged_error();

/// Prints a note on standard error, unless this process has printed the same one.
void note_once(const std::string& note);

}  // namespace ferrule::detail
