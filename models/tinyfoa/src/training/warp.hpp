#pragma once

#include "model.hpp"
#include "training/timetable.hpp"

namespace ferrule::tinyfoa {

/// Slides and stretches standardized rows a little where their columns form a curve, as a series'
/// do: a movement is the same one if it comes a little later. Other columns stay as they are.
Tensor warp_curves(const Model& model, const Tensor& x, const Recipe& recipe, int64_t step);

}  // namespace ferrule::tinyfoa
