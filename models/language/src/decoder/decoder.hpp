#pragma once

#include "decoder/block.hpp"
#include "decoder/projection.hpp"

namespace ferrule::language {

/// The network of every family. Its parameters have GGUF's names. It holds no sequence's state.
class Decoder final : public DescribedModule {
 public:
  /// The options' context length is not 0.
  Decoder(const PartContexts& contexts, const Description& model, const ModelOptions& options);

  const PartContexts& contexts() const { return contexts_; }
  const KvCache& empty_cache() const { return empty_cache_; }
  /// Refuses all but i32 [count] within the vocabulary. Tokens that hold no values give zeros.
  std::vector<int32_t> checked_tokens(const Tensor& tokens) const;
  /// From i32 [tokens] to f32 [tokens, hidden size], in the embedding's context.
  Tensor embed(const Tensor& tokens) const;
  /// Caches a batch of embeddings after `start` earlier tokens, and returns the logits of its last
  /// `wanted` rows, which are undefined if they are none, in the output's context.
  Tensor run(const Tensor& embeddings, KvCache& cache, int64_t start, int64_t wanted) const;
  /// The last block's output for whole sequences of these lengths, whose embeddings follow each
  /// other. A tape keeps no more than the input of each of the first `recomputed` blocks.
  Tensor run_whole(const Tensor& embeddings, const std::vector<int64_t>& lengths,
                   int64_t recomputed) const;
  /// What the output matrix takes for the last block's output, in the output's context.
  Tensor normalized(const Tensor& hidden) const { return output_norm_(hidden.to(context())); }
  Tensor logits(const Tensor& normed) const { return capped(output_(normed)); }
  const Projection& output() const { return output_.as<Projection>(); }
  Tensor capped(const Tensor& logits) const;
  /// Divides the rope's frequencies by the loaded divisors, if there are any.
  void apply_rope_divisors();

 private:
  struct Frequencies {
    Tensor full;
    Tensor sliding;
  };
  Step step_in(const Context& context, const std::vector<int32_t>& positions) const;

  PartContexts contexts_;
  KvCache empty_cache_;
  int64_t vocabulary_size_;
  double embedding_scale_;
  double logit_softcap_;
  QueryScaling query_scaling_;
  bool has_sliding_rope_;
  nn::Layer embedding_;
  std::vector<nn::Layer> blocks_;
  nn::Layer output_norm_;
  nn::Layer output_;
  Parameter rope_divisors_;
  /// One for each run of layers in one context.
  std::vector<Frequencies> frequencies_;
};

}  // namespace ferrule::language
