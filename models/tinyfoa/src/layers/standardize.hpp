#pragma once

#include "ferrule/nn.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// Values share their statistics in groups: each column of a table, each channel of a colour image,
/// or else the whole sample.
int64_t group_count(const Shape& sample_shape);

/// A layer that turns raw samples into flat rows of (x - mean) / deviation, by groups.
nn::Layer standardize(const Context& context, const Shape& sample_shape);

/// Undoes that layer: f32 [samples, groups, the rest].
Tensor unstandardize(const nn::Layer& layer, const Tensor& rows);

/// Makes that layer first clamp each group to its row of f32 [groups, 2], as the buffer "limits".
void set_limits(const nn::Layer& layer, const Tensor& limits);
/// Undefined if it has none.
Tensor limits_of(const nn::Layer& layer);

/// Sets that layer's statistics from the data, which it reads `batch` samples at a time.
void measure_statistics(const nn::Layer& layer, const Dataset& data, int64_t batch);

}  // namespace ferrule::tinyfoa
