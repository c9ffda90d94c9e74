#pragma once

#include "data/labels.hpp"

namespace ferrule::tinyfoa {

/// Checks every value once, and then reads each sample from its file when it is asked for. Images
/// get their channels first, and flat samples get the schema's shape. Without labels, which needs
/// a schema, the array may also be one sample.
std::unique_ptr<Dataset> array_dataset(StoredArray samples, std::optional<Labels> labels,
                                       const std::optional<Schema>& schema);

}  // namespace ferrule::tinyfoa
