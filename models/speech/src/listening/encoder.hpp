#pragma once

#include "layers.hpp"
#include "listening/log_mel.hpp"

// The encoder of Whisper and of Voxtral, and the parts that Whisper's decoder shares with it.
namespace ferrule::speech {

struct TransformerSizes {
  int64_t features = 0;
  int64_t heads = 0;
  int64_t feed_forward = 0;
  int64_t layers = 0;
  int64_t positions = 0;
  Activation activation = nullptr;
};

/// The names of those sizes in a config, and their defaults.
struct SizeKeys {
  std::pair<const char*, int64_t> features, heads, feed_forward, layers, positions;
};
TransformerSizes read_sizes(const Config& config, const SizeKeys& keys);

/// Refuses a preprocessor_config.json that asks for another spectrogram than LogMel's.
void check_preprocessor(const std::string& folder);

class WhisperAttention final : public SizedModule {
 public:
  WhisperAttention(const Context& context, const TransformerSizes& sizes);

  KeyValues keys_and_values(const Tensor& x) const;
  Tensor attend(const Tensor& x, const KeyValues& seen, bool causal) const;

 private:
  int64_t heads_;
  nn::Layer query_, key_, value_, output_;
};

class EncoderLayer : public SizedModule {
 public:
  EncoderLayer(const Context& context, const TransformerSizes& sizes);

  /// With a cache, the attention is causal.
  Tensor attend_to_itself(const Tensor& x, KvCache* cache = nullptr) const;
  Tensor feed_forward(const Tensor& x) const;

 private:
  nn::Layer attention_norm_;
  const WhisperAttention* attention_;
  nn::Layer feed_forward_norm_, up_, activation_, down_;
};

class Encoder final : public SizedModule {
 public:
  Encoder(const Context& context, const TransformerSizes& sizes, int64_t bins);

  const LogMel& log_mel() const { return log_mel_; }
  /// From a chunk's features [frames, bins] to [1, frames / 2, features].
  Tensor encode(const Tensor& features) const;
  /// All ops from samples to that result, for a plan.
  Tensor rehearse() const;

 private:
  LogMel log_mel_;
  Parameter first_weight_, first_bias_, second_weight_, second_bias_, positions_;
  std::vector<const EncoderLayer*> layers_;
  nn::Layer norm_;
};

}  // namespace ferrule::speech
