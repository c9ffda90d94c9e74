#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// What fine-tuning adds to its data, by class, so that each keeps its share of the batches.
struct Quotas {
  /// The samples that the data has.
  std::vector<int64_t> counts;
  /// Draws from the model's statistics, and copies of the data's samples.
  std::vector<int64_t> draws;
  std::vector<int64_t> copies;
  /// How often an epoch meets each of those, which keeps their scratch files small.
  int64_t rounds = 1;
  /// The classes that the model has learned, and the data lacks.
  std::vector<std::string> absent;

  int64_t added_samples() const;
};

/// `data` has the model's classes, and then any new ones. A model without statistics is an
/// InputError unless the data shows all of its classes.
Quotas quotas_for(const Context& context, const Network& original, const Dataset& data);

}  // namespace ferrule::tinyfoa
