#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "ferrule/generation.hpp"

namespace ferrule::language {
namespace {

using Candidates = std::vector<Sampler::Candidate>;

/// SplitMix64, scaled to [0, 1). The standard library's distributions differ between platforms.
double next_uniform(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

Token likeliest(std::span<const float> logits) {
  if (logits.empty()) refuse("sample: there are no logits");
  size_t best = 0;
  float highest = -INFINITY;
  for (size_t token = 0; token < logits.size(); ++token) {
    const float logit = logits[token];
    if (logit <= highest) continue;
    if (!std::isfinite(logit)) {
      throw Error(fmt::format(
          "sample: the logit of token {} is {}; the weights are damaged, or a value overflowed",
          token, std::isnan(logit) ? "NaN" : "infinite"));
    }
    best = token;
    highest = logit;
  }
  if (std::isinf(highest)) throw Error("sample: every logit is -infinity");
  return static_cast<Token>(best);
}

double total(const Candidates& candidates) {
  double sum = 0;
  for (const Sampler::Candidate& candidate : candidates) sum += candidate.probability;
  return sum;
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

/// Keeps the fewest likeliest candidates that have this share of the weight.
void keep_nucleus(Candidates& candidates, std::span<const float> logits, double share) {
  const double sum = total(candidates);
  // Those below this weigh less than the rest of the share together, and are most of a vocabulary.
  const double least = (1 - share) * sum / static_cast<double>(candidates.size());
  std::erase_if(candidates, [least](const auto& entry) { return entry.probability < least; });

  const auto is_less_likely = [likelier = likelier_in(logits)](auto& left, auto& right) {
    return likelier(right.token, left.token);
  };
  std::ranges::make_heap(candidates, is_less_likely);
  Candidates kept;
  double weight = 0;
  do {
    std::ranges::pop_heap(candidates, is_less_likely);
    kept.push_back(candidates.back());
    candidates.pop_back();
    weight += kept.back().probability;
  } while (!candidates.empty() && weight < share * sum);
  std::ranges::sort(kept, {}, &Sampler::Candidate::token);
  candidates = std::move(kept);
}

/// A token is penalized once, however often it has occurred.
std::vector<float> penalized(std::span<const float> logits, std::span<const Token> history,
                             double penalty) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  std::vector<float> result(logits.begin(), logits.end());
  for (const Token token : history) {
    if (token < 0 || token >= std::ssize(logits) || !std::isfinite(logits[token])) continue;
    const double logit = logits[token];
    result[token] = static_cast<float>(
        std::clamp(logit < 0 ? logit * penalty : logit / penalty, -kLargest, kLargest));
  }
  return result;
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

Candidates Sampler::distribution(std::span<const float> logits) const {
  const Token best = likeliest(logits);
  if (options_.temperature == 0) return {{best, 1}};

  Candidates candidates;
  const double highest = logits[best];
  const auto add = [&](Token token) {
    const double weight = std::exp((logits[token] - highest) / options_.temperature);
    if (weight > 0) candidates.push_back({token, weight});
  };
  if (options_.top_k > 0 && options_.top_k < std::ssize(logits)) {
    for (const Token token : top_tokens(logits, options_.top_k)) add(token);
  } else {
    candidates.reserve(logits.size());
    for (Token token = 0; token < std::ssize(logits); ++token) add(token);
  }
  if (options_.top_p < 1) keep_nucleus(candidates, logits, options_.top_p);
  // The likeliest token's weight is 1.
  std::erase_if(candidates, [&](const auto& entry) { return entry.probability < options_.min_p; });
  const double sum = total(candidates);
  for (Candidate& candidate : candidates) candidate.probability /= sum;
  return candidates;
}

Candidates Sampler::distribution(std::span<const float> logits,
                                 std::span<const Token> history) const {
  if (options_.repeat_penalty == 1) return distribution(logits);
  if (options_.repeat_last_n != 0 && options_.repeat_last_n < std::ssize(history)) {
    history = history.last(options_.repeat_last_n);
  }
  return distribution(penalized(logits, history, options_.repeat_penalty));
}

Token Sampler::sample(std::span<const float> logits) { return sample(logits, {}); }

Token Sampler::sample(std::span<const float> logits, std::span<const Token> history) {
  const Candidates candidates = distribution(logits, history);
  double remaining = next_uniform(state_);
  for (const auto& [token, probability] : candidates) {
    remaining -= probability;
    if (remaining < 0) return token;
  }
  return candidates.back().token;  // Rounding left the sum just below 1.
}

}  // namespace ferrule::language
