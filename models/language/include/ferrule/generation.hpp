#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/language_model.hpp"
#include "ferrule/tokenizer.hpp"

#pragma GCC visibility push(default)
namespace ferrule::language {

/// The penalty applies first, and then the rest in order, as in transformers. generation_config()
/// gives the options that a model asks for.
struct SamplingOptions {
  /// Divides the logits. 0 always takes the likeliest token, and the lowest id among equals.
  double temperature = 0;
  /// Keeps this many of the likeliest tokens. 0 keeps all.
  int64_t top_k = 0;
  /// Of those, keeps the fewest likeliest ones whose probabilities add up to this.
  double top_p = 1;
  uint64_t seed = 0;
  /// Keeps the tokens that are at least this many times as likely as the likeliest.
  double min_p = 0;
  /// Divides the logit of each token that has occurred, or multiplies it if it is negative.
  double repeat_penalty = 1;
  /// How many of the latest tokens count as having occurred. 0: all, the prompt's too.
  int64_t repeat_last_n = 0;
};

/// Chooses tokens from logits. Its random numbers depend on the seed alone, on every platform.
class Sampler {
 public:
  struct Candidate {
    Token token;
    double probability;
  };

  explicit Sampler(const SamplingOptions& options = {});

  /// What sample() draws from, by rising id. A logit of -infinity rules its token out; NaN and
  /// +infinity are an Error.
  std::vector<Candidate> distribution(std::span<const float> logits) const;
  Token sample(std::span<const float> logits);
  /// The same after these tokens, which the repetition penalty applies to.
  std::vector<Candidate> distribution(std::span<const float> logits,
                                      std::span<const Token> history) const;
  Token sample(std::span<const float> logits, std::span<const Token> history);

 private:
  SamplingOptions options_;
  uint64_t state_;
};

/// The spelling of the token that stands for a row of audio embeddings.
inline constexpr std::string_view kAudioToken = "[AUDIO]";

struct GenerateOptions {
  int64_t max_tokens = std::numeric_limits<int64_t>::max();
  /// These end the text, as the tokenizer's end tokens do.
  std::vector<Token> stop_tokens;
  /// Goes on past all of them.
  bool ignore_eos = false;
  /// The text goes on from the prompt's, so a leading space is kept.
  bool continues = true;
  /// First runs one token through the model, outside the rates, so that the weights are in memory.
  bool warm_up = false;
  /// Gets the f32 logits [vocabulary] after the prompt's last token, outside the rates.
  std::function<void(const Tensor&)> on_prompt_logits;
  /// Gets the text as it comes, in whole characters.
  std::function<void(std::string_view)> on_text;
  /// The text ends before the first of these, and on_text never gets a part of it.
  std::vector<std::string> stop_strings;
  /// Is asked between batches of the prompt, and between tokens. True ends the text.
  std::function<bool()> interrupted;
  /// The most guessed tokens that one pass checks, from 0 to 11. They change the speed alone. By
  /// default 11, but 0 on a backend with its own memory unless there is a draft.
  std::optional<int64_t> guesses;
  /// A sequence of a small model with the same tokenizer. It guesses where the text so far cannot,
  /// and is rewound and fed as that needs.
  Sequence* draft = nullptr;
  /// f32 [count, hidden size], from speech::AudioEncoder. These rows take the places of the
  /// prompt's kAudioToken, in order. A Conversation takes them from its messages.
  Tensor audio;
};

enum class StopReason { end_token, max_tokens, context_full, stop_string, interrupted };

struct Generation {
  std::vector<Token> prompt_tokens;
  /// How many of those a Conversation found in the cache. The prompt's rate leaves them out.
  int64_t reused_tokens = 0;
  /// With the end token or those of the stop string, if one ended the text.
  std::vector<Token> tokens;
  /// Special tokens add nothing to it, and nor do the spare ids of a padded vocabulary.
  std::string text;
  StopReason stop_reason = StopReason::max_tokens;
  /// The prompt's tokens over the wall time to their logits.
  double prompt_tokens_per_second = 0;
  /// The tokens after the first over their wall time, or 0 if there are none.
  double tokens_per_second = 0;
  /// How many of its oldest turns a Conversation dropped, to make room for this one.
  int64_t dropped_turns = 0;
  /// How many guessed tokens were checked, and how many of them saved a pass.
  int64_t guesses = 0;
  int64_t right_guesses = 0;
};

/// Appends the prompt to the sequence, and then every new token but the last. A prompt that is
/// empty or does not fit is an InputError, before any work. An interruption may leave it half fed.
Generation generate(Sequence& sequence, const Tokenizer& tokenizer, std::span<const Token> prompt,
                    Sampler& sampler, const GenerateOptions& options = {});
/// With the model's own sequence.
Generation generate(Model& model, const Tokenizer& tokenizer, std::span<const Token> prompt,
                    Sampler& sampler, const GenerateOptions& options = {});

/// What a caller sets, in place of what the model asks for.
struct GenerationSettings {
  /// Samples, unless the model's files say whether to.
  bool chat = false;
  std::optional<double> temperature;
  std::optional<int64_t> top_k;
  std::optional<double> top_p;
  std::optional<double> min_p;
  std::optional<double> repeat_penalty;
  std::optional<int64_t> repeat_last_n;
  uint64_t seed = 0;
  std::optional<int64_t> max_tokens;
  std::vector<std::string> stop_strings;
  /// Leaves the model's files unread.
  bool ignore_model_settings = false;
};

struct GenerationConfig {
  SamplingOptions sampling;
  GenerateOptions options;
};

/// The caller's settings over those in generation_config.json or GGUF's general.sampling.*. One
/// there that would change the text and is not implemented is an InputError.
GenerationConfig generation_config(const Model& model, const GenerationSettings& settings = {});

}  // namespace ferrule::language
#pragma GCC visibility pop

// It comes last, since it builds on the above.
#include "ferrule/chat.hpp"
