#pragma once

#include <string>
#include <vector>

#include "ferrule/tokenizer.hpp"

namespace ferrule::speech {

/// Whisper's tokens, in the order of their ids: text, the end, the start, languages, tasks and
/// other markers, and timestamps.
struct WhisperVocabulary {
  /// `size` is the number of the model's logits.
  WhisperVocabulary(const std::string& folder, int64_t size);

  /// The tokens between the start and the text. `language` is one of `languages`.
  std::vector<Token> task_tokens(const std::string& language, bool translates,
                                 bool timestamps) const;

  Tokenizer tokenizer;
  Token end;
  Token start;
  Token translate;
  Token transcribe;
  Token no_speech;
  Token no_timestamps;
  /// For 0 s. Each later one is a position of the encoder further.
  Token first_timestamp;

  bool multilingual;
  /// Codes, in the order of their tokens.
  std::vector<std::string> languages;
  /// What a fine-tuned model was saved with, or empty.
  std::string default_language;

  std::vector<int64_t> suppressed;
  std::vector<int64_t> suppressed_at_first;
  /// The latest that a window's first timestamp may be.
  int64_t latest_first_timestamp;
};

}  // namespace ferrule::speech
