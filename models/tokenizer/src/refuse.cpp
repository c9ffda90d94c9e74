#include "refuse.hpp"

#include <fmt/format.h>

namespace ferrule::tokenizer {

std::string in_quotes(std::string_view text) {
  constexpr size_t kMostShown = 200;
  return fmt::format("{:?}{}", text.substr(0, kMostShown), text.size() > kMostShown ? "..." : "");
}

}  // namespace ferrule::tokenizer
