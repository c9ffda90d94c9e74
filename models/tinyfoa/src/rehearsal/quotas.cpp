#include "rehearsal/quotas.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "rehearsal/class_statistics.hpp"

namespace ferrule::tinyfoa {
namespace {

/// Of a class that the data shows, the share that is real. Where the two disagree, the data wins.
constexpr double kRealShare = 2.0 / 3;
/// The samples for a class of average size, however little data there is.
constexpr double kUsualQuota = 300;
/// With many classes, each gets its part of kUsualTotal instead.
constexpr double kFewestQuota = 8;
constexpr double kUsualTotal = 30'000;
/// How many times larger than the data an epoch may be, beyond the usual quotas.
constexpr double kMostGrowth = 10;
/// A few samples must not outweigh all that the model has learned of their class.
constexpr double kMostCopies = 10;
constexpr int64_t kMostStoredSamples = 30'000;

void require_every_class(const Network& original, const Dataset& data,
                         const std::vector<int64_t>& counts) {
  std::vector<std::string> lacking;
  for (int64_t label = 0; label < original.schema().class_count(); ++label) {
    if (counts[label] < kFewestDescribedSamples) {
      lacking.push_back(original.schema().class_names[label]);
    }
  }
  if (lacking.empty()) return;
  refuse(
      "{}: it has fewer than {} training samples of {}, which fine-tuning would forget, since a "
      "model of release 1.0 keeps no statistics of its classes; add samples, or train the model "
      "anew",
      data.name(), kFewestDescribedSamples, quoted_list(lacking));
}

/// 1 for a class of average size, and for a new one. A rare one gets enough to be remembered.
std::vector<double> class_weights(const std::vector<float>& sizes,
                                  const std::vector<int64_t>& counts) {
  constexpr double kLeastWeight = 0.2;
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  const auto known = std::ranges::count_if(sizes, [](float size) { return size > 0; });
  std::vector<double> weights(counts.size());
  for (size_t label = 0; label < counts.size(); ++label) {
    if (sizes[label] > 0) {
      weights[label] = std::max(kLeastWeight, sizes[label] * static_cast<double>(known) / total);
    } else if (counts[label] > 0) {
      weights[label] = 1;
    }
  }
  return weights;
}

}  // namespace

int64_t Quotas::added_samples() const {
  return rounds *
         (std::reduce(draws.begin(), draws.end()) + std::reduce(copies.begin(), copies.end()));
}

Quotas quotas_for(const Context& context, const Network& original, const Dataset& data) {
  Quotas quotas{.counts = count_classes(context, data)};
  const std::vector<int64_t>& counts = quotas.counts;
  if (counts.empty()) return quotas;
  const ClassStatistics& statistics = NetworkAccess::model(original).statistics();
  if (!statistics.defined()) require_every_class(original, data, counts);
  std::vector<float> sizes =
      statistics.defined() ? statistics.sizes.value().to_vector() : std::vector<float>();
  sizes.resize(counts.size());
  const std::vector<double> weights = class_weights(sizes, counts);
  const auto real_share = [&](size_t label) { return sizes[label] > 0 ? kRealShare : 1; };

  double room = 0;
  for (size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] > 0) room += weights[label] * real_share(label);
  }
  const auto samples = static_cast<double>(data.size());
  const auto classes = static_cast<double>(counts.size());
  const double unit = std::max(std::clamp(kUsualTotal / classes, kFewestQuota, kUsualQuota),
                               samples / std::max(room, classes / kMostGrowth));
  for (size_t label = 0; label < counts.size(); ++label) {
    const double quota = unit * weights[label];
    const auto count = static_cast<double>(counts[label]);
    double real = quota * real_share(label);
    if (sizes[label] > 0) real = std::min(real, count * kMostCopies);
    quotas.copies.push_back(std::llround(std::max(real - count, 0.0)));
    quotas.draws.push_back(std::llround(quota - real));
    if (sizes[label] > 0 && count == 0) quotas.absent.push_back(data.schema().class_names[label]);
  }

  const int64_t rounds = quotas.added_samples() / kMostStoredSamples + 1;
  for (int64_t& count : quotas.draws) count = (count + rounds - 1) / rounds;
  for (int64_t& count : quotas.copies) count = (count + rounds - 1) / rounds;
  quotas.rounds = rounds;
  return quotas;
}

}  // namespace ferrule::tinyfoa
