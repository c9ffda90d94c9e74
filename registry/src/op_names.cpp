#include <algorithm>

#include "base/refuse.hpp"
#include "registry/loader.hpp"

namespace ferrule::registry {

#define FERRULE_OP_NAME(name, NAME, Attrs) #name,
constexpr std::array<std::string_view, FERRULE_OP_COUNT> kOpNames = {FERRULE_OPS(FERRULE_OP_NAME)};
#undef FERRULE_OP_NAME

std::string_view op_name(uint32_t op) {
  if (op >= kOpNames.size()) refuse("no op has the id {}", op);
  return kOpNames[op];
}

uint32_t op_id(std::string_view name) {
  const auto id = static_cast<uint32_t>(std::ranges::find(kOpNames, name) - kOpNames.begin());
  if (id < kOpNames.size()) return id;
  throw InputError(unknown_name("op", name, {kOpNames.begin(), kOpNames.end()}));
}

}  // namespace ferrule::registry
