#pragma once

#include <ctime>

#include "ferrule/chat.hpp"
#include "jinja/syntax/tree.hpp"

namespace ferrule::language {

/// `system`, `history` and `messages` in one list.
std::vector<Message> all_messages(const Chat& chat);

/// Calls a template as transformers does.
class ChatTemplate {
 public:
  /// Spellings by the names of their variables, such as bos_token.
  using Tokens = std::map<std::string, std::string>;

  /// What the template writes between the messages of a short chat. All is empty if it refuses one.
  struct Seams {
    std::string after_question;
    std::string after_answer;
    std::string after_last_answer;
  };

  /// `tool_source` takes the place of `source` in a chat with tools.
  ChatTemplate(std::string name, std::string_view source, std::optional<std::string> tool_source,
               Tokens tokens, Date today);

  const std::string& name() const { return name_; }
  const Tokens& tokens() const { return tokens_; }
  const std::string& end_of_turn() const { return end_of_turn_; }
  bool uses(std::string_view variable) const;

  jinja::Text render(const Chat& chat, const Tokens& tokens) const;
  Seams seams(const Tokens& tokens) const;

 private:
  jinja::Text render(const Chat& chat, const Tokens& tokens, uint64_t most_steps) const;

  std::string name_;
  jinja::Tree tree_;
  /// Parsed only when it is needed, so that a fault in it stops no other chat.
  std::optional<std::string> tool_source_;
  Tokens tokens_;
  std::tm now_;
  std::string end_of_turn_;
};

}  // namespace ferrule::language
