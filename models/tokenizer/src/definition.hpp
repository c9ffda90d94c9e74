#pragma once

#include "added_tokens.hpp"
#include "bpe.hpp"
#include "ferrule/detail/markup.hpp"
#include "steps.hpp"
#include "wordpiece.hpp"

namespace ferrule::tokenizer {

/// How a token's spelling becomes bytes.
struct Decoding {
  /// What becomes of the start of a text, where encoding may have added a space.
  enum class Start { kKept, kDropsOneSpace, kDropsMarksOfFirstToken };

  bool byte_level = false;
  /// Reads <0x41> as a byte.
  bool byte_fallback = false;
  /// The character that stands for a space, if any.
  std::string space_mark;
  Start start = Start::kKept;
  /// Goes between tokens.
  std::string separator;
  /// In place of all the above.
  std::optional<WordPieceDecoding> word_piece;
  /// Added tokens that match other text than their spelling, such as a space before it.
  std::unordered_map<Token, std::string> normalized_spellings;
};

/// A tokenizer, whichever file it came from. The members are in the order of their use.
struct Definition {
  Vocabulary vocabulary;
  AddedTokens added;
  std::vector<Normalizer> normalizers;
  AddedTokens added_after_normalizing;
  std::vector<PreTokenizer> pre_tokenizers;
  Bpe bpe;
  /// In place of `bpe`.
  std::optional<WordPiece> word_piece;
  /// What goes around a text.
  std::vector<Token> prefix;
  std::vector<Token> suffix;
  Decoding decoding;

  std::optional<Token> begin_token;
  std::vector<Token> end_tokens;
  std::optional<std::string> chat_template;
  detail::ChatSettings chat;
  /// In a chat, a space after a marker counts as the one that the normalizers put there.
  bool chat_spaces_once = false;
  /// A special token's spelling in a text is never that token.
  bool splits_special = false;

  /// For errors in encoding.
  std::string path;

  /// `growth` belongs to the whole text of which this is a piece.
  std::string normalize(std::string_view text, GrowthLimit& growth) const;
  /// Appends the tokens. With `has_space`, the normalizers' space before the text is left out.
  void encode(Piece whole, const PlainTokens& plain, bool has_space,
              std::vector<Token>& tokens) const;
  /// Leaves out an id that the vocabulary lacks. `source` is named if there are too many.
  void add_end_token(int64_t id, std::string_view source);
  /// Keeps only "default" and "tool_use". Refuses one that is too long, or is not UTF-8.
  void set_chat_template(std::string_view name, std::string_view jinja, const std::string& file);
};

void require_utf8(std::string_view text);

Definition read_gguf(const std::string& path);
/// Also reads the configuration files beside a tokenizer.json.
Definition read_hugging_face(const std::string& path);
/// Whether a JSON file is of Mistral's kind, whose vocabulary is not within a "model".
bool is_tekken(const std::string& path);
Definition read_tekken(const std::string& path);

}  // namespace ferrule::tokenizer

struct ferrule::Tokenizer::State : tokenizer::Definition {};
