#pragma once

#include "listening/encoder.hpp"

namespace ferrule::speech {

/// What Voxtral has in front of its language model.
class AudioTower final : public SizedModule {
 public:
  AudioTower(const Context& context, const Config& config);

  const Encoder& encoder() const { return *encoder_; }
  int64_t hidden_size() const { return hidden_size_; }
  int64_t chunk_tokens() const { return sizes_.positions * sizes_.features / sizes_.feed_forward; }

  /// From the encoder's result to [chunk tokens, hidden size].
  Tensor project(const Tensor& encoded) const;
  /// The same for each chunk of an excerpt.
  Tensor embed(const Excerpt& excerpt) const;

 private:
  TransformerSizes sizes_;
  int64_t hidden_size_;
  const Encoder* encoder_;
  nn::Layer first_, activation_, second_;
};

/// Its module is an AudioTower.
nn::Layer load_audio_tower(const Context& context, const std::string& folder);

}  // namespace ferrule::speech
