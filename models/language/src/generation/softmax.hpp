// The passes of sampling over a whole vocabulary, which must cost next to nothing beside a token.
#pragma once

#include <span>

#include "ferrule/tokenizer.hpp"

namespace ferrule::language {

/// The lowest id among equals. NaN, +infinity and nothing above -infinity are an Error.
Token likeliest(std::span<const float> logits);

/// Turns logits into exp((logit - highest) / temperature), or 0 where that is below 2^-125.
void exponentiate(std::span<float> logits, float highest, double temperature);

double total(std::span<const float> weights);

/// Weights below `least` become 0.
void drop_below(std::span<float> weights, float least);

/// The first index at which the running total passes this share of the whole, from 0 to below 1.
size_t index_at(std::span<const float> weights, double share);

}  // namespace ferrule::language
