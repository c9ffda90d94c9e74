#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ferrule/error.hpp"
#include "registry/spelling.hpp"

namespace ferrule::tokenizer {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  throw InputError(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

using registry::in_quotes;

/// Puts a file's path in front of any InputError that does not name it yet.
template <class Action>
auto naming_file(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(path)) throw;
    refuse("{}: {}", path, error.what());
  }
}

}  // namespace ferrule::tokenizer
