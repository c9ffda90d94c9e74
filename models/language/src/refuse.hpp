#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "ferrule/context.hpp"

namespace ferrule::language {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// A file's text for a message: escaped, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace ferrule::language
