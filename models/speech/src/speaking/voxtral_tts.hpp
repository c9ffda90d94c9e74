#pragma once

#include "ferrule/io.hpp"
#include "ferrule/tokenizer.hpp"
#include "speaking/acoustic.hpp"
#include "speaking/codec.hpp"

namespace ferrule::speech {

/// A decoder whose hidden states become frames of codes, and the codec that makes them sound.
class VoxtralTts final : public SizedModule {
 public:
  /// The files tell how far two tables are padded.
  VoxtralTts(const Context& context, const Config& config, const std::vector<TensorFile>& files);

  const AcousticTransformer& acoustic() const { return *acoustic_; }
  const Codec& codec() const { return *codec_; }
  const Codebooks& codebooks() const { return codebooks_; }
  int64_t hidden_size() const { return sizes_.features; }
  int64_t vocabulary_size() const { return vocabulary_size_; }
  int64_t max_context_length() const { return max_context_length_; }
  int64_t sample_rate() const { return sample_rate_; }

  /// Each gives [count, hidden size].
  Tensor embed_tokens(const std::vector<Token>& tokens) const;
  Tensor embed_frame(const Frame& frame) const;
  /// Appends embeddings, and returns the last one's hidden state [1, hidden size]. A new sequence
  /// has no caches.
  Tensor feed(const Tensor& embeddings, std::vector<KvCache>& caches) const;

 private:
  BlockSizes sizes_;
  Codebooks codebooks_;
  int64_t vocabulary_size_;
  int64_t max_context_length_;
  int64_t sample_rate_;
  Tensor frequencies_;
  nn::Layer tokens_, codes_;
  std::vector<const Block*> layers_;
  nn::Layer norm_;
  const AcousticTransformer* acoustic_;
  const Codec* codec_;
};

/// Its module is a VoxtralTts.
nn::Layer load_voxtral_tts(const Context& context, const std::string& folder);

}  // namespace ferrule::speech
