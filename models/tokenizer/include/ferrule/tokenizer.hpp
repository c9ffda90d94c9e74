#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/error.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

namespace detail {
struct Markup;
}

using Token = int32_t;

struct EncodeOptions {
  /// Adds what the model's tokenizer puts around a text, such as a beginning-of-sequence token.
  bool add_special = true;
  /// Reads the spelling of a special token as that token, and not as plain text.
  bool parse_special = true;
};

struct DecodeOptions {
  /// The tokens follow earlier text, so a leading space is kept.
  bool continues = false;
};

/// WordPiece, or byte-level or SentencePiece BPE. It is a cheap handle, and threads may share one.
class Tokenizer {
 public:
  /// From a GGUF file, a Hugging Face folder, a tokenizer.json or a tekken.json. A kind of
  /// tokenizer or a setting that is not implemented is an InputError.
  static Tokenizer open(const std::string& path);
  /// For a model with the adapter in this folder, or with none if it is empty. A tokenizer that was
  /// saved with the adapter takes the place of the model's, whose end tokens still count.
  static Tokenizer open(const std::string& path, const std::string& adapter);

  /// Text that is not UTF-8 is an InputError.
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// Leaves out special tokens. Bytes that form no character become U+FFFD.
  std::string decode(std::span<const Token> tokens, const DecodeOptions& options = {}) const;

  int64_t size() const;
  /// A token by its exact spelling, such as "<|im_end|>".
  std::optional<Token> find(std::string_view spelling) const;
  std::string spelling(Token token) const;
  std::optional<Token> begin_token() const;
  /// Every token that ends a text or a turn.
  const std::vector<Token>& end_tokens() const;
  /// The model's Jinja chat template, or nothing.
  const std::optional<std::string>& chat_template() const;

  /// Turns tokens into text as they come, holding back a character that is not whole yet.
  class Stream {
   public:
    explicit Stream(const Tokenizer& tokenizer, const DecodeOptions& options = {});
    std::string push(Token token);
    std::string finish();

   private:
    std::shared_ptr<const Tokenizer> tokenizer_;
    std::string pending_;
    bool at_start_;
  };

 private:
  friend struct detail::Markup;
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace ferrule
#pragma GCC visibility pop
