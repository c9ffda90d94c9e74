// For files that export SIMD routines to code that is compiled only once.
#pragma once

#include "family.hpp"

namespace ferrule::highway {

/// The place of the context's target in a dispatch table that was compiled for `kTargets`.
template <int64_t kTargets>
static size_t dispatch_index(const FerruleContext& context) {
  if constexpr ((kTargets & (kTargets - 1)) == 0) return 0;
  hwy::ChosenTarget chosen;
  chosen.Update(~(context.target - 1));  // This target and all lesser ones.
  return chosen.GetIndex();
}

}  // namespace ferrule::highway
