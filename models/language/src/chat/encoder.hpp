#pragma once

#include <tuple>

#include "chat/template.hpp"

namespace ferrule::language {

/// Cuts a rendered chat at the markers that the template wrote, and encodes the passages between
/// them. It remembers those, so a chat that grows has only its new ones encoded.
class ChatEncoder {
 public:
  ChatEncoder(std::shared_ptr<const ChatTemplate> chat_template, Tokenizer tokenizer);

  std::vector<Token> encode(const Chat& chat);
  /// Forgets the passages that were not used since the last call of this.
  void forget_unused() { older_ = std::exchange(recent_, {}); }

  /// How many bytes have gone through the tokenizer.
  size_t encoded_bytes() const { return encoded_bytes_; }

 private:
  /// The marker before, the marker after and the text.
  using Key = std::tuple<std::optional<Token>, std::optional<Token>, std::string>;

  const std::vector<Token>& encode(Key key);

  std::shared_ptr<const ChatTemplate> template_;
  Tokenizer tokenizer_;
  /// They open or close a turn, so no message may spell them, even if they are not special.
  std::vector<Token> turn_markers_;
  std::map<Key, std::vector<Token>> recent_;
  std::map<Key, std::vector<Token>> older_;
  size_t encoded_bytes_ = 0;
};

}  // namespace ferrule::language
