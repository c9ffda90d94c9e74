
#include <algorithm>
#include <chrono>

#include "base/refuse.hpp"
#include "ferrule/generation.hpp"

namespace ferrule::language {
namespace {

using Clock = std::chrono::steady_clock;

double rate(size_t tokens, Clock::time_point start) {
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  return static_cast<double>(tokens) / elapsed.count();
}

void check(const Model& model, std::span<const Token> prompt, const GenerateOptions& options) {
  if (!model.context().holds_values()) {
    refuse("generate: this backend holds no values; a dry run is what plan is for");
  }
  if (options.max_tokens < 0) {
    refuse("max_tokens must be at least 0, not {}", options.max_tokens);
  }
  if (prompt.empty()) refuse("the prompt is empty");
  const int64_t length = model.position() + std::ssize(prompt);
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

/// Reading the logits also waits for a backend that runs asynchronously.
std::vector<float> logits_after(Model& model, std::span<const Token> tokens) {
  const Tensor ids =
      model.context().from_data({std::ssize(tokens)}, DType::i32, std::as_bytes(tokens));
  return model.feed(ids).to_vector();
}

void warm_up(Model& model, std::span<const Token> prompt) {
  const int64_t position = model.position();
  logits_after(model, prompt.first(1));
  model.rewind_to(position);
}

/// The sampler refuses logits that are not finite, but cannot name the file that they came from.
Token draw(Sampler& sampler, std::span<const float> logits, const Model& model) {
  try {
    return sampler.sample(logits);
  } catch (const Error& error) {
    refuse("{}: {}", model.path(), error.what());
  }
}

bool ends_text(Token token, const Tokenizer& tokenizer, const GenerateOptions& options) {
  return !options.ignore_eos && (std::ranges::count(tokenizer.end_tokens(), token) != 0 ||
                                 std::ranges::count(options.stop_tokens, token) != 0);
}

}  // namespace

Generation generate(Model& model, const Tokenizer& tokenizer, std::span<const Token> prompt,
                    Sampler& sampler, const GenerateOptions& options) {
  check(model, prompt, options);
  if (options.warm_up) warm_up(model, prompt);

  Generation result{.prompt_tokens = {prompt.begin(), prompt.end()}};
  Clock::time_point start = Clock::now();
  std::vector<float> logits = logits_after(model, prompt);
  result.prompt_tokens_per_second = rate(prompt.size(), start);
  if (options.on_prompt_logits) {
    options.on_prompt_logits(model.context().from_data({std::ssize(logits)}, logits));
  }

  Tokenizer::Stream stream(tokenizer, {.continues = options.continues});
  const auto emit = [&](const std::string& text) {
    result.text += text;
    if (options.on_text && !text.empty()) options.on_text(text);
  };
  while (std::ssize(result.tokens) < options.max_tokens) {
    if (!result.tokens.empty()) {
      if (model.position() == model.context_length()) {
        result.stop_reason = StopReason::context_full;
        break;
      }
      logits = logits_after(model, std::span(result.tokens).last(1));
    }
    const Token token = result.tokens.emplace_back(draw(sampler, logits, model));
    if (result.tokens.size() == 1) {
      start = Clock::now();
    } else {
      result.tokens_per_second = rate(result.tokens.size() - 1, start);
    }
    if (ends_text(token, tokenizer, options)) {
      result.stop_reason = StopReason::end_token;
      break;
    }
    emit(stream.push(token));
  }
  emit(stream.finish());
  return result;
}

}  // namespace ferrule::language
