#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::registry {

/// The text in double quotes, with control characters escaped.
std::string in_quotes(std::string_view text);

/// `unknown op "conv2"; did you mean "conv2d"?`, with the valid names too if they are few.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid);

}  // namespace ferrule::registry
