#pragma once

#include "ferrule/context.hpp"

namespace ferrule::bench {

/// A placeholder for arbitrary, well-behaved values, which the host writes without any op. So a
/// plugin needs only the op that is timed, and one that lacks it declines at no cost.
/// Floats lie between -2 and 2, and i32 values between 0 and 9.
Tensor input(const Context& context, const Shape& shape, DType dtype = DType::f32);

}  // namespace ferrule::bench
