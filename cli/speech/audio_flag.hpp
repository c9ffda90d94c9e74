#pragma once

#include "ferrule/chat.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// Refuses Whisper and Voxtral TTS, and names the command for them.
void require_language_model(const std::string& path);

/// --audio: the recordings that a chat's first new message is about.
class AudioFlag {
 public:
  void declare(Options& options);
  /// Refuses the flag outside a chat.
  void check(bool in_chat) const;
  /// Encodes the recordings. If `loading` has the default context, that grows by their tokens.
  void encode(const Context& context, const std::string& model, language::ModelOptions& loading);

  bool given() const { return !paths_.empty(); }
  int64_t tokens() const { return tokens_; }
  /// The user's message, with the recordings unless sent() has been called.
  language::Message message(const std::string& text) const { return {"user", text, {}, audio_}; }
  void sent() { audio_.clear(); }

 private:
  std::vector<std::string> paths_;
  std::vector<Tensor> audio_;
  int64_t tokens_ = 0;
};

}  // namespace ferrule::cli
