#pragma once

#include "ferrule/data.hpp"

// What TinyFoA learns from.
namespace ferrule::tinyfoa {

using data::Batch, data::Dataset, data::Schema, data::kMaxClasses;
using data::DataOptions, data::Split, data::open_dataset, data::has_test_split;
using data::HeldOut, data::dataset_in_memory, data::first_samples, data::hold_out;
using data::random_samples, data::sample_from, data::follow;

}  // namespace ferrule::tinyfoa
