#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "ferrule/generation.hpp"
#include "generation/softmax.hpp"

namespace ferrule::language {
namespace {

/// SplitMix64, scaled to [0, 1). The standard library's distributions differ between platforms.
double next_uniform(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

/// Orders tokens from the likeliest down, with the lowest id first among equals.
auto likelier_in(std::span<const float> logits) {
  return [logits](Token left, Token right) {
    return std::pair(logits[left], right) > std::pair(logits[right], left);
  };
}

/// By rising id. Most tokens cost one comparison, with the least likely of those that are kept.
std::vector<Token> top_tokens(std::span<const float> logits, int64_t count) {
  std::vector<Token> kept(count);
  std::iota(kept.begin(), kept.end(), 0);
  const auto likelier = likelier_in(logits);
  std::ranges::make_heap(kept, likelier);
  for (auto token = static_cast<Token>(count); token < std::ssize(logits); ++token) {
    if (logits[token] <= logits[kept.front()]) continue;
    std::ranges::pop_heap(kept, likelier);
    kept.back() = token;
    std::ranges::push_heap(kept, likelier);
  }
  std::ranges::sort(kept);
  return kept;
}

/// Some tokens, by rising id, and their logits or weights. A weight of 0 rules a token out.
struct Field {
  Token token(size_t index) const { return ids.empty() ? static_cast<Token>(index) : ids[index]; }

  std::vector<Token> ids;  // Empty for all.
  std::vector<float> values;
};

/// Drops weights outside the fewest likeliest that have this share of the total, and returns a
/// weight below which the rest of those lie. A histogram leaves only one narrow bin to be sorted.
float keep_nucleus(Field& field, std::span<const float> logits, double share) {
  constexpr int kBinShift = 16;
  const auto bin_of = [](float weight) { return std::bit_cast<uint32_t>(weight) >> kBinShift; };
  std::vector<float>& weights = field.values;
  const double sum = total(weights);
  // Those below this weigh less than the rest of the share together, and are most of a vocabulary.
  const uint32_t lowest =
      bin_of(static_cast<float>((1 - share) * sum / static_cast<double>(weights.size())));
  std::vector<double> bins(bin_of(1) + 1 - lowest);
  for (const float weight : weights) {
    if (bin_of(weight) >= lowest) bins[bin_of(weight) - lowest] += weight;
  }
  double missing = share * sum;
  uint32_t last = bin_of(1);
  for (; last > lowest && missing > bins[last - lowest]; --last) missing -= bins[last - lowest];

  std::vector<size_t> members;
  for (size_t index = 0; index < weights.size(); ++index) {
    if (bin_of(weights[index]) == last) members.push_back(index);
  }
  // A high temperature gives different logits one weight.
  std::ranges::sort(members, std::greater(), [&](size_t index) {
    return std::tuple(weights[index], logits[field.token(index)], weights.size() - index);
  });
  for (size_t rank = 1; rank < members.size(); ++rank) {
    missing -= weights[members[rank - 1]];
    if (missing <= 0) weights[members[rank]] = 0;
  }
  return std::bit_cast<float>(last << kBinShift);
}

/// A token is penalized once, however often it has occurred.
std::vector<float> penalized(std::span<const float> logits, std::span<const Token> history,
                             const SamplingOptions& options) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double penalty = options.repeat_penalty;
  std::vector<float> result(logits.begin(), logits.end());
  if (penalty == 1) return result;
  if (options.repeat_last_n != 0 && options.repeat_last_n < std::ssize(history)) {
    history = history.last(options.repeat_last_n);
  }
  for (const Token token : history) {
    if (token < 0 || token >= std::ssize(logits) || !std::isfinite(logits[token])) continue;
    const double logit = logits[token];
    result[token] = static_cast<float>(
        std::clamp(logit < 0 ? logit * penalty : logit / penalty, -kLargest, kLargest));
  }
  return result;
}

/// The likeliest token's weight is 1.
Field weigh(std::span<const float> logits, std::span<const Token> history,
            const SamplingOptions& options) {
  if (options.temperature == 0 && options.repeat_penalty == 1) return {{likeliest(logits)}, {1}};
  Field field{.values = penalized(logits, history, options)};
  const Token best = likeliest(field.values);
  if (options.temperature == 0) return {{best}, {1}};
  const float highest = field.values[best];
  if (options.top_k > 0 && options.top_k < std::ssize(logits)) {
    field.ids = top_tokens(field.values, options.top_k);
    field.values = map_to_vector(field.ids, [&](Token token) { return field.values[token]; });
  }
  exponentiate(field.values, highest, options.temperature);
  const float least = std::max(static_cast<float>(options.min_p),
                               options.top_p < 1 ? keep_nucleus(field, logits, options.top_p) : 0);
  if (least > 0) drop_below(field.values, least);
  return field;
}

void check_share(std::string_view name, double share) {
  if (!(share >= 0 && share <= 1)) refuse("{} must be from 0 to 1, not {}", name, share);
}

}  // namespace

Sampler::Sampler(const SamplingOptions& options) : options_(options), state_(options.seed) {
  if (!std::isfinite(options.temperature) || options.temperature < 0) {
    refuse("temperature must be finite and at least 0, not {}", options.temperature);
  }
  if (options.top_k < 0) {
    refuse("top_k must be at least 0, not {}", options.top_k);
  }
  check_share("top_p", options.top_p);
  check_share("min_p", options.min_p);
  if (!std::isfinite(options.repeat_penalty) || options.repeat_penalty <= 0) {
    refuse("repeat_penalty must be finite and above 0, not {}", options.repeat_penalty);
  }
  if (options.repeat_last_n < 0) {
    refuse("repeat_last_n must be at least 0, not {}", options.repeat_last_n);
  }
}

std::vector<Sampler::Candidate> Sampler::distribution(std::span<const float> logits) const {
  return distribution(logits, {});
}

std::vector<Sampler::Candidate> Sampler::distribution(std::span<const float> logits,
                                                      std::span<const Token> history) const {
  const Field field = weigh(logits, history, options_);
  const double sum = std::accumulate(field.values.begin(), field.values.end(), 0.0);
  std::vector<Candidate> candidates;
  for (size_t index = 0; index < field.values.size(); ++index) {
    const float weight = field.values[index];
    if (weight > 0) candidates.push_back({field.token(index), weight / sum});
  }
  return candidates;
}

Token Sampler::sample(std::span<const float> logits) { return sample(logits, {}); }

Token Sampler::sample(std::span<const float> logits, std::span<const Token> history) {
  const Field field = weigh(logits, history, options_);
  return field.token(index_at(field.values, next_uniform(state_)));
}

}  // namespace ferrule::language
