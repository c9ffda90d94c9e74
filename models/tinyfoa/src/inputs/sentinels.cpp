#include "inputs/sentinels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/refuse.hpp"
#include "inputs/samples.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

// In widths of the other values' range: the least gap before a sentinel, and the gap that is left.
constexpr double kSentinelGap = 3;
constexpr double kGapLeft = 0.5;
// Fewer other values may lie close together by chance.
constexpr int64_t kFewestOthers = 30;
// Values this large cannot be standardized, and a sum of such limits is still finite.
constexpr float kNoLimit = 1e30;
constexpr int kMostAtOneEnd = 3;

/// The largest few different values, from the top down.
class Top {
 public:
  void add(float value, int32_t label) {
    if (!(value >= entries_.back().value)) return;
    const auto place =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return value >= entry.value; });
    if (place->value != value) {
      std::shift_right(place, entries_.end(), 1);
      *place = {value, label};
    }
    if (place->label != label) place->label = -1;
    ++place->count;
  }

  double operator[](int rank) const { return entries_[rank].value; }

  int64_t count_above(int rank) const {
    int64_t count = 0;
    for (int above = 0; above < rank; ++above) count += entries_[above].count;
    return count;
  }

  /// Whether the first `cut` values lie far from a range of this width.
  bool can_cut(int cut, double width) const {
    // Clamping makes one value of several, so none of those may be the mark of a class.
    const auto marks = [](const Entry& entry) { return entry.count >= 5 && entry.label >= 0; };
    if (cut > 1 && std::any_of(entries_.begin(), entries_.begin() + cut, marks)) return false;
    return cut == 0 ||
           (std::isfinite((*this)[0]) && (*this)[cut - 1] - (*this)[cut] > kSentinelGap * width);
  }

 private:
  struct Entry {
    float value = -HUGE_VALF;
    /// -1 if several classes have it.
    int32_t label = -1;
    int64_t count = 0;
  };
  std::array<Entry, kMostAtOneEnd + 1> entries_;
};

/// The lowest values are the top of the negated ones.
struct Ends {
  Top low;
  Top high;

  std::pair<float, float> limits(int64_t values) const {
    // Among a few levels, such as doses of 0, 1, 10 and 100, each must stay distinct.
    const int most = -low[kMostAtOneEnd] < high[kMostAtOneEnd] ? kMostAtOneEnd : 1;
    for (int cut_high = most; cut_high >= 0; --cut_high) {
      for (int cut_low = most; cut_low >= 0; --cut_low) {
        const double from = -low[cut_low];
        const double to = high[cut_high];
        const double width = to - from;
        const int64_t others = values - low.count_above(cut_low) - high.count_above(cut_high);
        if (width > 0 && others >= kFewestOthers && low.can_cut(cut_low, width) &&
            high.can_cut(cut_high, width)) {
          return {cut_low > 0 ? -limit_above(-from, width) : -kNoLimit,
                  cut_high > 0 ? limit_above(to, width) : kNoLimit};
        }
      }
    }
    return {-kNoLimit, kNoLimit};
  }

  /// Rounding must not merge a sentinel with the nearest value.
  static float limit_above(double edge, double width) {
    return std::nextafter(static_cast<float>(edge + kGapLeft * width), kNoLimit);
  }
};

}  // namespace

Tensor find_sentinel_limits(const Context& context, const Dataset& data, const NoteTaker& on_note) {
  if (!context.holds_values() || holds_pixels(context, data)) return {};
  const int64_t groups = group_count(data.sample_shape());
  std::vector<Ends> ends(groups);
  for_each_sample(context, data, [&](const Sample& sample) {
    for (int64_t group = 0; group < groups; ++group) {
      for (const float value : sample.group(group)) {
        ends[group].low.add(-value, sample.label);
        ends[group].high.add(value, sample.label);
      }
    }
  });

  const int64_t values = data.size() * (data.sample_shape().element_count() / groups);
  std::vector<float> limits;
  std::string example;
  int64_t limited = 0;
  for (int64_t group = 0; group < groups; ++group) {
    const auto [below, above] = ends[group].limits(values);
    limits.insert(limits.end(), {below, above});
    const bool is_low = below > -kNoLimit;
    if ((!is_low && above == kNoLimit) || limited++ > 0) continue;
    example =
        fmt::format("in {}, {:g} is far from all other values, so it is taken as {:.5g}",
                    group_name(data.schema(), group),
                    is_low ? -ends[group].low[0] : ends[group].high[0], is_low ? below : above);
  }
  if (limited == 0) return {};
  if (limited > 1) example += fmt::format("; likewise in {} more", limited - 1);
  if (on_note) on_note(fmt::format("{}: {}", data.name(), example));
  return context.from_data({groups, 2}, limits);
}

}  // namespace ferrule::tinyfoa
