#pragma once

#include "ferrule/nn.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// A built layer that turns raw samples into f32 of mean 0 and deviation 1, by one pair of
/// statistics over all of the training data. Buffers: mean and deviation.
nn::Layer standardize(const Context& context, const Dataset& training);

}  // namespace ferrule::tinyfoa
