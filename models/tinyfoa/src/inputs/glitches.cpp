#include "inputs/glitches.hpp"

#include <algorithm>
#include <cmath>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "inputs/samples.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

// In widths of the ordinary values' range. For normal noise, that is over 30 deviations.
constexpr double kGap = 5;
// A column has at most one glitch for this many values other than its median, such as the 0 of a
// sparse one.
constexpr int64_t kValuesPerGlitch = 20;
// With fewer such values, nothing can be said of what is ordinary.
constexpr int64_t kFewestOrdinary = 10;
// A pass may widen a range sixfold or more, so only contrived data could need more.
constexpr int kMostPasses = 8;

/// The ordinary values of one column. Their range starts from the middle of a few values, and takes
/// in every value that no gap separates from it.
class Bulk {
 public:
  explicit Bulk(std::span<float> some) {
    std::ranges::sort(some);
    low_ = high_ = median_ = some[some.size() / 2];
    const auto others_end = std::remove(some.begin(), some.end(), median_);
    const int64_t others = others_end - some.begin();
    is_judged_ = others >= kFewestOrdinary;
    if (!is_judged_) return;
    low_ = std::min(low_, some[others / 8]);
    high_ = std::max(high_, some[others - 1 - others / 8]);
  }

  void begin_pass() {
    inside_ = outside_ = varied_ = 0;
    sum_ = 0;
    grew_ = false;
  }

  void add(float value) {
    if (!is_judged_) return;
    if (value < low_ || value > high_) {
      if (is_beyond(value, kGap, kGap)) {
        ++outside_;
        return;
      }
      low_ = std::min(low_, value);
      high_ = std::max(high_, value);
      grew_ = true;
    }
    ++inside_;
    varied_ += value == median_ ? 0 : 1;
    sum_ += value;
  }

  /// Whether another pass would count the same.
  bool is_settled() const { return outside_ == 0 || !grew_; }
  bool has_few_outside() const {
    return outside_ > 0 && (outside_ - 1) * kValuesPerGlitch < varied_;
  }

  /// A long tail has gaps of its own, so the side that reaches farther from the mean needs a wider.
  bool is_glitch(float value) const {
    if (!has_few_outside()) return false;
    const double mean = sum_ / static_cast<double>(inside_);
    const double skew = std::sqrt((high_ - mean) / (mean - low_));
    return is_beyond(value, kGap * std::max(1.0, 1 / skew), kGap * std::max(1.0, skew));
  }

  std::string range() const { return fmt::format("from {:.5g} to {:.5g}", low_, high_); }

 private:
  bool is_beyond(double value, double widths_below, double widths_above) const {
    const double width = static_cast<double>(high_) - low_;
    return value < low_ - widths_below * width || value > high_ + widths_above * width;
  }

  float median_ = 0;
  float low_ = 0;
  float high_ = 0;
  bool is_judged_ = false;
  bool grew_ = false;
  int64_t inside_ = 0;
  int64_t outside_ = 0;
  int64_t varied_ = 0;
  double sum_ = 0;
};

std::vector<Bulk> first_bulks(const Context& context, const Dataset& data) {
  constexpr int64_t kValuesHeld = int64_t{1} << 17;
  const int64_t groups = group_count(data.sample_shape());
  const int64_t length = data.sample_shape().element_count() / groups;
  const int64_t samples = std::min(data.size(), std::clamp<int64_t>(kValuesHeld / groups, 16, 512));
  const int64_t each = std::clamp<int64_t>(kValuesHeld / groups / samples, 1, length);
  std::vector<float> some(groups * samples * each);
  int64_t taken = 0;
  for_some_samples(context, data, samples, [&](const Sample& sample) {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t pick = 0; pick < each; ++pick) {
        const float value = sample.group(group)[(pick * length / each + taken) % length];
        // NaN cannot be sorted. The statistics refuse it later.
        some[(group * samples + taken) * each + pick] = std::isnan(value) ? 0 : value;
      }
    }
    ++taken;
  });
  std::vector<Bulk> bulks;
  bulks.reserve(groups);
  for (int64_t group = 0; group < groups; ++group) {
    bulks.emplace_back(std::span(some).subspan(group * samples * each, samples * each));
  }
  return bulks;
}

std::vector<Bulk> bulks_of(const Context& context, const Dataset& data) {
  std::vector<Bulk> bulks = first_bulks(context, data);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    for (Bulk& bulk : bulks) bulk.begin_pass();
    for_each_sample(context, data, [&](const Sample& sample) {
      for (int64_t group = 0; group < sample.groups; ++group) {
        for (const float value : sample.group(group)) bulks[group].add(value);
      }
    });
    if (std::ranges::all_of(bulks, &Bulk::is_settled)) break;
  }
  return bulks;
}

struct Suspect {
  int64_t sample;
  int64_t group;
  int32_t label;
  float value;
};

std::optional<Suspect> suspect_in(const Sample& sample, const std::vector<Bulk>& bulks) {
  for (int64_t group = 0; group < sample.groups; ++group) {
    for (const float value : sample.group(group)) {
      if (bulks[group].is_glitch(value)) return Suspect{sample.index, group, sample.label, value};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<int64_t> find_glitches(const Context& context, const Dataset& data,
                                   const NoteTaker& on_note) {
  if (!context.holds_values() || holds_pixels(context, data)) return {};
  const std::vector<Bulk> bulks = bulks_of(context, data);
  if (std::ranges::none_of(bulks, &Bulk::has_few_outside)) return {};

  struct Tally {
    int64_t samples = 0;
    int64_t suspects = 0;
  };
  std::vector<Tally> classes(data.class_count());
  std::vector<Suspect> suspects;
  for_each_sample(context, data, [&](const Sample& sample) {
    ++classes.at(sample.label).samples;
    if (const std::optional<Suspect> suspect = suspect_in(sample, bulks)) {
      suspects.push_back(*suspect);
      ++classes[sample.label].suspects;
    }
  });
  // Far values may be just what tells a rare class, such as a fall, from the others.
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const Tally& tally = classes[suspect.label];
    return tally.suspects > 1 && 3 * tally.suspects > tally.samples;
  });

  SampleNotes notes(data, on_note);
  for (const Suspect& glitch : suspects) {
    notes.add(glitch.sample, fmt::format("left out as a glitch: {} is {:g}, and otherwise runs {}",
                                         group_name(data.schema(), glitch.group), glitch.value,
                                         bulks[glitch.group].range()));
  }
  notes.send("left out as glitches");
  return map_to_vector(suspects, &Suspect::sample);
}

Without::Without(const Dataset& data, std::vector<int64_t> left_out)
    : data_(data), kept_before_(std::move(left_out)) {
  for (int64_t gone = 0; gone < std::ssize(kept_before_); ++gone) kept_before_[gone] -= gone;
}

int64_t Without::source(int64_t index) const {
  return index + (std::ranges::upper_bound(kept_before_, index) - kept_before_.begin());
}

Batch Without::read(const Context& context, std::span<const int64_t> indices) const {
  return data_.read(context, map_to_vector(indices, [&](int64_t index) { return source(index); }));
}

}  // namespace ferrule::tinyfoa
