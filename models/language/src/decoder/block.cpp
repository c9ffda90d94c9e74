#include "decoder/block.hpp"

#include <cmath>

#include "decoder/projection.hpp"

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
  Tensor normed = attention_norm_(x);
  update_kv_cache(normed, step, cache);
  if (wanted == 0) return {};
  const Tensor attended =
      last_rows(x, wanted) + post_attention_norm_(attend(last_rows(normed, wanted), step, cache));

  normed = feed_forward_norm_(attended);
  Tensor inner = activation_(gate_ ? (*gate_)(normed) : up_(normed));
  if (gate_) inner = inner * up_(normed);
  return attended + post_feed_forward_norm_(down_(inner));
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

void DecoderBlock::update_kv_cache(const Tensor& normed, const Step& step,
                                   LayerCache& cache) const {
  cache.update({.keys = apply_rope(key_norm_(split_heads(key_(normed))), step).cast(cache.dtype()),
                .values = split_heads(value_(normed).cast(cache.dtype()))},
               step.start);
}

Tensor DecoderBlock::attend(const Tensor& normed, const Step& step, const LayerCache& cache) const {
  const int64_t count = normed.shape(0);
  const int64_t end = step.start + step.positions.shape(0);
  Tensor queries = apply_rope(query_norm_(split_heads(query_(normed))), step);
  if (step.query_scales.defined()) queries = queries * last_rows(step.query_scales, count);
  const auto mix = [&](const Tensor& some, int64_t first) {
    const auto [keys, values] = cache.seen_by(first, first + some.shape(2));
    return attention(some, keys, values, attention_).transpose(1, 2).reshape({some.shape(2), -1});
  };
  if (!step.attends_singly) return attention_output_(mix(queries, end - count));
  std::vector<Tensor> rows;
  rows.reserve(count);
  for (int64_t row = 0; row < count; ++row) {
    rows.push_back(mix(queries.slice(2, row, row + 1), end - count + row));
  }
  return attention_output_(concat(rows));
}

}  // namespace ferrule::language
