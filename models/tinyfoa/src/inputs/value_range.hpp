#pragma once

#include "model.hpp"

namespace ferrule::tinyfoa {

/// What a model remembers of a column's training values, to recognize data in other units. It is a
/// row of the tensor "input.range".
struct ValueRange {
  float lowest = 0;
  float highest = 0;
  /// In no class were values other than 0 often smaller than this in magnitude.
  float smallest = 0;
  /// 1 if all but a few values were 0, so that the range says little of the next ones. Otherwise 0.
  float is_rare = 0;
};

std::vector<ValueRange> measure_ranges(const Context& context, const Dataset& data);
/// The bytes that a pass over the raw values holds, which are no tensors.
size_t survey_bytes(const Schema& schema);

/// Widens the model's ranges to cover these too, or sets them if it has none.
void cover_ranges(Model& model, std::vector<ValueRange> ranges);
/// The model's own, or cautious ones from its means and deviations if it was saved without any.
std::vector<ValueRange> ranges_of(const Model& model);

/// What check_scale() does. Without `may_refuse`, it only gives its notes.
void compare_scale(const Model& model, const Dataset& data, const NoteTaker& on_note,
                   bool may_refuse);

}  // namespace ferrule::tinyfoa
