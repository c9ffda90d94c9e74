#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// 0, 1, ..., count - 1
std::vector<int64_t> stored_order(int64_t count);
/// A permutation that depends on the arguments alone, on every platform.
std::vector<int64_t> shuffled_order(int64_t count, uint64_t seed, int64_t layer, int64_t epoch);

/// Reads the samples in this order. The last batch may be shorter.
void for_each_batch(const Context& context, const Dataset& data, std::span<const int64_t> order,
                    int64_t batch, const std::function<void(const Batch&)>& visit);

}  // namespace ferrule::tinyfoa
