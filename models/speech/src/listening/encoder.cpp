#include "listening/encoder.hpp"

#include "base/refuse.hpp"

namespace ferrule::speech {

TransformerSizes read_sizes(const Config& config, const SizeKeys& keys) {
  const auto size = [&](const auto& key) { return config.size(key.first, key.second); };
  const TransformerSizes sizes{
      .features = size(keys.features),
      .heads = size(keys.heads),
      .feed_forward = size(keys.feed_forward),
      .layers = config.layers(keys.layers.first, keys.layers.second),
      .positions = config.whole(keys.positions.first, 8, 1 << 14, keys.positions.second),
      .activation = read_activation(config, "activation_function")};
  if (sizes.features % sizes.heads != 0) {
    config.refuse_setting(
        keys.heads.first,
        fmt::format("is {}, which does not divide the {} features", sizes.heads, sizes.features));
  }
  return sizes;
}

void check_preprocessor(const std::string& folder) {
  const Config config = Config::read_if_present(folder, "preprocessor_config.json");
  config.expect("sampling_rate", Recording::kRate);
  config.expect("n_fft", LogMel::kFrame);
  config.expect("hop_length", LogMel::kHop);
  config.expect("padding_value", 0);
}

WhisperAttention::WhisperAttention(const Context& context, const TransformerSizes& sizes)
    : SizedModule("attention", context),
      heads_(sizes.heads),
      query_(dense("q_proj", sizes.features, sizes.features, true)),
      key_(dense("k_proj", sizes.features, sizes.features, false)),
      value_(dense("v_proj", sizes.features, sizes.features, true)),
      output_(dense("out_proj", sizes.features, sizes.features, true)) {}

KeyValues WhisperAttention::keys_and_values(const Tensor& x) const {
  // Attention reads each head's rows many times, and is faster if they lie together.
  return {contiguous(split_heads(key_(x), heads_)), contiguous(split_heads(value_(x), heads_))};
}

Tensor WhisperAttention::attend(const Tensor& x, const KeyValues& seen, bool causal) const {
  return output_(merge_heads(
      attention(split_heads(query_(x), heads_), seen.keys, seen.values, {.causal = causal})));
}

EncoderLayer::EncoderLayer(const Context& context, const TransformerSizes& sizes)
    : SizedModule("whisper_layer", context),
      attention_norm_(sized("self_attn_layer_norm", nn::layer_norm(), sizes.features)),
      attention_(part<WhisperAttention>("self_attn", sizes)),
      feed_forward_norm_(sized("final_layer_norm", nn::layer_norm(), sizes.features)),
      up_(dense("fc1", sizes.features, sizes.feed_forward, true)),
      activation_(sized("activation", sizes.activation(), sizes.feed_forward)),
      down_(dense("fc2", sizes.feed_forward, sizes.features, true)) {}

Tensor EncoderLayer::attend_to_itself(const Tensor& x, KvCache* cache) const {
  const Tensor normed = attention_norm_(x);
  const KeyValues own = attention_->keys_and_values(normed);
  return x + attention_->attend(normed, cache ? cache->update(own) : own, cache != nullptr);
}

Tensor EncoderLayer::feed_forward(const Tensor& x) const {
  return x + down_(activation_(up_(feed_forward_norm_(x))));
}

Encoder::Encoder(const Context& context, const TransformerSizes& sizes, int64_t bins)
    : SizedModule("whisper_encoder", context),
      log_mel_(context, bins, 2 * sizes.positions),
      first_weight_(weight("conv1.weight", {sizes.features, bins, 3})),
      first_bias_(weight("conv1.bias", {sizes.features})),
      second_weight_(weight("conv2.weight", {sizes.features, sizes.features, 3})),
      second_bias_(weight("conv2.bias", {sizes.features})),
      positions_(weight("embed_positions.weight", {sizes.positions, sizes.features})),
      layers_(parts<EncoderLayer>("layers", sizes.layers, sizes)),
      norm_(sized("layer_norm", nn::layer_norm(), sizes.features)) {}

Tensor Encoder::encode(const Tensor& features) const {
  Tensor x = unsqueeze(features.transpose(), 0);
  x = gelu(conv1d(x, cast(first_weight_, DType::f32), first_bias_, {.padding = 1}));
  x = gelu(conv1d(x, cast(second_weight_, DType::f32), second_bias_, {.stride = 2, .padding = 1}));
  x = contiguous(x.transpose()) + cast(positions_, DType::f32);
  for (const EncoderLayer* layer : layers_) {
    x = layer->attend_to_itself(x);
    x = layer->feed_forward(x);
  }
  return norm_(x);
}

Tensor Encoder::rehearse() const {
  const Tensor log_mel = log_mel_.of_samples(context().zeros({log_mel_.samples_of_frames()}));
  return encode(LogMel::features(log_mel, amax(log_mel)));
}

}  // namespace ferrule::speech
