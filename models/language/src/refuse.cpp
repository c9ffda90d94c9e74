#include "refuse.hpp"

#include <fmt/format.h>

namespace ferrule::language {

std::string in_quotes(std::string_view text) {
  constexpr size_t kMostShown = 200;
  std::string escaped = fmt::format("{:?}", text.substr(0, kMostShown));
  escaped.front() = escaped.back() = '\'';
  return text.size() > kMostShown ? escaped + "..." : escaped;
}

}  // namespace ferrule::language
