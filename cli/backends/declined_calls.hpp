#pragma once

#include <optional>

#include "base/json.hpp"
#include "ferrule/device.hpp"

namespace ferrule::cli {

/// Absent if no backend was asked.
using DeclinedCalls = std::optional<std::vector<DeclinedCall>>;

void print_declined(const DeclinedCalls& calls);
/// The plan, with the key "declined".
Json with_declined(Json plan, const DeclinedCalls& calls);

}  // namespace ferrule::cli
