#pragma once

#include <cmath>

#include "ops/common.hpp"

namespace ferrule::optim {

inline void require_between(std::string_view subject, std::string_view name, double value,
                            double limit = detail::kInfinity) {
  if (std::isnan(value) || value < 0 || value >= limit) {
    detail::refuse(subject, "{} must be at least 0 and below {}, but is {}", name, limit, value);
  }
}

}  // namespace ferrule::optim
