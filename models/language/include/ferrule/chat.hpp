#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/generation.hpp"

namespace ferrule::language {
class ChatLabeller;
class ChatTemplate;
}  // namespace ferrule::language

#pragma GCC visibility push(default)
namespace ferrule::language {

struct Date {
  int year = 0;
  int month = 0;
  int day = 0;

  /// In the local time zone.
  static Date today();
};

/// Whatever JSON can hold, for a template to read.
class TemplateValue {
 public:
  /// Python's None.
  TemplateValue() = default;
  template <std::same_as<bool> Bool>
  TemplateValue(Bool truth) : json_(truth ? "true" : "false") {}
  TemplateValue(int integer) : json_(std::to_string(integer)) {}
  TemplateValue(int64_t integer) : json_(std::to_string(integer)) {}
  TemplateValue(double real);
  TemplateValue(const std::string& text);
  TemplateValue(const char* text) : TemplateValue(std::string(text)) {}
  /// For lists and objects, such as `tools`.
  static TemplateValue from_json(std::string_view json);

  const std::string& json() const { return json_; }

 private:
  std::string json_ = "null";
};

using TemplateVariables = std::map<std::string, TemplateValue>;

struct Message {
  /// Such as "system", "user", "assistant" or "tool".
  std::string role;
  std::optional<std::string> content;
  /// Others, such as "tool_calls", or a "content" that is a list of parts.
  TemplateVariables fields;
  /// Recordings that come before the content, each as speech::AudioEncoder gives it. The template
  /// gets their numbers of rows as the field "audio".
  std::vector<Tensor> audio;
};

/// The template gets `system`, then `history`, and then `messages`.
struct Chat {
  /// Without one, the template's own is used, if it has any.
  std::optional<std::string> system;
  /// The user's and the model's by turns, with the user's first.
  std::vector<std::string> messages;
  /// Messages of any role.
  std::vector<Message> history;
  /// Such as {{"enable_thinking", false}}.
  TemplateVariables variables;
  /// Ends with what opens the model's next message.
  bool add_generation_prompt = true;

  /// From a list of messages, or from an object with "messages" whose other members are variables.
  static Chat from_json(std::string_view json);
};

/// A model's Jinja chat template. It is a cheap handle, and threads may share one. Whatever keeps
/// the template from giving transformers' text is an InputError.
class ChatFormat {
 public:
  /// Some templates tell the model the date.
  explicit ChatFormat(const Tokenizer& tokenizer, Date today = Date::today());
  /// render() then knows `bos_token` and the like only as the chat's variables.
  explicit ChatFormat(std::string_view jinja, Date today = Date::today());

  /// What errors call the template.
  const std::string& name() const;
  /// The spelling of the marker that follows the model's message, or an empty string.
  const std::string& end_of_turn() const;
  /// Whether the template mentions a variable of this name.
  bool uses(std::string_view variable) const;

  /// As transformers' apply_chat_template gives it.
  std::string render(const Chat& chat) const;
  /// Its tokens. A special token's spelling in a message or a variable stays plain text.
  std::vector<Token> encode(const Tokenizer& tokenizer, const Chat& chat) const;

 private:
  friend class ChatLabeller;
  friend class Conversation;
  std::shared_ptr<const ChatTemplate> template_;
};

/// A chat with a Sequence of its own, so that a turn costs time only for the text that is new.
class Conversation {
 public:
  Conversation(Model& model, Tokenizer tokenizer, const SamplingOptions& sampling = {},
               std::optional<std::string> system = {});
  /// Goes on from `start`, and keeps its variables.
  Conversation(const Model& model, const Tokenizer& tokenizer, const ChatFormat& format, Chat start,
               const SamplingOptions& sampling = {});
  Conversation(Conversation&&) noexcept;
  Conversation& operator=(Conversation&&) noexcept;
  ~Conversation();

  /// Adds the user's message and the model's answer to the chat, after dropping the oldest turns
  /// if the context is full, but none up to the last with audio. After an error, or an
  /// interruption before any text, the chat is as it was.
  Generation reply(const std::string& message, GenerateOptions options = {});
  /// The same after any number of messages of any role, such as tools' results, or after none.
  Generation reply_to(const std::vector<Message>& messages, GenerateOptions options = {});
  /// Without the turns that were dropped.
  const Chat& chat() const { return chat_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  Chat chat_;
};

}  // namespace ferrule::language
#pragma GCC visibility pop
