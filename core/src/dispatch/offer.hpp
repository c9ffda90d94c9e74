#pragma once

#include "dispatch/context_state.hpp"
#include "dispatch/launch.hpp"

// Offers a launch to one backend, in one form.
namespace ferrule::detail {

/// How operands are copied for a backend that declines them as they are.
enum class Staging : uint8_t { same_layout, contiguous, widened };

constexpr DType staged_dtype(DType dtype, Staging staging) {
  return staging == Staging::widened && is_float(dtype) ? DType::f32 : dtype;
}

/// Whether the backend would accept the launch after this staging. Touches no data.
bool would_accept(Link& link, const Launch& launch, Staging staging);

/// Whether it has the op, and would accept the launch in any form.
bool accepts(Link& link, const Launch& launch);

/// The scratch memory that it would ask for, or 0 if it would decline.
uint64_t workspace_for(Link& link, const Launch& launch);

/// Runs a launch whose operands the backend's memory reaches. False if the backend declines it.
bool call_kernel(Link& link, const Launch& launch, bool is_fallback);

}  // namespace ferrule::detail
