#include <filesystem>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "hugging_face/read_steps.hpp"
#include "hugging_face/read_vocabulary.hpp"

namespace ferrule::tokenizer {
namespace {

/// The first BERT models were saved before there was a type.
bool is_word_piece(const Field& model) {
  const std::optional<Field> type = model.find("type");
  return type ? type->text() == "WordPiece" : model.find("max_input_chars_per_word").has_value();
}

void check_settings(const Field& root) {
  // Training leaves its padding and truncation in the file, and transformers turns both off.
  root.allow_only({"version", "padding", "truncation", "added_tokens", "normalizer",
                   "pre_tokenizer", "post_processor", "decoder", "model"});
  const Field& model = root.at("model");
  if (is_word_piece(model)) {
    model.allow_only(
        {"type", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word", "vocab"});
    model.at("vocab").members();
    return;
  }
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

WordPiece read_word_piece(const Field& model, const Vocabulary& vocabulary) {
  const Field unknown = model.at("unk_token");
  return {vocabulary, insertion(model.at("continuing_subword_prefix")),
          vocabulary.checked(unknown.text(), unknown.place),
          model.at("max_input_chars_per_word").integer()};
}

/// Tells whether the file says what goes around a text.
bool read_tokenizer_json(const std::string& path, const SideTokens& side, Definition& definition) {
  BpeTables tables;
  const Json tree = read_tokenizer_tree(path, tables);
  const Field root{&tree};
  check_settings(root);
  read_steps(root, definition);
  read_vocabulary(root, tables, side, definition);
  if (const Field model = root.at("model"); is_word_piece(model)) {
    definition.word_piece = read_word_piece(model, definition.vocabulary);
  } else {
    definition.bpe = read_bpe(model, tables.merge_parts, definition.vocabulary);
  }
  return read_template(root, definition);
}

/// One template, or a list of named ones.
void read_chat_templates(const SideFile& file, Definition& definition) {
  blame(file.path, [&] {
    const auto templates = file.root().find("chat_template");
    if (!templates) return;
    if (!templates->json->is_array()) {
      return definition.set_chat_template("default", templates->text(), file.path);
    }
    for (const Field& entry : templates->elements()) {
      definition.set_chat_template(entry.at("name").text(), entry.at("template").text(), file.path);
    }
  });
}

void read_chat_settings(const SideFile& configuration, Definition& definition) {
  const std::filesystem::path folder = std::filesystem::path(configuration.path).parent_path();
  for (const auto& [name, file] :
       {std::pair("default", "chat_template.jinja"),
        std::pair("default", "additional_chat_templates/default.jinja"),
        std::pair("tool_use", "additional_chat_templates/tool_use.jinja")}) {
    const std::string path = folder / file;
    if (!is_present(path)) continue;
    open_model_file(path, kLargestFile);
    blame(path, [&] { definition.set_chat_template(name, read_text(path, kLargestFile), path); });
  }
  if (definition.chat.path.empty()) read_chat_templates(configuration, definition);
  // Models that also take images kept it here, for their processor.
  if (definition.chat.path.empty()) {
    read_chat_templates(SideFile(folder / "chat_template.json"), definition);
  }
}

void read_configuration(const Field& root, const SideTokens& side, bool has_template,
                        Definition& definition) {
  if (side.begin) definition.begin_token = definition.vocabulary.find(*side.begin);
  if (side.end) definition.end_tokens.push_back(definition.vocabulary.find(*side.end));
  if (!has_template && root.flag("add_bos_token")) {
    if (!definition.begin_token) refuse("add_bos_token is set, but there is no bos_token");
    definition.prefix = {*definition.begin_token};
  }
  if (!has_template && root.flag("add_eos_token")) {
    if (!side.end) refuse("add_eos_token is set, but there is no eos_token");
    definition.suffix = {definition.end_tokens.front()};
  }
  definition.splits_special = root.flag("split_special_tokens");
  definition.chat.token_variables = side.by_role;
}

void read_token_ids(const Field& root, bool wants_begin, Definition& definition) {
  if (const auto begin = root.find("bos_token_id"); begin && wants_begin) {
    if (!definition.begin_token) {
      definition.begin_token = definition.vocabulary.if_present(begin->integer());
    }
  }
  if (const auto end = root.find("eos_token_id")) {
    for (const Field& id : end->json->is_array() ? end->elements() : std::vector{*end}) {
      definition.add_end_token(id.integer(), id.place);
    }
  }
  if (const auto text_model = root.find("text_config")) {
    read_token_ids(*text_model, wants_begin, definition);
  }
}

}  // namespace

Definition read_hugging_face(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const SideFile configuration(folder / "tokenizer_config.json");
  const SideTokens side = read_side_tokens(configuration);

  Definition definition;
  definition.path = path;
  const bool has_template =
      blame(path, [&] { return read_tokenizer_json(path, side, definition); });
  blame(configuration.path,
        [&] { read_configuration(configuration.root(), side, has_template, definition); });

  const bool wants_begin = !side.settles_begin;
  if (wants_begin && !definition.prefix.empty()) definition.begin_token = definition.prefix.front();
  for (const char* name : {"generation_config.json", "config.json"}) {
    const SideFile settings(folder / name);
    blame(settings.path, [&] { read_token_ids(settings.root(), wants_begin, definition); });
  }

  read_chat_settings(configuration, definition);
  return definition;
}

}  // namespace ferrule::tokenizer
