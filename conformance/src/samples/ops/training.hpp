// What the samples of the optimizers' steps share.
#pragma once

#include "samples/generator.hpp"

namespace ferrule::conformance {

/// Updated tensors are outputs too, so they cannot be broadcast.
inline Layout writable(Layout layout) {
  return layout == Layout::broadcast || layout == Layout::repeated ? Layout::contiguous : layout;
}

/// The errors that one element's p, m and v may have after Adam's step t.
std::array<double, 3> adam_errors(const FerruleAdamAttrs& attrs, double t, double p,
                                  double gradient, double gradient_error, double old_m,
                                  double old_v);

}  // namespace ferrule::conformance
