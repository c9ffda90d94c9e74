#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// Sentinels are up to three values at either end of a column that lie far from all the others, as
/// -999 does where it stands for no reading. Returns limits, f32 [groups, 2], that bring them near
/// the others but not among them. Undefined if the data has none.
Tensor find_sentinel_limits(const Context& context, const Dataset& data, const NoteTaker& on_note);

}  // namespace ferrule::tinyfoa
