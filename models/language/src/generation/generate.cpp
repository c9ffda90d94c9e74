#include <algorithm>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "decoder/kv_cache.hpp"
#include "ferrule/generation.hpp"
#include "generation/logits.hpp"
#include "generation/lookahead.hpp"
#include "generation/stop_strings.hpp"

namespace ferrule::language {
namespace {

double rate(size_t tokens, const Stopwatch& watch) {
  return static_cast<double>(tokens) / watch.seconds();
}

void check(const Sequence& sequence, std::span<const Token> prompt,
           const GenerateOptions& options) {
  const Model& model = sequence.model();
  if (!model.context().holds_values()) {
    refuse("generate: this backend holds no values; a dry run is what plan is for");
  }
  if (options.max_tokens < 0) {
    refuse("max_tokens must be at least 0, not {}", options.max_tokens);
  }
  if (const int64_t guesses = options.guesses.value_or(0); guesses < 0 || guesses > kMostGuesses) {
    refuse("guesses must be from 0 to {}, not {}", kMostGuesses, guesses);
  }
  if (options.draft == &sequence) refuse("the draft needs a sequence of its own");
  if (prompt.empty()) refuse("the prompt is empty");
  const int64_t length = sequence.position() + std::ssize(prompt);
  if (length > model.context_length()) {
    refuse("the prompt has {} tokens but the context holds {}; shorten it, or use a longer context",
           length, model.context_length());
  }
  for (const Token token : prompt) {
    if (token < 0 || token >= model.vocabulary_size()) {
      refuse("the prompt holds token {} but the model's vocabulary has {}", token,
             model.vocabulary_size());
    }
  }
}

void warm_up(Sequence& sequence, Token token) {
  const int64_t position = sequence.position();
  read_logits(sequence, {&token, 1}, Sequence::Logits::last);
  sequence.rewind_to(position);
}

bool is_interrupted(const GenerateOptions& options) {
  return options.interrupted && options.interrupted();
}

/// The token that stands for the rows of audio, if there are any.
std::optional<Token> audio_token(const Tokenizer& tokenizer, std::span<const Token> prompt,
                                 const Tensor& audio) {
  if (!audio.defined()) return std::nullopt;
  const std::optional<Token> token = tokenizer.find(kAudioToken);
  const int64_t places = std::ranges::count(prompt, token);
  if (audio.rank() == 2 && audio.shape(0) == places) return token;
  refuse("the audio is {}, but the prompt has {} places ({}) for its rows", audio, places,
         kAudioToken);
}

/// Gives the logits after the prompt, or none if it is interrupted.
std::vector<float> feed_prompt(Sequence& sequence, std::span<const Token> prompt,
                               std::optional<Token> audio, const GenerateOptions& options) {
  for (int64_t row = 0;;) {
    const bool is_audio = prompt.front() == audio;
    const auto batch = prompt.first(std::min(std::ssize(prompt), kBatchTokens));
    const int64_t count =
        std::ranges::find_if(batch, [&](Token token) { return (token == audio) != is_audio; }) -
        batch.begin();
    prompt = prompt.subspan(count);
    const auto wanted = prompt.empty() ? Sequence::Logits::last : Sequence::Logits::none;
    std::vector<float> logits =
        is_audio ? read_logits(sequence, options.audio.slice(0, row, row + count), wanted)
                 : read_logits(sequence, batch.first(count), wanted);
    if (prompt.empty()) return logits;
    if (is_interrupted(options)) return {};
    row += is_audio ? count : 0;
  }
}

/// The sampler refuses logits that are not finite, but cannot name the file that they came from.
Token draw(Sampler& sampler, std::span<const float> logits, std::span<const Token> history,
           const Model& model) {
  try {
    return sampler.sample(logits, history);
  } catch (const Error& error) {
    refuse("{}: {}", model.path(), error.what());
  }
}

std::optional<StopReason> stop_at(Token token, const Tokenizer& tokenizer,
                                  const GenerateOptions& options) {
  if (!options.ignore_eos && (std::ranges::count(tokenizer.end_tokens(), token) != 0 ||
                              std::ranges::count(options.stop_tokens, token) != 0)) {
    return StopReason::end_token;
  }
  // A special token adds no text, so a stop string that spells one would never be found.
  for (const std::string& stop : options.stop_strings) {
    if (tokenizer.find(stop) == token &&
        tokenizer.decode({&token, 1}, {.continues = true}).empty()) {
      return StopReason::stop_string;
    }
  }
  return std::nullopt;
}

}  // namespace

Generation generate(Sequence& sequence, const Tokenizer& tokenizer, std::span<const Token> prompt,
                    Sampler& sampler, const GenerateOptions& options) {
  check(sequence, prompt, options);
  const std::optional<Token> audio = audio_token(tokenizer, prompt, options.audio);
  StopStrings stop_strings(options.stop_strings);
  sequence.reserve(sequence.position() + std::ssize(prompt));
  if (options.warm_up) warm_up(sequence, prompt.front());
  if (options.warm_up && options.draft != nullptr) {
    options.draft->rewind_to(0);
    warm_up(*options.draft, 0);
  }

  Generation result{.prompt_tokens = {prompt.begin(), prompt.end()}};
  Stopwatch watch;
  const std::vector<float> logits = feed_prompt(sequence, prompt, audio, options);
  if (logits.empty()) {
    result.stop_reason = StopReason::interrupted;
    return result;
  }
  result.prompt_tokens_per_second = rate(prompt.size(), watch);
  if (options.on_prompt_logits) {
    options.on_prompt_logits(sequence.model().context().from_data({std::ssize(logits)}, logits));
  }

  Tokenizer::Stream stream(tokenizer, {.continues = options.continues});
  const auto emit = [&](const std::string& text) {
    result.text += text;
    if (options.on_text && !text.empty()) options.on_text(text);
  };
  const auto decode = [&] {
    Lookahead lookahead(sequence, options, result);
    std::span<const float> next = logits;
    while (std::ssize(result.tokens) < options.max_tokens) {
      if (!result.tokens.empty()) {
        if (std::ssize(lookahead.tokens()) == sequence.model().context_length()) {
          return StopReason::context_full;
        }
        if (is_interrupted(options)) return StopReason::interrupted;
        next = lookahead.logits_after(result.tokens.back(),
                                      options.max_tokens - std::ssize(result.tokens) - 1);
      }
      const Token token =
          result.tokens.emplace_back(draw(sampler, next, lookahead.tokens(), sequence.model()));
      if (result.tokens.size() == 1) {
        watch = {};
      } else {
        result.tokens_per_second = rate(result.tokens.size() - 1, watch);
      }
      if (const auto reason = stop_at(token, tokenizer, options)) return *reason;
      emit(stop_strings.push(stream.push(token)));
      if (stop_strings.found()) return StopReason::stop_string;
    }
    return StopReason::max_tokens;
  };
  result.stop_reason = decode();
  emit(stop_strings.push(stream.finish()));
  emit(stop_strings.finish());
  return result;
}

Generation generate(Model& model, const Tokenizer& tokenizer, std::span<const Token> prompt,
                    Sampler& sampler, const GenerateOptions& options) {
  return generate(model.sequence(), tokenizer, prompt, sampler, options);
}

}  // namespace ferrule::language
