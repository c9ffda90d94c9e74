#pragma once

#include "ferrule/nn.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// A layer that turns raw samples into flat rows of (x - mean) / deviation. Its two buffers have a
/// value for each column of a table, each channel of a colour image, or else the whole sample.
nn::Layer standardize(const Context& context, const Shape& sample_shape);

/// Sets that layer's buffers from the data, which it reads `batch` samples at a time.
void measure_statistics(const nn::Layer& layer, const Dataset& data, int64_t batch);

}  // namespace ferrule::tinyfoa
