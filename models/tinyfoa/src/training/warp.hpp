#pragma once

#include "model.hpp"
#include "training/timetable.hpp"

namespace ferrule::tinyfoa {

/// Slides and stretches standardized rows a little where their columns form a curve, as a series'
/// do: a movement is the same one if it comes a little later. Other columns stay as they are.
class Warp {
 public:
  /// The model must outlive it.
  Warp(const Model& model, const Recipe& recipe);

  Tensor operator()(const Tensor& x, int64_t step) const;

 private:
  const Model& model_;
  double strength_;
  /// That of the first step.
  Seed seed_;
  /// Undefined if the recipe has no warp.
  Tensor waves_;
};

}  // namespace ferrule::tinyfoa
