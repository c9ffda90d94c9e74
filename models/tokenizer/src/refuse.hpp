#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ferrule/error.hpp"

namespace ferrule::tokenizer {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  throw InputError(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// A file's text for a message: escaped, and cut short if it is long.
std::string in_quotes(std::string_view text);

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
