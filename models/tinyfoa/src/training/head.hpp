#pragma once

#include "model.hpp"

namespace ferrule::tinyfoa {

/// Points each row of a layer's head from the mean of the layer's outputs to its class's mean, so
/// that the layer starts as a nearest-centroid classifier. `inputs` are the layer's own.
void fit_head(const Model& model, int64_t layer, const Dataset& inputs, int64_t batch);

}  // namespace ferrule::tinyfoa
