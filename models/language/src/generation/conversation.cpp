#include <algorithm>

#include "ferrule/generation.hpp"

namespace ferrule::language {

Conversation::Conversation(Model& model, Tokenizer tokenizer, const SamplingOptions& sampling,
                           std::optional<std::string> system)
    : model_(&model),
      tokenizer_(std::move(tokenizer)),
      format_(tokenizer_),
      sampler_(sampling),
      chat_{.system = std::move(system)} {}

Generation Conversation::reply(const std::string& message, GenerateOptions options) {
  Chat chat = chat_;
  chat.messages.push_back(message);
  const std::vector<Token> prompt = format_.encode(tokenizer_, chat);

  // The prompt's last token is always fed, since its logits are needed.
  const auto first_new = std::ranges::mismatch(cached_, std::span(prompt).first(prompt.size() - 1));
  cached_.erase(first_new.in1, cached_.end());
  const int64_t reused = std::ssize(cached_);
  model_->rewind_to(reused);

  options.continues = false;
  if (const auto end = tokenizer_.find(format_.end_of_turn())) options.stop_tokens.push_back(*end);
  Generation result =
      generate(*model_, tokenizer_, std::span(prompt).subspan(reused), sampler_, options);
  result.prompt_tokens = prompt;
  result.reused_tokens = reused;

  cached_ = prompt;
  cached_.insert(cached_.end(), result.tokens.begin(), result.tokens.end());
  cached_.resize(model_->position());
  chat.messages.push_back(result.text);
  chat_ = std::move(chat);
  return result;
}

}  // namespace ferrule::language
