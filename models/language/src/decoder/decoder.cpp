#include "decoder/decoder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::language {
namespace {

Tensor frequency_tensor(const Context& context, const Rope& rope) {
  return context.from_data({std::ssize(rope.frequencies)},
                           std::vector<float>(rope.frequencies.begin(), rope.frequencies.end()));
}

Tensor query_scales(const Context& context, const QueryScaling& scaling,
                    const std::vector<int32_t>& positions) {
  if (scaling.beta == 0 || std::ranges::max(positions) < scaling.period) return {};
  std::vector<float> scales;
  scales.reserve(positions.size());
  for (const int32_t position : positions) {
    const double periods = std::floor(position / scaling.period);
    scales.push_back(static_cast<float>(1 + (scaling.beta * std::log1p(periods))));
  }
  return context.from_data({std::ssize(scales), 1}, scales);
}

nn::Layer output_layer(const Description& model, const nn::Layer& embedding) {
  const nn::Layer output = nn::make<Projection>(model.vocabulary_size, false);
  return model.tied_output ? output.tie("weight", embedding) : output;
}

}  // namespace

Decoder::Decoder(const PartContexts& contexts, const Description& model,
                 const ModelOptions& options)
    : DescribedModule("decoder", contexts.output()),
      contexts_(contexts),
      empty_cache_(contexts, model, options),
      vocabulary_size_(model.vocabulary_size),
      embedding_scale_(model.embedding_scale),
      logit_softcap_(model.logit_softcap),
      query_scaling_(model.query_scaling),
      has_sliding_rope_(model.sliding_rope.has_value()),
      embedding_(child("token_embd", nn::embedding(model.vocabulary_size, model.hidden_size))
                     .build(contexts.embedding(), nn::input({}, DType::i32))),
      blocks_([&] {
        std::vector<nn::Layer> blocks;
        blocks.reserve(model.layers.size());
        for (const LayerDescription& layer : model.layers) {
          blocks.push_back(
              child("blk." + std::to_string(blocks.size()),
                    nn::make<DecoderBlock>(contexts.layer(blocks.size()), model, layer)));
        }
        return blocks;
      }()),
      output_norm_(norm("output_norm", model.hidden_size, model.norm_eps)),
      output_(built_child("output", output_layer(model, embedding_), model.hidden_size)) {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const Context& own = contexts.layer(index);
    if (index != 0 && own == contexts.layer(index - 1)) continue;
    const Tensor full = frequency_tensor(own, model.rope);
    frequencies_.push_back(
        {full, model.sliding_rope ? frequency_tensor(own, *model.sliding_rope) : full});
  }
  if (model.rope_divisors) {
    rope_divisors_ = buffer("rope_freqs.weight", context(), {std::ssize(model.rope.frequencies)},
                            nn::init::constant(1));
  }
}

std::vector<int32_t> Decoder::checked_tokens(const Tensor& tokens) const {
  if (tokens.dtype() != DType::i32 || tokens.rank() != 1) {
    refuse("tokens must be i32 [count], but are {}", tokens);
  }
  if (!tokens.context().holds_values() && !context().holds_values()) {
    return std::vector<int32_t>(tokens.shape(0));
  }
  std::vector<int32_t> ids = tokens.to_vector<int32_t>();
  for (const int32_t id : ids) {
    if (id >= 0 && id < vocabulary_size_) continue;
    refuse("token {} is outside the model's vocabulary of {}", id, vocabulary_size_);
  }
  return ids;
}

Tensor Decoder::embed(const Tensor& tokens) const {
  const Tensor rows = embedding_(tokens.to(contexts_.embedding()));
  return embedding_scale_ == 1 ? rows : rows * embedding_scale_;
}

Step Decoder::step_in(const Context& context, const std::vector<int32_t>& positions) const {
  const Frequencies& own = *std::ranges::find_if(
      frequencies_, [&](const Frequencies& other) { return other.full.context() == context; });
  return {.start = positions.front(),
          .positions = context.from_data({std::ssize(positions)}, positions),
          .frequencies = own.full,
          .sliding_frequencies = own.sliding,
          .query_scales = query_scales(context, query_scaling_, positions)};
}

Tensor Decoder::run(const Tensor& embeddings, KvCache& cache, int64_t start, int64_t wanted) const {
  const int64_t count = embeddings.shape(0);
  cache.make_room(start, start + count);
  std::vector<int32_t> positions(count);
  std::iota(positions.begin(), positions.end(), static_cast<int32_t>(start));
  Step step;
  Tensor x = embeddings;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const Context& own = contexts_.layer(index);
    if (index == 0 || own != contexts_.layer(index - 1)) {
      x = x.to(own);
      step = step_in(own, positions);
      step.attends_singly = wanted == count && count > 1 && count <= 1 + kMostGuesses;
    }
    // Only the logits depend on the last layer's output.
    const int64_t rows = index + 1 == blocks_.size() ? wanted : count;
    x = blocks_[index].as<DecoderBlock>().run(x, step, cache.layer(index), rows);
  }
  return wanted == 0 ? Tensor() : logits(normalized(x));
}

Tensor Decoder::run_whole(const Tensor& embeddings, const std::vector<int64_t>& lengths,
                          int64_t recomputed) const {
  std::vector<int32_t> positions;
  for (const int64_t length : lengths) {
    for (int32_t position = 0; position < length; ++position) positions.push_back(position);
  }
  Step step;
  Tensor x = embeddings;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const Context& own = contexts_.layer(index);
    if (index == 0 || own != contexts_.layer(index - 1)) {
      x = x.to(own);
      step = step_in(own, positions);
    }
    std::optional<Tape::Checkpoint> checkpoint;
    if (std::cmp_less(index, recomputed)) checkpoint.emplace();
    x = blocks_[index].as<DecoderBlock>().run_whole(x, step, lengths);
  }
  return x;
}

Tensor Decoder::capped(const Tensor& logits) const {
  return logit_softcap_ == 0 ? logits : tanh(logits / logit_softcap_) * logit_softcap_;
}

void Decoder::apply_rope_divisors() {
  if (!rope_divisors_.defined()) return;
  for (auto& [full, sliding] : frequencies_) {
    full = full / rope_divisors_.value().to(full.context());
    if (!has_sliding_rope_) sliding = full;
  }
}

}  // namespace ferrule::language
