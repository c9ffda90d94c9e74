// The part of linear's samples whose weight is bits.
#pragma once

#include "samples/suite.hpp"

namespace ferrule::conformance {

void add_bit_linear(Suite& suite);
Values bit_linear_bounds(const Evidence& evidence);

}  // namespace ferrule::conformance
