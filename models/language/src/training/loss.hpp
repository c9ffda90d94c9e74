#pragma once

#include "ferrule/finetune.hpp"

namespace ferrule::language {

/// Examples that go through the model together.
using Pass = std::vector<const Example*>;

/// Enough rows to repay reading each weight.
inline constexpr int64_t kUsualPassTokens = 256;

/// Its last token is only predicted.
inline int64_t fed_tokens(const Example& example) { return std::ssize(example.tokens) - 1; }
int64_t counted_tokens(const Pass& examples);
/// In order, with up to `most_tokens` in each, unless one example has more.
std::vector<Pass> in_passes(const Pass& examples, int64_t most_tokens);

/// The sum of the counted tokens' losses. With `recomputed` blocks, it has a gradient.
Tensor summed_loss(const Model& model, const Pass& pass, std::optional<int64_t> recomputed);
/// `on_pass` is told how many examples are done, before each pass.
Evaluation evaluate(const Model& model, const Pass& examples, int64_t pass_tokens,
                    const std::function<void(int64_t)>& on_pass);

}  // namespace ferrule::language
