#include "inputs/value_range.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "inputs/samples.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

/// The magnitudes of one class's values in one column, on a logarithmic scale.
class Magnitudes {
 public:
  void add(float value) {
    if (value == 0) return;
    const float logarithm = std::log(std::abs(value));
    const float shift = logarithm - mean_;
    count_ += 1;
    mean_ += shift / count_;
    squares_ += shift * (logarithm - mean_);
  }

  /// Well below the typical one, and the more so the more they vary, as they do around 0.
  float smallest() const {
    constexpr float kDeviations = 2.5;
    constexpr float kLeastFactor = 4;
    if (count_ == 0) return HUGE_VALF;
    const float deviation = std::sqrt(std::max(squares_, 0.F) / count_);
    return std::exp(mean_ - std::max(kDeviations * deviation, std::log(kLeastFactor)));
  }

  double count() const { return count_; }
  /// More would change nothing but the time taken.
  bool has_enough() const { return count_ >= 100'000; }

 private:
  float count_ = 0;
  float mean_ = 0;
  float squares_ = 0;
};

/// A model is passed around, and exact values would be those of its training samples.
void blur(ValueRange& range) {
  range.smallest = std::min(std::exp2(std::round(std::log2(range.smallest))), FLT_MAX);
  const double width = double{range.highest} - range.lowest;
  if (!(width > 0 && width < FLT_MAX / 4)) return;
  const double step = std::exp2(std::floor(std::log2(width))) / 8;
  range.lowest =
      static_cast<float>(std::max<double>(std::floor(range.lowest / step) * step, -FLT_MAX));
  range.highest =
      static_cast<float>(std::min<double>(std::ceil(range.highest / step) * step, FLT_MAX));
}

}  // namespace

std::vector<ValueRange> measure_ranges(const Context& context, const Dataset& data) {
  const int64_t groups = group_count(data.sample_shape());
  if (!context.holds_values()) return std::vector<ValueRange>(groups);
  std::vector<ValueRange> ranges(groups, {HUGE_VALF, -HUGE_VALF, HUGE_VALF});
  std::vector<Magnitudes> magnitudes(groups * data.class_count());
  for_each_sample(context, data, [&](const Sample& sample) {
    for (int64_t group = 0; group < groups; ++group) {
      const std::span<const float> values = sample.group(group);
      float lowest = ranges[group].lowest;
      float highest = ranges[group].highest;
      for (const float value : values) {
        if (value < lowest) [[unlikely]]
          lowest = value;
        if (value > highest) [[unlikely]]
          highest = value;
      }
      ranges[group].lowest = lowest;
      ranges[group].highest = highest;
      Magnitudes& own = magnitudes.at(sample.label * groups + group);
      if (own.has_enough()) continue;
      // Of an image, a few pixels suffice.
      const size_t stride = values.size() / 256 + 1;
      for (size_t at = sample.index % stride; at < values.size(); at += stride) own.add(values[at]);
    }
  });
  std::vector<double> nonzero(groups);
  for (size_t index = 0; index < magnitudes.size(); ++index) {
    nonzero[index % groups] += magnitudes[index].count();
    float& smallest = ranges[index % groups].smallest;
    smallest = std::min(smallest, magnitudes[index].smallest());
  }
  constexpr double kEnoughForRange = 30;
  const double fewest = std::min(kEnoughForRange, static_cast<double>(data.size()) / 2);
  for (int64_t group = 0; group < groups; ++group) {
    ValueRange& range = ranges[group];
    if (std::isinf(range.smallest)) range.smallest = 0;
    blur(range);
    range.is_rare = nonzero[group] < fewest ? 1 : 0;
  }
  return ranges;
}

size_t survey_bytes(const Schema& schema) {
  // A column's tallies and its first values; then a sample as it is read, and as floats.
  constexpr size_t kGroupBytes = 144;
  constexpr size_t kValueBytes = 16;
  return group_count(schema.sample_shape) *
             (kGroupBytes + schema.class_count() * sizeof(Magnitudes)) +
         schema.sample_shape.element_count() * kValueBytes;
}

void cover_ranges(Model& model, std::vector<ValueRange> ranges) {
  if (model.input_range().defined() && model.context().holds_values()) {
    const std::vector<ValueRange> earlier = ranges_of(model);
    for (size_t group = 0; group < ranges.size(); ++group) {
      ValueRange& range = ranges[group];
      range.lowest = std::min(range.lowest, earlier[group].lowest);
      range.highest = std::max(range.highest, earlier[group].highest);
      range.is_rare = std::min(range.is_rare, earlier[group].is_rare);
      if (range.smallest == 0 || earlier[group].smallest < range.smallest) {
        range.smallest = earlier[group].smallest;
      }
    }
  }
  model.set_input_range(model.context().from_data(model.input_range_shape(), DType::f32,
                                                  std::as_bytes(std::span(ranges))));
}

std::vector<ValueRange> ranges_of(const Model& model) {
  std::vector<ValueRange> ranges(group_count(model.schema().sample_shape));
  if (model.input_range().defined()) {
    model.input_range().value().read_bytes(std::as_writable_bytes(std::span(ranges)));
    return ranges;
  }
  constexpr float kDeviations = 20;
  constexpr float kFactor = 40;
  const std::vector<float> means = model.input().parameter("mean").value().to_vector();
  const std::vector<float> deviations = model.input().parameter("deviation").value().to_vector();
  for (size_t group = 0; group < ranges.size(); ++group) {
    const float mean = means[group];
    const float deviation = deviations[group];
    // A column whose spread reaches 0 may have a class that stays there, as a sensor at rest does.
    const bool avoids_zero =
        model.schema().sample_shape.rank() > 1 || std::abs(mean) > 2 * deviation;
    ranges[group] = {mean - kDeviations * deviation, mean + kDeviations * deviation,
                     avoids_zero ? std::abs(mean) / kFactor : 0,
                     4 * std::abs(mean) < deviation ? 1.F : 0.F};
  }
  return ranges;
}

}  // namespace ferrule::tinyfoa
