#pragma once

#include "jinja/value.hpp"

// Values as text. What Python would print with an address in it is an InputError.
namespace ferrule::jinja {

/// Appends Python's str().
void print(Text& out, const Value& value);
Text to_text(const Value& value);
/// Python's repr().
Text represent(const Value& value);

/// transformers' filter, which is json.dumps.
Value to_json(const Value& value, Arguments& arguments);

/// `pattern % values`
Value format_with_percent(const Value& pattern, const Value& values);
/// `pattern.format(...)`
Value format_with_braces(const Value& pattern, Arguments& arguments);

}  // namespace ferrule::jinja
