#pragma once

#include <string>
#include <string_view>

#include "ferrule/io.hpp"

// A pattern matches a whole name. `*` takes as little text as it can, and `#` a whole run of
// digits.
namespace ferrule::detail {

bool matches(std::string_view pattern, std::string_view name);

/// Refuses a rule whose result has a wildcard with no text to take.
void check_rule(const Rename& rule);
/// Applies a checked rule. A name that does not match stays as it is.
std::string renamed(const Rename& rule, std::string_view name);

}  // namespace ferrule::detail
