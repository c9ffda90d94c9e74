#include "decoder/block.hpp"

#include <cmath>

#include "decoder/projection.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::language {
namespace {

AttentionOptions attention_options(const Description& model, const LayerDescription& layer) {
  const Rope& rope = layer.sliding && model.sliding_rope ? *model.sliding_rope : model.rope;
  const double scale =
      model.attention_scale.value_or(1 / std::sqrt(static_cast<double>(model.head_size)));
  return {.causal = true,
          .scale = layer.has_rope ? scale * rope.magnitude * rope.magnitude : scale,
          .window = layer.sliding ? model.window : 0,
          .softcap = model.attention_softcap};
}

nn::Layer activation_layer(Activation activation, const XieluOptions& xielu) {
  if (activation == Activation::silu) return nn::silu();
  if (activation == Activation::relu) return nn::relu();
  if (activation == Activation::xielu) return nn::xielu(xielu);
  return nn::gelu(activation == Activation::gelu ? Gelu::exact : Gelu::tanh);
}

Tensor last_rows(const Tensor& x, int64_t count) {
  return count == x.shape(0) ? x : x.slice(0, x.shape(0) - count, x.shape(0));
}

}  // namespace

nn::Layer DescribedModule::built_child(const std::string& name, const nn::Layer& layer,
                                       int64_t inputs) {
  return child(name, layer).build(context_, nn::input({inputs}));
}

nn::Layer DescribedModule::dense(const std::string& name, int64_t inputs, int64_t outputs,
                                 bool bias) {
  return built_child(name, nn::make<Projection>(outputs, bias), inputs);
}

nn::Layer DescribedModule::norm(const std::string& name, int64_t size, double eps, bool present) {
  return present ? built_child(name, nn::rms_norm({.eps = eps}), size) : nn::identity();
}

DecoderBlock::DecoderBlock(const Context& context, const Description& model,
                           const LayerDescription& layer)
    : DescribedModule("decoder_block", context),
      head_size_(model.head_size),
      has_rope_(layer.has_rope),
      interleaved_rope_(model.interleaved_rope),
      sliding_(layer.sliding),
      attention_(attention_options(model, layer)),
      attention_norm_(norm("attn_norm", model.hidden_size, model.norm_eps)),
      query_(
          dense("attn_q", model.hidden_size, model.heads * head_size_, model.query_key_value_bias)),
      key_(dense("attn_k", model.hidden_size, model.key_heads * head_size_,
                 model.query_key_value_bias)),
      value_(dense("attn_v", model.hidden_size, model.key_heads * head_size_,
                   model.query_key_value_bias)),
      query_norm_(norm("attn_q_norm", head_size_, model.norm_eps, model.head_norms)),
      key_norm_(norm("attn_k_norm", head_size_, model.norm_eps, model.head_norms)),
      attention_output_(dense("attn_output", model.heads * head_size_, model.hidden_size,
                              model.attention_output_bias)),
      post_attention_norm_(
          norm("post_attention_norm", model.hidden_size, model.norm_eps, model.sandwich_norms)),
      feed_forward_norm_(norm("ffn_norm", model.hidden_size, model.norm_eps)),
      up_(dense("ffn_up", model.hidden_size, model.feed_forward_size, model.feed_forward_bias)),
      activation_(built_child("activation", activation_layer(model.activation, layer.xielu),
                              model.feed_forward_size)),
      down_(dense("ffn_down", model.feed_forward_size, model.hidden_size, model.feed_forward_bias)),
      post_feed_forward_norm_(
          norm("post_ffw_norm", model.hidden_size, model.norm_eps, model.sandwich_norms)) {
  if (model.activation != Activation::xielu) {
    gate_ = dense("ffn_gate", model.hidden_size, model.feed_forward_size, model.feed_forward_bias);
  }
}

Tensor DecoderBlock::run(const Tensor& x, const Step& step, LayerCache& cache,
                         int64_t wanted) const {
  const Tensor normed = attention_norm_(x);
  cache.update({.keys = as_keys(key_(normed), step).cast(cache.dtype()),
                .values = split_heads(value_(normed).cast(cache.dtype()))},
               step.start);
  if (wanted == 0) return {};
  return feed_forward(last_rows(x, wanted) +
                      post_attention_norm_(attend(last_rows(normed, wanted), step, cache)));
}

Tensor DecoderBlock::run_whole(const Tensor& x, const Step& step,
                               const std::vector<int64_t>& lengths) const {
  const auto [queries, keys, values] = [&] {
    const Tape::Checkpoint checkpoint;
    const Tensor normed = attention_norm_(x);
    return std::array{query_(normed), key_(normed), value_(normed)};
  }();
  const std::array heads{as_queries(queries, step), as_keys(keys, step), split_heads(values)};
  std::vector<Tensor> mixed;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    const auto own = [&](const Tensor& whole) {
      return lengths.size() == 1 ? whole : whole.slice(2, start, start + length);
    };
    mixed.push_back(mix(own(heads[0]), own(heads[1]), own(heads[2])));
    start += length;
  }
  return feed_forward(
      x + post_attention_norm_(attention_output_(mixed.size() == 1 ? mixed[0] : concat(mixed))));
}

Tensor DecoderBlock::feed_forward(const Tensor& x) const {
  auto [first, second] = [&] {
    const Tape::Checkpoint checkpoint;
    const Tensor normed = feed_forward_norm_(x);
    return gate_ ? std::pair((*gate_)(normed), up_(normed)) : std::pair(up_(normed), Tensor());
  }();
  const Tensor output = [&](Tensor inner, const Tensor& factor) {
    const Tape::Checkpoint checkpoint;
    inner = activation_(inner);
    if (gate_) inner = inner * factor;
    return down_(inner);
  }(std::move(first), second);
  return x + post_feed_forward_norm_(output);
}

Tensor DecoderBlock::split_heads(const Tensor& x) const {
  return x.reshape({1, x.shape(0), x.shape(1) / head_size_, head_size_}).transpose(1, 2);
}

Tensor DecoderBlock::apply_rope(const Tensor& heads, const Step& step) const {
  if (!has_rope_) return heads;
  return rope(heads, last_rows(step.positions, heads.shape(2)),
              sliding_ ? step.sliding_frequencies : step.frequencies,
              {.interleaved = interleaved_rope_});
}

Tensor DecoderBlock::as_queries(const Tensor& projected, const Step& step) const {
  Tensor queries = apply_rope(query_norm_(split_heads(projected)), step);
  if (!step.query_scales.defined()) return queries;
  return queries * last_rows(step.query_scales, projected.shape(0));
}

Tensor DecoderBlock::as_keys(const Tensor& projected, const Step& step) const {
  return apply_rope(key_norm_(split_heads(projected)), step);
}

Tensor DecoderBlock::mix(const Tensor& queries, const Tensor& keys, const Tensor& values) const {
  return attention(queries, keys, values, attention_)
      .transpose(1, 2)
      .reshape({queries.shape(2), -1});
}

Tensor DecoderBlock::attend(const Tensor& normed, const Step& step, const LayerCache& cache) const {
  const int64_t count = normed.shape(0);
  const int64_t end = step.start + step.positions.shape(0);
  const Tensor queries = as_queries(query_(normed), step);
  const auto from_cache = [&](const Tensor& some, int64_t first) {
    const auto [keys, values] = cache.seen_by(first, first + some.shape(2));
    return mix(some, keys, values);
  };
  if (!step.attends_singly) return attention_output_(from_cache(queries, end - count));
  std::vector<Tensor> rows;
  rows.reserve(count);
  for (int64_t row = 0; row < count; ++row) {
    rows.push_back(from_cache(queries.slice(2, row, row + 1), end - count + row));
  }
  return attention_output_(concat(rows));
}

}  // namespace ferrule::language
