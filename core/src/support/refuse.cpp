#include "support/refuse.hpp"

#include "ferrule/error.hpp"

namespace ferrule::detail {

void throw_input_error(std::string_view subject, fmt::string_view format,
                       fmt::format_args arguments) {
  throw InputError(std::string(subject) + ": " + fmt::vformat(format, arguments));
}

}  // namespace ferrule::detail
