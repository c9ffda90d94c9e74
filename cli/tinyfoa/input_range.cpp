#include "tinyfoa/input_range.hpp"

#include <algorithm>
#include <cmath>

#include "ferrule/ops.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

constexpr int64_t kSamplesChecked = 64;
// In standard deviations. At most 1 in 400 of the training values can lie this far from their mean.
constexpr double kFar = 20;
constexpr double kFarShare = 0.1;
// Fewer values may well lie close together by chance.
constexpr int64_t kValuesToJudgeSpread = 16;

std::vector<float> statistic(const tinyfoa::Network& network, const std::string& wanted) {
  for (const auto& [name, parameter] : network.named_parameters()) {
    if (name == wanted) return parameter.value().to_vector();
  }
  throw Error("the network has no " + wanted);
}

/// Some input values, beside the statistics that the network applies to them.
class Survey {
 public:
  void add(double value, double mean, double deviation) {
    ++count_;
    far_ += std::abs(value - mean) > kFar * deviation ? 1 : 0;
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    mean_ += (mean - mean_) / static_cast<double>(count_);
    deviation_ += (deviation - deviation_) / static_cast<double>(count_);
  }

  bool is_far() const {
    return static_cast<double>(far_) > kFarShare * static_cast<double>(count_);
  }
  bool is_narrow() const {
    return count_ >= kValuesToJudgeSpread && highest_ > lowest_ &&
           (highest_ - lowest_) * kFar < deviation_;
  }
  std::string comparison() const {
    return fmt::format(
        "run from {:.4g} to {:.4g}, but the model was trained on a mean of {:.4g} and a deviation "
        "of {:.4g}",
        lowest_, highest_, mean_, deviation_);
  }

 private:
  int64_t count_ = 0;
  int64_t far_ = 0;
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
  double mean_ = 0;
  double deviation_ = 0;
};

/// One for each named column, or else one for the whole sample.
std::vector<Survey> survey(const tinyfoa::Network& network, const data::Dataset& data) {
  const std::vector<float> means = statistic(network, "input.mean");
  const std::vector<float> deviations = statistic(network, "input.deviation");
  std::vector<Survey> surveys(std::max<size_t>(network.schema().feature_names.size(), 1));
  for (int64_t sample = 0; sample < std::min(data.size(), kSamplesChecked); ++sample) {
    const std::vector<float> values =
        cast(data.read(network.context(), std::span(&sample, 1)).samples, DType::f32).to_vector();
    for (size_t index = 0; index < values.size(); ++index) {
      const size_t group = index * means.size() / values.size();
      surveys[index % surveys.size()].add(values[index], means[group], deviations[group]);
    }
  }
  return surveys;
}

}  // namespace

bool warn_of_other_scale(const tinyfoa::Network& network, const data::Dataset& data) {
  if (!network.context().holds_values() || data.sample_shape() != network.schema().sample_shape) {
    return false;
  }
  const std::vector<std::string>& columns = network.schema().feature_names;
  const std::vector<Survey> surveys = survey(network, data);
  // A sensor at rest gives a narrow column, so only whole samples are judged by their spread.
  const auto odd = std::ranges::find_if(surveys, [&](const Survey& found) {
    return found.is_far() || (columns.empty() && found.is_narrow());
  });
  if (odd == surveys.end()) return false;
  const std::string place =
      columns.empty() ? "" : " in " + in_quotes(columns[odd - surveys.begin()]);
  tell("warning: {}: its first values{} {}; check their scale and units\n", printable(data.name()),
       printable(place), odd->comparison());
  return true;
}

}  // namespace ferrule::cli
