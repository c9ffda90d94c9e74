#include <algorithm>

#include "base/refuse.hpp"
#include "chat/encoder.hpp"
#include "ferrule/detail/markup.hpp"

namespace ferrule::language {
namespace {

bool has_audio(const Message& message) { return !message.audio.empty(); }

/// The system's and the developer's messages that open the chat stay. So do the turns up to the
/// last with audio, which is what the chat is about.
std::vector<Message>::const_iterator first_droppable(const std::vector<Message>& history) {
  const auto after_audio = std::find_if(history.rbegin(), history.rend(), has_audio).base();
  if (after_audio != history.begin()) {
    return std::ranges::find(after_audio, history.end(), "user", &Message::role);
  }
  return std::ranges::find_if(history, [](const Message& message) {
    return message.role != "system" && message.role != "developer";
  });
}

/// A turn is a message of the user's, and all up to the next one. Those that stay do not count.
int64_t count_turns(const Chat& chat) {
  return std::ranges::count(first_droppable(chat.history), chat.history.end(), "user",
                            &Message::role) +
         (std::ssize(chat.messages) + 1) / 2;
}

Chat without_oldest_turns(Chat chat, int64_t count) {
  const auto first = first_droppable(chat.history);
  auto end = first;
  for (; end != chat.history.end() && (end->role != "user" || count > 0); ++end) {
    if (end->role == "user") --count;
  }
  chat.history.erase(first, end);
  chat.messages.erase(chat.messages.begin(), chat.messages.begin() + 2 * count);
  return chat;
}

/// `messages` holds as much as its strict turns can, and what comes before that is `history`.
void append(Chat& chat, const Message& message) {
  const char* expected = chat.messages.size() % 2 == 0 ? "user" : "assistant";
  if (message.role == expected && message.content && message.fields.empty() &&
      !has_audio(message)) {
    chat.messages.push_back(*message.content);
    return;
  }
  chat.history = all_messages(
      {.messages = std::exchange(chat.messages, {}), .history = std::move(chat.history)});
  chat.history.push_back(message);
}

/// Dropping makes the model read all that is kept again, so it frees half of the turns' room.
int64_t turns_to_drop(ChatEncoder& encoder, const Chat& asked, int64_t most_tokens) {
  const int64_t earlier = count_turns(asked) - 1;
  if (earlier <= 0) return 0;
  const auto tokens_without = [&](int64_t turns) {
    return std::ssize(encoder.encode(without_oldest_turns(asked, turns)));
  };
  const int64_t least = tokens_without(earlier);
  const int64_t target = least + (most_tokens - least) / 2;
  int64_t too_few = 0;
  int64_t enough = earlier;
  while (enough - too_few > 1) {
    const int64_t middle = (too_few + enough) / 2;
    (tokens_without(middle) <= target ? enough : too_few) = middle;
  }
  // The last exchange is what the new message most likely refers to.
  const bool keeps_last =
      enough == earlier && too_few > 0 && tokens_without(too_few) <= most_tokens;
  return keeps_last ? too_few : enough;
}

bool can_go_on(ChatEncoder& encoder, Chat answered) {
  append(answered, {"user", "?"});
  try {
    encoder.encode(answered);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// The rows of all recordings from `first` on, or an undefined tensor if there are none.
Tensor audio_rows(const Chat& chat, int64_t first) {
  std::vector<Tensor> parts;
  for (const Message& message : chat.history) {
    for (const Tensor& rows : message.audio) {
      if (first < rows.shape(0)) parts.push_back(rows.slice(0, first, rows.shape(0)));
      first = std::max<int64_t>(first - rows.shape(0), 0);
    }
  }
  return parts.size() > 1 ? concat(parts) : parts.empty() ? Tensor() : parts.front();
}

}  // namespace

struct Conversation::State {
  Sequence sequence;
  Tokenizer tokenizer;
  ChatEncoder encoder;
  std::vector<detail::Marker> end_of_turn;
  Sampler sampler;
  /// False while the sequence may hold a recording of a turn that came to nothing.
  bool keeps_audio = true;

  Generation answer(const Chat& chat, const std::vector<Token>& prompt, GenerateOptions options) {
    if (prompt.empty()) refuse("the chat template wrote no text");
    if (const int64_t context = sequence.model().context_length(); std::ssize(prompt) > context) {
      refuse(
          "the prompt has {} tokens but the context holds {}; shorten it, or use a longer context",
          prompt.size(), context);
    }
    // The prompt's last token is always fed, since its logits are needed.
    const std::optional<Token> audio = tokenizer.find(kAudioToken);
    const auto is_same = [&](Token fed, Token token) {
      return fed == token || (fed == Sequence::kEmbedding && token == audio && keeps_audio);
    };
    const int64_t reused =
        std::ranges::mismatch(sequence.tokens(), std::span(prompt).first(prompt.size() - 1),
                              is_same)
            .in1 -
        sequence.tokens().begin();
    options.audio = audio_rows(chat, std::ranges::count(std::span(prompt).first(reused), audio));
    sequence.rewind_to(reused);
    // The next prompt may spell this answer in other tokens, or rewrite it and what opens it.
    constexpr int64_t kOpeningTokens = 32;
    sequence.expect_rewind_to(std::max<int64_t>(std::ssize(prompt) - kOpeningTokens, 0));
    options.continues = false;
    if (!end_of_turn.empty()) options.stop_tokens.push_back(end_of_turn[0].token);
    Generation result =
        generate(sequence, tokenizer, std::span(prompt).subspan(reused), sampler, options);
    result.prompt_tokens = prompt;
    result.reused_tokens = reused;
    return result;
  }
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is a cheap handle.
Conversation::Conversation(Model& model, Tokenizer tokenizer, const SamplingOptions& sampling,
                           std::optional<std::string> system)
    : Conversation(model, tokenizer, ChatFormat(tokenizer), {.system = std::move(system)},
                   sampling) {}

Conversation::Conversation(const Model& model, const Tokenizer& tokenizer, const ChatFormat& format,
                           Chat start, const SamplingOptions& sampling)
    : state_(std::make_unique<State>(
          State{Sequence(model), tokenizer, ChatEncoder(format.template_, tokenizer),
                detail::Markup{tokenizer}.find_markers(format.end_of_turn()), Sampler(sampling)})),
      chat_(std::move(start)) {}

Conversation::Conversation(Conversation&&) noexcept = default;
Conversation& Conversation::operator=(Conversation&&) noexcept = default;
Conversation::~Conversation() = default;

Generation Conversation::reply(const std::string& message, GenerateOptions options) {
  return reply_to({{"user", message}}, std::move(options));
}

Generation Conversation::reply_to(const std::vector<Message>& messages, GenerateOptions options) {
  State& state = *state_;
  Chat chat = chat_;
  for (const Message& message : messages) append(chat, message);
  state.encoder.forget_unused();
  std::vector<Token> prompt = state.encoder.encode(chat);

  const int64_t context = state.sequence.model().context_length();
  const int64_t most_tokens = context - std::clamp<int64_t>(options.max_tokens, 0, context / 4);
  const int64_t dropped =
      std::ssize(prompt) > most_tokens ? turns_to_drop(state.encoder, chat, most_tokens) : 0;
  if (dropped > 0) {
    chat = without_oldest_turns(std::move(chat), dropped);
    prompt = state.encoder.encode(chat);
  }

  if (std::ranges::any_of(messages, has_audio)) state.keeps_audio = false;
  Generation result = state.answer(chat, prompt, std::move(options));
  append(chat, {"assistant", result.text});
  // Some templates refuse an empty answer, which would then fail every later turn.
  if (result.text.empty() &&
      (result.stop_reason == StopReason::interrupted || !can_go_on(state.encoder, chat))) {
    return result;
  }
  chat_ = std::move(chat);
  state.keeps_audio = true;
  result.dropped_turns = dropped;
  return result;
}

}  // namespace ferrule::language
