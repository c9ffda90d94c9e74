#include <algorithm>

#include "ferrule/error.hpp"
#include "registry/loader.hpp"
#include "registry/spelling.hpp"

namespace ferrule::registry {
namespace {

#define FERRULE_OP_NAME(name, NAME, Attrs) #name,
constexpr std::array<std::string_view, FERRULE_OP_COUNT> kOpNames = {FERRULE_OPS(FERRULE_OP_NAME)};
#undef FERRULE_OP_NAME

}  // namespace

std::string_view op_name(uint32_t op) {
  if (op >= kOpNames.size()) throw InputError("no op has the id " + std::to_string(op));
  return kOpNames[op];
}

uint32_t op_id(std::string_view name) {
  const auto id = static_cast<uint32_t>(std::ranges::find(kOpNames, name) - kOpNames.begin());
  if (id == kOpNames.size()) {
    throw InputError(unknown_name("op", name, {kOpNames.begin(), kOpNames.end()}));
  }
  return id;
}

}  // namespace ferrule::registry
