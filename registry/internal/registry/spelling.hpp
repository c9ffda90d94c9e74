#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::registry {

/// Printable text for a message, cut after the character that reaches `most_bytes`, since a name in
/// a damaged file may take up all of that file.
std::string shortened(std::string_view text, size_t most_bytes = 400);

/// The shortened text in double quotes.
std::string in_quotes(std::string_view text);

/// `unknown op "conv2"; did you mean "conv2d"?`, with the valid names too if they are few.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid);

}  // namespace ferrule::registry
