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
  /// Both take a chat whose history ends with the assistant's message.
  size_t start_of_answer(Chat chat, const std::vector<Token>& answered);
  Example last_turn(const Chat& chat);

  ChatEncoder encoder_;
  /// The tokens at which generation would stop, with the end of a turn first.
  std::vector<Token> stops_;
};

}  // namespace ferrule::language
