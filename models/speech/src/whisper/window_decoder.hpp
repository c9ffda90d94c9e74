#pragma once

#include "whisper/vocabulary.hpp"
#include "whisper/whisper.hpp"

namespace ferrule::speech {

struct DecodedWindow {
  /// With timestamps, and without the end token.
  std::vector<Token> tokens;
  /// False if the context was full first.
  bool ended = false;
  /// The model shows signs that nobody speaks.
  bool is_invented = false;
};

/// Writes the text of one window of audio, with the tokens of transformers' greedy search.
class WindowDecoder {
 public:
  /// Runs the encoder.
  WindowDecoder(const std::string& folder, const Whisper& model,
                const WhisperVocabulary& vocabulary, const Tensor& log_mel);

  /// The likeliest one's code.
  const std::string& language() const;
  bool is_sure_of_language() const;
  DecodedWindow decode(const std::string& language, bool translates, bool timestamps);

 private:
  std::vector<float> log_probabilities(const Tensor& logits) const;
  bool is_invented(double mean_log_probability) const;
  void apply_timestamp_rules(const std::vector<Token>& earlier, std::vector<float>& scores) const;

  const std::string& folder_;
  const WhisperDecoder& decoder_;
  const WhisperVocabulary& vocabulary_;
  std::vector<DecoderCache> caches_;
  /// Of the token after the start token.
  std::vector<float> first_scores_;
};

}  // namespace ferrule::speech
