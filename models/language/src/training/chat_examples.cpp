// Finds the assistant's tokens by rendering a chat up to each turn, which works for any template.
#include <algorithm>

#include "base/refuse.hpp"
#include "chat/encoder.hpp"
#include "training/examples.hpp"

namespace ferrule::language {
namespace {

size_t shared_length(const std::vector<Token>& a, const std::vector<Token>& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

/// A template prints any role, so a misspelled "assistant" would silently go unlearned.
void check_message(const Message& message) {
  static const std::vector<std::string> kRoles{"system", "developer", "user",   "assistant",
                                               "tool",   "function",  "ipython"};
  if (std::ranges::count(kRoles, message.role) == 0) {
    refuse("{}", unknown_name("role", message.role, kRoles));
  }
  const auto has = [&](const char* field) {
    return message.fields.contains(field) && message.fields.at(field).json() != "null";
  };
  if (message.role == "assistant" && !message.content && !has("content") && !has("tool_calls")) {
    refuse("it has no \"content\"");
  }
}

bool is_learned(const Message& message) {
  const auto weight = message.fields.find("weight");
  if (weight == message.fields.end() || message.role != "assistant")
    return message.role == "assistant";
  const std::string& given = weight->second.json();
  if (given == "0" || given == "0.0") return false;
  if (given != "1" && given != "1.0") refuse("its \"weight\" is {}, not 0 or 1", shortened(given));
  return true;
}

}  // namespace

ChatLabeller::ChatLabeller(const Tokenizer& tokenizer, const ChatFormat& format)
    : encoder_(format.template_, tokenizer), stops_(tokenizer.end_tokens()) {
  const std::vector<Tokenizer::Marker> markers = tokenizer.find_markers(format.end_of_turn());
  if (!markers.empty()) stops_.insert(stops_.begin(), markers.front().token);
}

size_t ChatLabeller::start_of_answer(Chat chat, const std::vector<Token>& answered) {
  chat.history.pop_back();
  if (!chat.history.empty()) {
    chat.add_generation_prompt = true;
    const std::vector<Token> prompt = encoder_.encode(chat);
    if (shared_length(prompt, answered) == prompt.size()) return prompt.size();
  }
  // The template writes a finished chat in another way, so see where another answer would differ.
  chat.add_generation_prompt = false;
  size_t start = answered.size();
  for (const char* other : {"0", "A"}) {
    chat.history.push_back({"assistant", other});
    start = std::min(start, shared_length(encoder_.encode(chat), answered));
    chat.history.pop_back();
  }
  return start;
}

Example ChatLabeller::last_turn(const Chat& chat) {
  Example turn{encoder_.encode(chat)};
  std::vector<Token>& tokens = turn.tokens;
  const auto start = std::max<int64_t>(static_cast<int64_t>(start_of_answer(chat, tokens)), 1);
  if (start > std::ssize(tokens)) refuse("the chat template wrote no text");
  const auto stop =
      std::find_first_of(tokens.begin() + start, tokens.end(), stops_.begin(), stops_.end());
  if (stop != tokens.end()) {
    tokens.erase(stop + 1, tokens.end());
  } else if (!stops_.empty()) {
    // Some formats have no end of a turn but the start of the next.
    tokens.push_back(stops_.front());
  }
  if (start == std::ssize(tokens)) refuse("the chat template writes nothing for it");
  turn.counted.resize(start, false);
  turn.counted.resize(tokens.size(), true);
  return turn;
}

std::vector<Example> ChatLabeller::label(const Chat& chat) {
  std::vector<Example> examples;
  Chat so_far{.variables = chat.variables, .add_generation_prompt = false};
  for (const Message& message : all_messages(chat)) {
    so_far.history.push_back(message);
    blame(fmt::format("message {}", so_far.history.size()), [&] {
      check_message(message);
      if (!is_learned(message)) return;
      Example turn = last_turn(so_far);
      if (!examples.empty()) {
        const Example& earlier = examples.back();
        if (shared_length(earlier.tokens, turn.tokens) == earlier.tokens.size()) {
          std::copy(earlier.counted.begin(), earlier.counted.end(), turn.counted.begin());
          examples.pop_back();
        }
      }
      examples.push_back(std::move(turn));
    });
  }
  encoder_.forget_unused();
  if (examples.empty()) refuse("the chat has no assistant turn to learn");
  return examples;
}

std::vector<Example> chat_examples(const Tokenizer& tokenizer, const ChatFormat& format,
                                   const Chat& chat) {
  return ChatLabeller(tokenizer, format).label(chat);
}

}  // namespace ferrule::language
