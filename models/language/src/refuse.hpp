#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "ferrule/context.hpp"
#include "registry/spelling.hpp"

namespace ferrule::language {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Settings and tensors stand in single quotes, as in the core's messages.
inline std::string in_quotes(std::string_view name) {
  return "'" + registry::shortened(name) + "'";
}

}  // namespace ferrule::language
