#pragma once

#include "ferrule/generation.hpp"

namespace ferrule::language {

/// Waits for a backend that runs asynchronously, and then checks the files that it has read.
std::vector<float> read_logits(Sequence& sequence, std::span<const Token> tokens,
                               Sequence::Logits wanted);
std::vector<float> read_logits(Sequence& sequence, const Tensor& embeddings,
                               Sequence::Logits wanted);

}  // namespace ferrule::language
