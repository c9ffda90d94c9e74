#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ferrule/tensor.hpp"

namespace ferrule::detail {

[[noreturn]] void throw_input_error(std::string_view subject, fmt::string_view format,
                                    fmt::format_args arguments);

/// Throws InputError("subject: ..."). Shapes, dtypes and tensors can be formatted.
template <class... Arguments>
[[noreturn]] void refuse(std::string_view subject, fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  throw_input_error(subject, format, fmt::make_format_args(arguments...));
}

template <class T>
struct ToStringFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", ferrule::to_string(value));
  }
};

}  // namespace ferrule::detail

template <>
struct fmt::formatter<ferrule::Shape> : ferrule::detail::ToStringFormatter<ferrule::Shape> {};
template <>
struct fmt::formatter<ferrule::DType> : ferrule::detail::ToStringFormatter<ferrule::DType> {};
template <>
struct fmt::formatter<ferrule::Tensor> : ferrule::detail::ToStringFormatter<ferrule::Tensor> {};
