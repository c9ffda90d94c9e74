#pragma once

#include "model.hpp"

namespace ferrule::tinyfoa {

/// With many classes or added ones, points each new row of a layer's head from the mean of the
/// layer's outputs to its class's mean, so that the layer starts as a nearest-centroid classifier.
/// `inputs` are the layer's own, and `from` is the network that is fine-tuned, if any.
void fit_head(const Model& model, int64_t layer, const Dataset& inputs, int64_t batch,
              const std::optional<Network>& from);

}  // namespace ferrule::tinyfoa
