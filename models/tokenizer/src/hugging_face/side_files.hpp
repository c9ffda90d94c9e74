#pragma once

#include <filesystem>

#include "definition.hpp"
#include "hugging_face/json_field.hpp"

namespace ferrule::tokenizer {

/// A file beside tokenizer.json. A missing one has no settings.
struct SideFile {
  explicit SideFile(const std::filesystem::path& location);

  Field root() const { return {&tree}; }

  std::string path;
  Json tree;
};

/// What a file says of a token that is never split.
struct DeclaredToken {
  std::string spelling;
  /// Files that name a token by its role give none.
  std::optional<int64_t> id;
  /// Its `token` is not known yet.
  AddedToken matching;
  bool normalized = false;
  /// In its file, for messages.
  std::string place;
};

/// From an object with a `content`.
DeclaredToken read_declared_token(const Field& settings, std::optional<int64_t> id);

/// The tokens that the files beside a tokenizer.json declare.
struct SideTokens {
  /// Those with ids, in their order.
  std::vector<DeclaredToken> numbered;
  /// Whether those count for more than what tokenizer.json says of the same tokens.
  bool overrule = false;
  /// Those that are named for a role, such as pad_token, or listed as special.
  std::vector<DeclaredToken> named;
  /// The spellings of those with a role.
  std::map<std::string, std::string> by_role;
  std::optional<std::string> begin;
  std::optional<std::string> end;
  /// A bos_token of null says that the model has none, whatever id the other files give.
  bool settles_begin = false;
};

/// As in transformers, special_tokens_map.json and added_tokens.json count only if the
/// configuration lacks added_tokens_decoder, which replaced them.
SideTokens read_side_tokens(const SideFile& configuration);

}  // namespace ferrule::tokenizer
