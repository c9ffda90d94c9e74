#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "base/quoting.hpp"
#include "ferrule/error.hpp"

namespace ferrule {

[[noreturn]] void throw_input_error(fmt::string_view format, fmt::format_args arguments);

/// Throws an InputError. A good message says where, what and what to do.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  throw_input_error(format, fmt::make_format_args(arguments...));
}

/// Runs `action`, and puts `origin` before the message of an InputError that lacks it.
template <class Action>
auto blame(std::string_view origin, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(origin)) throw;
    refuse("{}: {}", origin, error.what());
  }
}

/// What errno means.
std::string last_error();

/// Such as a shape, a dtype or a tensor.
template <class T>
concept HasToString =
    (std::is_class_v<T> || std::is_enum_v<T>) && requires(const T& value) { to_string(value); };

}  // namespace ferrule

template <ferrule::HasToString T>
struct fmt::formatter<T> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};
