#include <algorithm>
#include <filesystem>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "hugging_face/bpe_tables.hpp"
#include "hugging_face/read_steps.hpp"

namespace ferrule::tokenizer {
namespace {

/// Ids may leave gaps, but a wrong one must not ask for gigabytes.
constexpr int64_t kMostUnusedIds = 100'000;
constexpr size_t kMostEndTokens = 1'024;

/// A file beside tokenizer.json. A missing one has no settings.
struct Settings {
  std::string path;
  Json tree = is_present(path) ? read_json(path, kLargestFile) : Json::object();

  Field root() const { return {&tree}; }
};

struct AddedEntry {
  int64_t id;
  Field settings;
};

void check_settings(const Field& root) {
  // Training leaves its padding and truncation in the file, and transformers turns both off.
  root.allow_only({"version", "padding", "truncation", "added_tokens", "normalizer",
                   "pre_tokenizer", "post_processor", "decoder", "model"});
  const Field& model = root.at("model");
  if (const auto type = model.find("type"); type && type->text() != "BPE") {
    type->refuse_as_unsupported();
  }
  model.allow_only({"type", "dropout", "unk_token", "continuing_subword_prefix",
                    "end_of_word_suffix", "fuse_unk", "byte_fallback", "ignore_merges", "vocab",
                    "merges"});
  for (const char* name : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (const auto affix = model.find(name); affix && !affix->text().empty()) {
      affix->refuse_as_unsupported();
    }
  }
  if (const auto dropout = model.find("dropout"); dropout && *dropout->json != 0) {
    dropout->refuse_as_unsupported();
  }
  model.at("vocab").members();
  model.at("merges").elements();
}

std::vector<AddedEntry> listed_added_tokens(const Field& root) {
  std::vector<AddedEntry> entries;
  if (const auto list = root.find("added_tokens")) {
    for (const Field& entry : list->elements())
      entries.push_back({entry.at("id").integer(), entry});
  }
  return entries;
}

/// tokenizer_config.json repeats the added tokens, and sometimes has more.
std::vector<AddedEntry> configured_added_tokens(const Field& configuration) {
  std::vector<AddedEntry> entries;
  if (const auto table = configuration.find("added_tokens_decoder")) {
    for (const auto& [key, value] : table->members()) {
      const Field entry = table->child(key, value);
      const std::optional<uint32_t> id = parse_number<uint32_t>(key);
      if (!id || key.size() >= 10) refuse("{} is not named by a token id", entry.place);
      entries.push_back({*id, entry});
    }
  }
  return entries;
}

Vocabulary make_vocabulary(const BpeTables& tables, const std::vector<AddedEntry>& added) {
  if (tables.ids.empty()) refuse("model.vocab is empty");
  const int64_t count = std::ssize(tables.ids) + std::ssize(added);
  int64_t size = 0;
  const auto include = [&](int64_t id) {
    if (id < 0 || id >= count + kMostUnusedIds) {
      refuse("the token id {} is out of range for {} tokens", id, count);
    }
    size = std::max(size, id + 1);
  };
  for (const int64_t id : tables.ids) include(id);
  for (const AddedEntry& entry : added) include(entry.id);

  Vocabulary vocabulary(size);
  for (size_t index = 0; index < tables.ids.size(); ++index) {
    const auto token = static_cast<Token>(tables.ids[index]);
    if (vocabulary.kind(token) != TokenKind::kUnused) {
      refuse("{} and {} both have the id {}", in_quotes(vocabulary.spelling(token)),
             in_quotes(tables.spellings[index]), token);
    }
    vocabulary.define(token, tables.spellings[index], TokenKind::kNormal);
  }
  return vocabulary;
}

void add_token(const AddedEntry& entry, Definition& definition) {
  const Field& settings = entry.settings;
  settings.allow_only(
      {"__type", "id", "content", "single_word", "lstrip", "rstrip", "normalized", "special"});
  const std::string& content = settings.at("content").text();
  const AddedToken added{static_cast<Token>(entry.id), settings.flag("special"),
                         settings.flag("lstrip"), settings.flag("rstrip"),
                         settings.flag("single_word")};
  Vocabulary& vocabulary = definition.vocabulary;
  if (vocabulary.kind(added.token) == TokenKind::kUnused) {
    vocabulary.define(added.token, content, TokenKind::kAdded);
  } else if (vocabulary.spelling(added.token) != content) {
    refuse("{} gives {} the id {}, which belongs to {}", settings.place, in_quotes(content),
           added.token, in_quotes(vocabulary.spelling(added.token)));
  }
  if (added.special) vocabulary.make_special(added.token);
  if (settings.flag("normalized", !added.special)) {
    GrowthLimit growth(content.size(), definition.normalizers.size());
    const std::string normalized = definition.normalize(content, growth);
    definition.added_after_normalizing.add(normalized, added);
    if (normalized != content) definition.decoding.normalized_spellings[added.token] = normalized;
  } else {
    definition.added.add(content, added);
  }
}

Bpe read_bpe(const Field& model, const TextList& merge_parts, const Vocabulary& vocabulary) {
  Bpe bpe{.merges = MergeTable(merge_parts.size() / 2),
          .ignore_merges = model.flag("ignore_merges"),
          .fuse_unknown = model.flag("fuse_unk")};
  for (size_t index = 0; index < merge_parts.size(); index += 2) {
    bpe.merges.add(vocabulary, merge_parts[index], merge_parts[index + 1]);
  }
  if (model.flag("byte_fallback")) bpe.byte_tokens = find_byte_tokens(vocabulary);
  if (const auto unknown = model.find("unk_token")) {
    bpe.unknown = vocabulary.checked(unknown->text(), unknown->place);
  }
  return bpe;
}

/// Tells whether the file says what goes around a text.
bool read_tokenizer_json(const std::string& path, const std::vector<AddedEntry>& configured,
                         Definition& definition) {
  BpeTables tables;
  const Json tree = read_tokenizer_tree(path, tables);
  const Field root{&tree};
  check_settings(root);
  read_steps(root, definition);

  std::vector<AddedEntry> added = listed_added_tokens(root);
  const size_t listed = added.size();
  added.insert(added.end(), configured.begin(), configured.end());
  definition.vocabulary = make_vocabulary(tables, added);
  for (size_t index = 0; index < added.size(); ++index) {
    if (index < listed || definition.vocabulary.kind(added[index].id) == TokenKind::kUnused) {
      add_token(added[index], definition);
    }
  }
  definition.bpe = read_bpe(root.at("model"), tables.merge_parts, definition.vocabulary);
  return read_template(root, definition);
}

/// A token is named by its spelling, or by an object that holds it.
std::optional<Token> named_token(const Field& root, std::string_view key,
                                 const Vocabulary& vocabulary) {
  const auto name = root.find(key);
  if (!name) return {};
  const Field spelling = name->json->is_object() ? name->at("content") : *name;
  return vocabulary.checked(spelling.text(), name->place);
}

/// One template, or a list of named ones.
std::string default_chat_template(const Field& templates) {
  if (!templates.json->is_array()) return templates.text();
  for (const Field& entry : templates.elements()) {
    if (entry.at("name").text() == "default") return entry.at("template").text();
  }
  refuse("{} has no template named \"default\"", templates.place);
}

void read_configuration(const Field& root, bool has_template, Definition& definition) {
  definition.begin_token = named_token(root, "bos_token", definition.vocabulary);
  const std::optional<Token> end = named_token(root, "eos_token", definition.vocabulary);
  if (end) definition.end_tokens.push_back(*end);
  if (!has_template && root.flag("add_bos_token")) {
    if (!definition.begin_token) refuse("add_bos_token is set, but there is no bos_token");
    definition.prefix = {*definition.begin_token};
  }
  if (!has_template && root.flag("add_eos_token")) {
    if (!end) refuse("add_eos_token is set, but there is no eos_token");
    definition.suffix = {*end};
  }
  if (const auto templates = root.find("chat_template")) {
    definition.set_chat_template(default_chat_template(*templates));
  }
}

void read_token_ids(const Field& root, bool wants_begin, Definition& definition) {
  const auto token = [&](const Field& id) {
    return definition.vocabulary.checked(id.integer(), id.place);
  };
  if (const auto begin = root.find("bos_token_id"); begin && wants_begin) {
    if (!definition.begin_token) definition.begin_token = token(*begin);
  }
  if (const auto end = root.find("eos_token_id")) {
    for (const Field& id : end->json->is_array() ? end->elements() : std::vector{*end}) {
      if (definition.end_tokens.size() == kMostEndTokens) {
        refuse("{} is past the limit of {} end tokens", id.place, kMostEndTokens);
      }
      definition.end_tokens.push_back(token(id));
    }
  }
  if (const auto text_model = root.find("text_config")) {
    read_token_ids(*text_model, wants_begin, definition);
  }
}

}  // namespace

Definition read_hugging_face(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const Settings configuration{folder / "tokenizer_config.json"};
  const std::vector<AddedEntry> configured =
      blame(configuration.path, [&] { return configured_added_tokens(configuration.root()); });

  Definition definition;
  definition.path = path;
  const bool has_template =
      blame(path, [&] { return read_tokenizer_json(path, configured, definition); });
  blame(configuration.path,
        [&] { read_configuration(configuration.root(), has_template, definition); });

  // A bos_token of null says that the model has none, whatever id the other files give.
  const bool wants_begin = !configuration.tree.contains("bos_token");
  if (wants_begin && !definition.prefix.empty()) definition.begin_token = definition.prefix.front();
  for (const char* name : {"generation_config.json", "config.json"}) {
    const Settings settings{folder / name};
    blame(settings.path, [&] { read_token_ids(settings.root(), wants_begin, definition); });
  }

  const std::string jinja = folder / "chat_template.jinja";
  if (is_present(jinja)) {
    open_model_file(jinja, kLargestFile);
    blame(jinja, [&] { definition.set_chat_template(read_text(jinja, kLargestFile)); });
  }
  return definition;
}

}  // namespace ferrule::tokenizer
