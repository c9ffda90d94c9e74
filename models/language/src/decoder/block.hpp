#pragma once

#include "decoder/kv_cache.hpp"

namespace ferrule::language {

/// What the layers share while they process one batch of tokens.
struct Step {
  /// The number of tokens before the batch.
  int64_t start = 0;
  /// i32 [tokens].
  Tensor positions;
  Tensor frequencies;
  Tensor sliding_frequencies;
  /// f32 [tokens, 1], or undefined if all would be 1.
  Tensor query_scales;
  /// Whether each token attends in a call of its own. A batch would add in another order, and a
  /// guess must not change the text by a rounding.
  bool attends_singly = false;
};

/// A module whose children are built as they are declared, since a description gives every size.
class DescribedModule : public nn::Module {
 protected:
  DescribedModule(std::string kind, Context context)
      : Module(std::move(kind)), context_(std::move(context)) {}

  const Context& context() const { return context_; }
  nn::Layer built_child(const std::string& name, const nn::Layer& layer, int64_t inputs);
  nn::Layer dense(const std::string& name, int64_t inputs, int64_t outputs, bool bias);
  /// The identity, unless it is `present`.
  nn::Layer norm(const std::string& name, int64_t size, double eps, bool present = true);

 private:
  Context context_;
};

/// One layer of a decoder. Children have GGUF's names.
class DecoderBlock final : public DescribedModule {
 public:
  DecoderBlock(const Context& context, const Description& model, const LayerDescription& layer);

  /// Caches all of x [tokens, hidden size], and returns the last `wanted` rows of the output, which
  /// is undefined if they are none.
  Tensor run(const Tensor& x, const Step& step, LayerCache& cache, int64_t wanted) const;
  /// Without a cache, for whole sequences of these lengths, whose rows follow each other in x. Of
  /// the norms and the activation, which are cheap to compute again, a tape keeps only the inputs.
  Tensor run_whole(const Tensor& x, const Step& step, const std::vector<int64_t>& lengths) const;

 private:
  /// From [tokens, heads * head size] to [1, heads, tokens, head size].
  Tensor split_heads(const Tensor& x) const;
  Tensor apply_rope(const Tensor& heads, const Step& step) const;
  Tensor as_queries(const Tensor& projected, const Step& step) const;
  Tensor as_keys(const Tensor& projected, const Step& step) const;
  /// To [queries, heads * head size].
  Tensor mix(const Tensor& queries, const Tensor& keys, const Tensor& values) const;
  Tensor attend(const Tensor& normed, const Step& step, const LayerCache& cache) const;
  /// With its residual.
  Tensor feed_forward(const Tensor& x) const;

  int64_t head_size_;
  bool has_rope_;
  bool interleaved_rope_;
  bool sliding_;
  AttentionOptions attention_;

  nn::Layer attention_norm_;
  nn::Layer query_;
  nn::Layer key_;
  nn::Layer value_;
  nn::Layer query_norm_;
  nn::Layer key_norm_;
  nn::Layer attention_output_;
  nn::Layer post_attention_norm_;
  nn::Layer feed_forward_norm_;
  std::optional<nn::Layer> gate_;
  nn::Layer up_;
  nn::Layer activation_;
  nn::Layer down_;
  nn::Layer post_feed_forward_norm_;
};

}  // namespace ferrule::language
