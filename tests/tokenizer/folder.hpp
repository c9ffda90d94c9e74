#pragma once

#include "fixtures.hpp"

namespace ferrule::test {

inline constexpr const char* kTiny = R"({
  "added_tokens": [{"id": 3, "content": "<s>", "special": true},
                   {"id": 4, "content": "</s>", "special": true},
                   {"id": 5, "content": "<end_of_turn>", "special": true}],
  "normalizer": null, "pre_tokenizer": null, "post_processor": null, "decoder": null,
  "model": {"type": "BPE", "merges": ["a b"], "vocab": {"a": 0, "b": 1, "ab": 2}}})";

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

/// A tiny tokenizer's folder, to be changed.
struct Folder {
  TempDir folder;

  Folder() { folder.write("tokenizer.json", kTiny); }
  Tokenizer open() const { return Tokenizer::open(folder.path()); }
  Tokenizer open_with(const std::string& name, const std::string& contents) const {
    folder.write(name, contents);
    return open();
  }
  Tokenizer open_edited(const std::string& from, const std::string& to) const {
    return open_with("tokenizer.json", replaced(kTiny, from, to));
  }
  Tokenizer open_stage(const std::string& stage, const std::string& json) const {
    return open_edited('"' + stage + "\": null", '"' + stage + "\": " + json);
  }
  Tokenizer open_edited_gguf(const std::string& from, const std::string& to) const {
    const std::string bytes = replaced(read_file(fixture("gpt-2.gguf")), from, to);
    return Tokenizer::open(folder.write("edited.gguf", bytes));
  }
};

}  // namespace ferrule::test
