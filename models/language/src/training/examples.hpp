#pragma once

#include "chat/encoder.hpp"
#include "ferrule/finetune.hpp"

namespace ferrule::language {

/// Does the work of chat_examples(), for any number of chats.
class ChatLabeller {
 public:
  ChatLabeller(const Tokenizer& tokenizer, const ChatFormat& format);
  std::vector<Example> label(const Chat& chat);

 private:
  // These take a chat whose history ends with the assistant's message, and its tokens.
  /// Refuses a message that could change without changing the tokens.
  void check_written(Chat chat, const std::vector<Token>& answered);
  /// It may put the generation prompt in place of what comes before that.
  size_t start_of_answer(Chat chat, std::vector<Token>& answered);
  Example last_turn(const Chat& chat);

  ChatEncoder encoder_;
  /// The tokens at which generation would stop, with the end of a turn first.
  std::vector<Token> stops_;
};

}  // namespace ferrule::language
