#include "generation/softmax.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numbers>

#include "base/refuse.hpp"

namespace ferrule::language {
namespace {

// Every CPU has vectors of four floats, so all add in one order.
using Quad = float __attribute__((vector_size(16)));
using QuadBits = int32_t __attribute__((vector_size(16)));

/// Sums within a stretch are floats, and those of stretches doubles.
constexpr size_t kStretch = 64;
using Stretch = std::array<Quad, kStretch / 4>;

/// Calls `visit` with the quads from `first` on, which are padded past the end.
template <class Visit>
auto with_stretch(std::span<const float> values, size_t first, float padding, const Visit& visit) {
  Stretch quads;
  if (values.size() - first >= kStretch) {
    std::memcpy(quads.data(), &values[first], sizeof quads);
  } else {
    quads.fill(Quad{} + padding);
    std::memcpy(quads.data(), &values[first], (values.size() - first) * sizeof(float));
  }
  return visit(quads);
}

template <class Map>
void map_in_place(std::span<float> values, const Map& map) {
  const auto apply = [&](size_t first, size_t bytes) {
    Quad quad{};
    std::memcpy(&quad, &values[first], bytes);
    quad = map(quad);
    std::memcpy(&values[first], &quad, bytes);
  };
  const size_t whole = values.size() / 4 * 4;
  for (size_t first = 0; first < whole; first += 4) apply(first, sizeof(Quad));
  if (whole < values.size()) apply(whole, (values.size() - whole) * sizeof(float));
}

double stretch_total(std::span<const float> weights, size_t first) {
  return with_stretch(weights, first, 0, [](const Stretch& quads) {
    Quad sums{};
    for (size_t i = 0; i < quads.size(); i += 4) {
      sums += (quads[i] + quads[i + 1]) + (quads[i + 2] + quads[i + 3]);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  });
}

/// 2^x for x <= 0. The series of 2^f for |f| <= 1/2 leaves out less than 2^-27.
Quad power_of_two(Quad x) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  constexpr auto kSeries = [] {
    std::array<float, 8> terms{};
    double term = 1;
    for (size_t i = 0; i < terms.size(); ++i) {
      terms[terms.size() - 1 - i] = static_cast<float>(term);
      term *= std::numbers::ln2 / static_cast<double>(i + 1);
    }
    return terms;
  }();
  const Quad rounded = x + kRounder;
  const Quad fraction = x - (rounded - kRounder);
  Quad sum = Quad{} + kSeries[0];
  for (size_t i = 1; i < kSeries.size(); ++i) sum = sum * fraction + kSeries[i];
  const QuadBits in_range = x >= -125.0F;
  const QuadBits exponent = ((std::bit_cast<QuadBits>(rounded) & 0xff) + 127) & 0xff;
  return std::bit_cast<Quad>(std::bit_cast<QuadBits>(sum * std::bit_cast<Quad>(exponent << 23)) &
                             in_range);
}

}  // namespace

Token likeliest(std::span<const float> logits) {
  if (logits.empty()) refuse("sample: there are no logits");
  size_t best = 0;
  float highest = -INFINITY;
  for (size_t first = 0; first < logits.size(); first += kStretch) {
    const bool is_beaten = with_stretch(logits, first, -INFINITY, [&](const Stretch& quads) {
      QuadBits all = QuadBits{} - 1;
      for (const Quad quad : quads) all &= quad <= highest;
      return (all[0] & all[1] & all[2] & all[3]) != 0;
    });
    if (is_beaten) continue;
    for (size_t token = first; token < std::min(first + kStretch, logits.size()); ++token) {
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
  }
  if (std::isinf(highest)) throw Error("sample: every logit is -infinity");
  return static_cast<Token>(best);
}

void exponentiate(std::span<float> logits, float highest, double temperature) {
  const auto scale =
      static_cast<float>(std::clamp<double>(std::numbers::log2e / temperature, FLT_MIN, FLT_MAX));
  map_in_place(logits, [=](Quad quad) { return power_of_two((quad - highest) * scale); });
}

double total(std::span<const float> weights) {
  double sum = 0;
  for (size_t first = 0; first < weights.size(); first += kStretch) {
    sum += stretch_total(weights, first);
  }
  return sum;
}

void drop_below(std::span<float> weights, float least) {
  map_in_place(weights, [=](Quad quad) {
    return std::bit_cast<Quad>(std::bit_cast<QuadBits>(quad) & (quad >= least));
  });
}

size_t index_at(std::span<const float> weights, double share) {
  double remaining = share * total(weights);
  size_t index = 0;
  for (; index + kStretch < weights.size(); index += kStretch) {
    const double sum = stretch_total(weights, index);
    if (remaining < sum) break;
    remaining -= sum;
  }
  for (; index < weights.size(); ++index) {
    remaining -= weights[index];
    if (remaining < 0) return index;
  }
  // Rounding left the total just short.
  while (weights[--index] == 0) {
  }
  return index;
}

}  // namespace ferrule::language
