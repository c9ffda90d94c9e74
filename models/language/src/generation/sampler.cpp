
#include <algorithm>
#include <cmath>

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

/// Keeps the likeliest candidates, until there are `count` of them or their weights reach `weight`.
/// A heap spares sorting a whole vocabulary for the few that stay.
void keep_likeliest(Candidates& candidates, std::span<const float> logits, size_t count,
                    double weight) {
  const auto is_less_likely = [logits](const auto& left, const auto& right) {
    return std::pair(logits[left.token], right.token) < std::pair(logits[right.token], left.token);
  };
  std::ranges::make_heap(candidates, is_less_likely);
  Candidates kept;
  double sum = 0;
  do {
    std::ranges::pop_heap(candidates, is_less_likely);
    kept.push_back(candidates.back());
    candidates.pop_back();
    sum += kept.back().probability;
  } while (!candidates.empty() && kept.size() < count && sum < weight);
  std::ranges::sort(kept, {}, &Sampler::Candidate::token);
  candidates = std::move(kept);
}

}  // namespace

Sampler::Sampler(const SamplingOptions& options) : options_(options), state_(options.seed) {
  if (!std::isfinite(options.temperature) || options.temperature < 0) {
    refuse("temperature must be finite and at least 0, not {}", options.temperature);
  }
  if (options.top_k < 0) {
    refuse("top_k must be at least 0, not {}", options.top_k);
  }
  if (std::isnan(options.top_p) || options.top_p < 0 || options.top_p > 1) {
    refuse("top_p must be from 0 to 1, not {}", options.top_p);
  }
}

Candidates Sampler::distribution(std::span<const float> logits) const {
  const Token best = likeliest(logits);
  if (options_.temperature == 0) return {{best, 1}};

  Candidates candidates;
  candidates.reserve(logits.size());
  const double highest = logits[best];
  for (size_t token = 0; token < logits.size(); ++token) {
    const double weight = std::exp((logits[token] - highest) / options_.temperature);
    if (weight > 0) candidates.push_back({static_cast<Token>(token), weight});
  }
  if (options_.top_k > 0) keep_likeliest(candidates, logits, options_.top_k, INFINITY);
  if (options_.top_p < 1) {
    keep_likeliest(candidates, logits, candidates.size(), options_.top_p * total(candidates));
  }
  const double sum = total(candidates);
  for (Candidate& candidate : candidates) candidate.probability /= sum;
  return candidates;
}

Token Sampler::sample(std::span<const float> logits) {
  const Candidates candidates = distribution(logits);
  double remaining = next_uniform(state_);
  for (const auto& [token, probability] : candidates) {
    remaining -= probability;
    if (remaining < 0) return token;
  }
  return candidates.back().token;  // Rounding left the sum just below 1.
}

}  // namespace ferrule::language
