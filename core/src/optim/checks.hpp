#pragma once

#include <cmath>

#include "base/refuse.hpp"
#include "ops/common.hpp"

namespace ferrule::optim {

inline void require_between(std::string_view subject, std::string_view name, double value,
                            double limit = detail::kInfinity) {
  if (std::isnan(value) || value < 0 || value >= limit) {
    refuse("{}: {} must be at least 0 and below {}, but is {}", subject, name, limit, value);
  }
}

}  // namespace ferrule::optim
