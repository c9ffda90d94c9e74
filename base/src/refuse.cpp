#include "base/refuse.hpp"

#include <cerrno>
#include <system_error>

// Clang and GCC give this function of fmt 9 different symbols, so code from Clang that calls
// fmt::format_to does not find it in a distribution's library.
#if defined(__clang__) && FMT_VERSION / 10000 == 9
#include <fmt/format.h>
template void fmt::detail::vformat_to<char>(fmt::detail::buffer<char>&, fmt::string_view,
                                            fmt::format_args, fmt::detail::locale_ref);
#endif

namespace ferrule {

void throw_input_error(fmt::string_view format, fmt::format_args arguments) {
  throw InputError(fmt::vformat(format, arguments));
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace ferrule
