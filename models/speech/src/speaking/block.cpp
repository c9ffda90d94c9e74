#include "speaking/block.hpp"

namespace ferrule::speech {

BlockSizes read_block_sizes(const Config& config, const BlockSizes& defaults) {
  constexpr int64_t kMostHeads = 1 << 10;
  config.expect("use_biases", false);
  const BlockSizes sizes{.features = config.size("dim", defaults.features),
                         .feed_forward = config.size("hidden_dim", defaults.feed_forward),
                         .heads = config.whole("n_heads", 1, kMostHeads, defaults.heads),
                         .key_heads = config.whole("n_kv_heads", 1, kMostHeads, defaults.key_heads),
                         .head_size = config.whole("head_dim", 1, 1 << 12, defaults.head_size),
                         .norm_eps = config.number("norm_eps", 1e-30, 1, defaults.norm_eps)};
  if (sizes.heads % sizes.key_heads != 0)
    config.refuse_setting("n_kv_heads", "must divide n_heads");
  return sizes;
}

nn::Layer Block::codec_norm(const std::string& name, int64_t size) {
  if (!sizes_.codec_norm_eps) return nn::identity();
  return sized(name, nn::rms_norm({.eps = *sizes_.codec_norm_eps}), size);
}

Block::Block(const Context& context, const BlockSizes& sizes)
    : SizedModule("voxtral_block", context),
      sizes_(sizes),
      attention_norm_(
          sized("attention_norm", nn::rms_norm({.eps = sizes.norm_eps}), sizes.features)),
      query_(dense("attention.wq", sizes.features, sizes.heads * sizes.head_size)),
      key_(dense("attention.wk", sizes.features, sizes.key_heads * sizes.head_size)),
      value_(dense("attention.wv", sizes.features, sizes.key_heads * sizes.head_size)),
      query_norm_(codec_norm("attention.q_norm", sizes.heads * sizes.head_size)),
      key_norm_(codec_norm("attention.k_norm", sizes.key_heads * sizes.head_size)),
      output_(dense("attention.wo", sizes.heads * sizes.head_size, sizes.features)),
      feed_forward_norm_(sized("ffn_norm", nn::rms_norm({.eps = sizes.norm_eps}), sizes.features)),
      gate_(dense("feed_forward.w1", sizes.features, sizes.feed_forward)),
      up_(dense("feed_forward.w3", sizes.features, sizes.feed_forward)),
      down_(dense("feed_forward.w2", sizes.feed_forward, sizes.features)) {
  if (!sizes.codec_norm_eps) return;
  attention_scale_ = weight("attention_scale", {sizes.features});
  feed_forward_scale_ = weight("ffn_scale", {sizes.features});
}

Tensor Block::run(const Tensor& x, const Attend& attend) const {
  const auto scaled = [](const Tensor& added, const Parameter& scale) {
    return scale.defined() ? added * scale : added;
  };
  Tensor normed = attention_norm_(x);
  const Tensor mixed = attend(split_heads(query_norm_(query_(normed)), sizes_.heads),
                              {split_heads(key_norm_(key_(normed)), sizes_.key_heads),
                               split_heads(value_(normed), sizes_.key_heads)});
  const Tensor attended = x + scaled(output_(merge_heads(mixed)), attention_scale_);
  normed = feed_forward_norm_(attended);
  return attended + scaled(down_(silu(gate_(normed)) * up_(normed)), feed_forward_scale_);
}

}  // namespace ferrule::speech
