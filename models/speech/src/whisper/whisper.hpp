#pragma once

#include "ferrule/tokenizer.hpp"
#include "listening/encoder.hpp"

namespace ferrule::speech {

/// What one layer of the decoder keeps while it writes the text of a window.
struct DecoderCache {
  KeyValues audio;
  KvCache own;
};

class DecoderLayer final : public EncoderLayer {
 public:
  DecoderLayer(const Context& context, const TransformerSizes& sizes);

  DecoderCache attend_to(const Tensor& encoded) const { return {audio_->keys_and_values(encoded)}; }
  Tensor run(const Tensor& x, DecoderCache& cache) const;

 private:
  nn::Layer audio_norm_;
  const WhisperAttention* audio_;
};

class WhisperDecoder final : public SizedModule {
 public:
  WhisperDecoder(const Context& context, const TransformerSizes& sizes, int64_t vocabulary_size,
                 bool tied);

  int64_t context_length() const { return positions_.value().shape(0); }
  int64_t vocabulary_size() const { return output_.value().shape(0); }
  /// Each layer's cache, with no token yet.
  std::vector<DecoderCache> attend_to(const Tensor& encoded) const;
  /// Appends the tokens, and returns the logits [vocabulary] after the last.
  Tensor feed(const std::vector<Token>& tokens, std::vector<DecoderCache>& caches) const;

 private:
  nn::Layer embedding_;
  Parameter positions_;
  std::vector<const DecoderLayer*> layers_;
  nn::Layer norm_;
  Parameter output_;
};

class Whisper final : public SizedModule {
 public:
  /// With `tied`, the logits come from the embeddings.
  Whisper(const Context& context, const Config& config, bool tied);

  const Encoder& encoder() const { return *encoder_; }
  const WhisperDecoder& decoder() const { return *decoder_; }

 private:
  const Encoder* encoder_;
  const WhisperDecoder* decoder_;
};

/// Its module is a Whisper.
nn::Layer load_whisper(const Context& context, const std::string& folder);

}  // namespace ferrule::speech
