// Calls that a program makes through the core, as samples.
#pragma once

#include "dispatch/launch.hpp"
#include "sample.hpp"

namespace ferrule::conformance {

/// A host tensor of the reference context with the same values and strides, which later writes to
/// `tensor` leave alone if it is `written`. A copy keeps a short offset in place of a long one.
Tensor snapshot(const Tensor& tensor, const Context& reference, bool written);
/// Call it before the launch runs.
Sample sample_of(const detail::Launch& launch, const Context& reference);

/// Runs `work`, and says whether its calls in `backend` all keep the bounds of the declared
/// precision, while some call needs the declaration for that.
bool departs_as_declared(const Context& backend, const Context& reference,
                         const std::function<void()>& work);

}  // namespace ferrule::conformance
