#include "hugging_face/read_vocabulary.hpp"

#include <algorithm>
#include <map>

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

/// Ids may leave gaps, but a wrong one must not ask for gigabytes.
constexpr int64_t kMostUnusedIds = 100'000;

class VocabularyBuilder {
 public:
  /// `count` is how many tokens all files declare.
  VocabularyBuilder(Definition& definition, int64_t count)
      : definition_(definition), vocabulary_(definition.vocabulary), count_(count) {}

  void define_model(const BpeTables& tables) {
    if (tables.ids.empty()) refuse("model.vocab is empty");
    vocabulary_.grow(tables.ids.size());
    for (size_t index = 0; index < tables.ids.size(); ++index) {
      const Token token = include(tables.ids[index]);
      if (!is_free(token)) {
        refuse("{} and {} both have the id {}", in_quotes(vocabulary_.spelling(token)),
               in_quotes(tables.spellings[index]), token);
      }
      vocabulary_.define(token, tables.spellings[index], TokenKind::kNormal);
    }
  }

  /// One of tokenizer.json's own, whose id must be right.
  void list(const DeclaredToken& declared) {
    const Token token = include(declared.id.value_or(kNoToken));
    if (is_free(token)) {
      vocabulary_.define(token, declared.spelling, TokenKind::kAdded);
    } else if (vocabulary_.spelling(token) != declared.spelling) {
      refuse("{} gives {} the id {}, which belongs to {}", declared.place,
             in_quotes(declared.spelling), token, in_quotes(vocabulary_.spelling(token)));
    }
    record(token, declared);
  }

  /// One of another file. Its spelling decides, and a new one without a free id goes last.
  void add(DeclaredToken declared, bool overrules) {
    if (declared.spelling.empty()) return;
    Token token = vocabulary_.find(declared.spelling);
    if (token == kNoToken) {
      token = declared.id ? include(*declared.id) : kNoToken;
      if (token == kNoToken || !is_free(token)) token = include(vocabulary_.size());
      vocabulary_.define(token, declared.spelling, TokenKind::kAdded);
    } else if (vocabulary_.kind(token) == TokenKind::kNormal &&
               character_size(declared.spelling, 0) == declared.spelling.size()) {
      // Some models pad with "!", without which plain text could not be spelled.
      declared.matching.special = false;
    }
    if (overrules || !added_.contains(token)) record(token, declared);
  }

  void finish() {
    for (auto& [token, declared] : added_) {
      declared.matching.token = token;
      declared.matching.special = vocabulary_.kind(token) == TokenKind::kSpecial;
      if (!declared.normalized) {
        definition_.added.add(declared.spelling, declared.matching);
        continue;
      }
      GrowthLimit growth(declared.spelling.size(), definition_.normalizers.size());
      const std::string text = definition_.normalize(declared.spelling, growth);
      definition_.added_after_normalizing.add(text, declared.matching);
      if (text != declared.spelling) definition_.decoding.normalized_spellings[token] = text;
    }
  }

 private:
  bool is_free(Token token) const { return vocabulary_.kind(token) == TokenKind::kUnused; }

  /// Makes room for the id.
  Token include(int64_t id) {
    if (id < 0 || id >= count_ + kMostUnusedIds) {
      refuse("the token id {} is out of range for {} tokens", id, count_);
    }
    vocabulary_.grow(id + 1);
    return static_cast<Token>(id);
  }

  void record(Token token, const DeclaredToken& declared) {
    if (declared.matching.special) vocabulary_.make_special(token);
    added_.insert_or_assign(token, declared);
  }

  Definition& definition_;
  Vocabulary& vocabulary_;
  int64_t count_;
  std::map<Token, DeclaredToken> added_;
};

}  // namespace

void read_vocabulary(const Field& root, const BpeTables& tables, const SideTokens& side,
                     Definition& definition) {
  const std::optional<Field> list = root.find("added_tokens");
  const std::vector<Field> listed = list ? list->elements() : std::vector<Field>();
  VocabularyBuilder builder(definition, std::ssize(tables.ids) + std::ssize(listed) +
                                            std::ssize(side.numbered) + std::ssize(side.named));
  builder.define_model(tables);
  for (const Field& entry : listed) {
    builder.list(read_declared_token(entry, entry.at("id").integer()));
  }
  for (const DeclaredToken& token : side.numbered) builder.add(token, side.overrule);
  for (const DeclaredToken& token : side.named) builder.add(token, false);
  builder.finish();
}

}  // namespace ferrule::tokenizer
