// Finds the assistant's tokens by rendering a chat up to each turn, which works for any template.
#include <algorithm>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "chat/encoder.hpp"
#include "ferrule/detail/markup.hpp"
#include "training/examples.hpp"

namespace ferrule::language {
namespace {

size_t shared_length(const std::vector<Token>& a, const std::vector<Token>& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

/// Templates that expect a string print a list of parts as nothing, or as Python would.
std::string joined_parts(const Json& parts) {
  if (!parts.is_array()) refuse(R"(its "content" must be a string, or a list of texts)");
  std::string text;
  for (const Json& part : parts) {
    if (!member(part, "text").is_string()) refuse(R"(a part of its "content" has no "text")");
    text += part["text"].get<std::string>();
  }
  return text;
}

/// OpenAI's files hold a call's arguments as a string, which a template would quote again.
TemplateValue with_parsed_arguments(Json calls) {
  for (Json& call : calls) {
    if (!member(member(call, "function"), "arguments").is_string()) continue;
    Json& arguments = call["function"]["arguments"];
    arguments = parse_json("a tool call's arguments", arguments.get<std::string>());
  }
  return TemplateValue::from_json(calls.dump());
}

Message normalized(Message message) {
  // A template prints any role, so a misspelled "assistant" would silently go unlearned.
  static const std::vector<std::string> kRoles{"system", "developer", "user",   "assistant",
                                               "tool",   "function",  "ipython"};
  if (std::ranges::count(kRoles, message.role) == 0) {
    refuse("{}", unknown_name("role", message.role, kRoles));
  }
  const auto take = [&](const char* name) {
    const auto field = message.fields.extract(name);
    return field ? parse_json(name, field.mapped().json()) : Json();
  };
  if (const Json parts = take("content"); !parts.is_null()) message.content = joined_parts(parts);
  if (const Json calls = take("tool_calls"); !calls.empty()) {
    message.fields["tool_calls"] = with_parsed_arguments(calls);
    if (!message.content) message.content = "";
  }
  if (!message.content) refuse(R"(it has no "content")");
  return message;
}

/// The place of the first letter or digit that is not in a tag, such as <think>.
size_t first_word(std::string_view text) {
  bool in_tag = false;
  return std::ranges::find_if(text,
                              [&](char letter) {
                                in_tag = letter == '<' || (in_tag && letter != '>');
                                return !in_tag && is_ascii_alphanumeric(letter);
                              }) -
         text.begin();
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
  const std::vector<detail::Marker> markers =
      detail::Markup{tokenizer}.find_markers(format.end_of_turn());
  if (!markers.empty()) stops_.insert(stops_.begin(), markers.front().token);
}

void ChatLabeller::check_written(Chat chat, const std::vector<Token>& answered) {
  const Message message = chat.history.back();
  if (const size_t place = first_word(*message.content); place < message.content->size()) {
    chat.history.back().content->insert(place, "0");
    if (encoder_.encode(chat) == answered)
      refuse("the chat template leaves out some of its content");
  }
  chat.history.back() = message;
  if (chat.history.back().fields.erase("tool_calls") != 0 && encoder_.encode(chat) == answered) {
    refuse("the chat template leaves out its tool calls");
  }
}

size_t ChatLabeller::start_of_answer(Chat chat, std::vector<Token>& answered) {
  chat.history.pop_back();
  chat.add_generation_prompt = true;
  const std::vector<Token> prompt =
      chat.history.empty() ? std::vector<Token>() : encoder_.encode(chat);
  if (!prompt.empty() && shared_length(prompt, answered) == prompt.size()) return prompt.size();

  // The template writes a finished chat in another way, so see where another answer would differ.
  chat.add_generation_prompt = false;
  auto start = answered.end();
  for (const char* other : {"0", "A"}) {
    chat.history.push_back({"assistant", other});
    start = std::min(start, std::ranges::mismatch(answered, encoder_.encode(chat)).in1);
    chat.history.pop_back();
  }
  // If the two differ only before their ends, as in where the system's text stands, the prompt is
  // what the model will see.
  constexpr int64_t kSameEnd = 2;
  if (std::min(std::ssize(prompt), start - answered.begin()) < kSameEnd ||
      !std::equal(prompt.end() - kSameEnd, prompt.end(), start - kSameEnd)) {
    return start - answered.begin();
  }
  answered.erase(answered.begin(), start);
  answered.insert(answered.begin(), prompt.begin(), prompt.end());
  return prompt.size();
}

Example ChatLabeller::last_turn(const Chat& chat) {
  Example turn{encoder_.encode(chat)};
  std::vector<Token>& tokens = turn.tokens;
  check_written(chat, tokens);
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
    blame(fmt::format("message {}", so_far.history.size() + 1), [&] {
      so_far.history.push_back(normalized(message));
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
