#pragma once

#include <fmt/core.h>

#include <utility>

#include "ferrule/context.hpp"

namespace ferrule::language {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace ferrule::language
