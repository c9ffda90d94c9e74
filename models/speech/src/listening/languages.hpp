#pragma once

#include <string>
#include <vector>

namespace ferrule::speech {

/// The code for a code or an English name, in any case. One that is not among `codes` is an
/// InputError.
std::string language_code(std::string_view name, const std::vector<std::string>& codes);

/// The codes of ISO 639-1.
std::vector<std::string> two_letter_codes();

}  // namespace ferrule::speech
