#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "inputs/samples.hpp"
#include "inputs/value_range.hpp"

namespace ferrule::tinyfoa {
namespace {

// Distances are in margins: the width of the training values' range, or this many deviations.
constexpr double kMarginDeviations = 8;
// Even one value this far outside the range is no ordinary one.
constexpr double kFarMargins = 5;
// Fewer values may be outside the range, or near 0, by chance.
constexpr int64_t kFewestOutside = 8;
constexpr int64_t kFewestTinyInColumn = 16;
constexpr int64_t kFewestTinyInAll = 4;

/// How the values of one column, or of all, compare with the training data's. 0 is the same in any
/// unit, so shares are of the other values.
struct Comparison {
  int64_t values = 0;
  int64_t nonzero = 0;
  int64_t outside = 0;
  int64_t far = 0;
  int64_t tiny = 0;
  float lowest = HUGE_VALF;
  float highest = -HUGE_VALF;
  bool is_rare = false;

  /// Returns whether the value is far.
  bool add(float value, const ValueRange& range, double margin) {
    const double distance = std::max(range.lowest - value, value - range.highest);
    const bool is_far = distance > kFarMargins * margin;
    is_rare = range.is_rare != 0;
    ++values;
    nonzero += value != 0 || distance > margin ? 1 : 0;
    outside += distance > margin ? 1 : 0;
    far += is_far ? 1 : 0;
    tiny += !is_rare && value != 0 && std::abs(value) < range.smallest ? 1 : 0;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    return is_far;
  }

  bool is_mostly_tiny(int64_t fewest) const { return tiny >= fewest && 4 * tiny >= 3 * nonzero; }
  bool is_outside() const {
    if (is_rare) return far >= kFewestOutside && 4 * far > values;
    return 4 * far > values || (outside >= kFewestOutside && 4 * outside > nonzero);
  }
  bool is_off() const {
    // One small value that is repeated is no more than one chance.
    return is_outside() || (is_mostly_tiny(kFewestTinyInColumn) && lowest < highest);
  }
};

/// A sensor at rest has channels near 0, so small readings tell of other units only if every
/// channel has them. A channel's features with a unit are neighbours.
bool has_ordinary_channel(const std::vector<Comparison>& columns) {
  const auto is_read = [](const Comparison& column) { return column.values > 0; };
  const auto is_tiny = [](const Comparison& column) { return column.is_mostly_tiny(1); };
  for (auto first = columns.begin();
       (first = std::find_if(first, columns.end(), is_read)) != columns.end();) {
    const auto last = std::find_if_not(first, columns.end(), is_read);
    if (std::none_of(first, last, is_tiny) && first->nonzero > 0) return true;
    first = last;
  }
  return false;
}

std::optional<size_t> column_that_is_off(const std::vector<Comparison>& columns, bool is_image) {
  auto found = std::ranges::find_if(columns, &Comparison::is_off);
  if (found != columns.end()) return found - columns.begin();
  // A few rows are too few to judge one column by, but not all columns together.
  Comparison all;
  for (const Comparison& column : columns) {
    all.nonzero += column.nonzero;
    all.tiny += column.tiny;
  }
  const auto tiny_columns = std::ranges::count_if(columns, &Comparison::tiny);
  if (!all.is_mostly_tiny(kFewestTinyInAll) || (tiny_columns < 3 && !is_image)) return std::nullopt;
  return std::ranges::max_element(columns, {}, &Comparison::tiny) - columns.begin();
}

std::string trained_on(const Model& model, const ValueRange& range) {
  if (!model.input_range().defined()) {
    return fmt::format("values around {:.4g}", (range.lowest + range.highest) / 2);
  }
  return fmt::format("values from {:.5g} to {:.5g}", range.lowest, range.highest);
}

}  // namespace

void compare_scale(const Model& model, const Dataset& data, const NoteTaker& on_note,
                   bool may_refuse) {
  const Context& context = model.context();
  if (data.sample_shape() != model.schema().sample_shape) {
    refuse("{}: its samples have shape {}, but the network's have {}", data.name(),
           data.sample_shape(), model.schema().sample_shape);
  }
  if (!context.holds_values() || data.size() == 0) return;
  std::vector<ValueRange> ranges = ranges_of(model);
  if (holds_bytes(context, data)) {
    // Bytes have no other unit than 0 and 1, and a dark image is an ordinary one.
    for (ValueRange& range : ranges) range.smallest = std::min(range.smallest, 1.5F);
  }
  const std::vector<float> deviations = model.input().parameter("deviation").value().to_vector();

  const std::vector<bool> is_encoded = model.schema().encoded_features();
  std::vector<Comparison> columns(ranges.size());
  SampleNotes notes(data, on_note);
  for_each_sample(context, data, [&](const Sample& sample) {
    bool is_noted = false;
    for (int64_t group = 0; group < sample.groups; ++group) {
      if (is_encoded[group]) continue;
      const ValueRange& range = ranges[group];
      const double margin =
          std::max<double>(range.highest - range.lowest, kMarginDeviations * deviations[group]);
      for (const float value : sample.group(group)) {
        if (!columns[group].add(value, range, margin) || is_noted) continue;
        is_noted = true;
        notes.add(sample.index,
                  fmt::format("{} is {:g}, but the model was trained on {}",
                              group_name(model.schema(), group), value, trained_on(model, range)));
      }
    }
  });

  const std::optional<size_t> off = column_that_is_off(columns, data.sample_shape().rank() > 1);
  if (off && may_refuse) {
    const auto outside = std::ranges::find_if(columns, &Comparison::is_outside);
    const bool is_small = outside == columns.end();
    const size_t index = is_small ? *off : outside - columns.begin();
    const std::string name = group_name(model.schema(), static_cast<int64_t>(index));
    const std::string evidence =
        fmt::format("it runs from {:.5g} to {:.5g}, but the model was trained on {}{}",
                    columns[index].lowest, columns[index].highest, trained_on(model, ranges[index]),
                    is_small ? ", and in no class so near 0" : "");
    if (!is_small || !model.schema().window || !has_ordinary_channel(columns)) {
      refuse(
          "{}: {} is on another scale: {}; convert it to those units, or add --any-scale if it is "
          "right",
          data.name(), name, evidence);
    }
    if (on_note)
      on_note(fmt::format("{}: {} is at rest, or in other units: {}", data.name(), name, evidence));
  }
  notes.send("far from the training data");
}

void check_scale(const Network& network, const Dataset& data, const NoteTaker& on_note) {
  compare_scale(NetworkAccess::model(network), data, on_note, true);
}

}  // namespace ferrule::tinyfoa
