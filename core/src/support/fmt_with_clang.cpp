// Clang and GCC give this function of fmt 9 different symbols, so code from Clang that calls
// fmt::format_to does not find it in a distribution's library.
#include <fmt/format.h>

#if defined(__clang__) && FMT_VERSION / 10000 == 9
template void fmt::detail::vformat_to<char>(fmt::detail::buffer<char>&, fmt::string_view,
                                            fmt::format_args, fmt::detail::locale_ref);
#endif
