#pragma once

#include <array>

#include "vocabulary.hpp"

namespace ferrule::tokenizer {

/// What a name in tokenizer.ggml.pre stands for. GGUF stores no patterns.
struct Split {
  /// With spaces between them.
  std::string_view names;
  /// Each that is not empty cuts the pieces of the one before it.
  std::array<std::string_view, 6> patterns;
  bool nfc = false;
  bool ignore_merges = false;
  /// Unless the file says otherwise.
  bool adds_begin = false;
};

/// An unknown name is an InputError.
const Split& split_named(std::string_view name);

/// The name for a file that gives none, or "default", as converters do for what they do not know.
std::string_view recognize_split(const Vocabulary& vocabulary);

}  // namespace ferrule::tokenizer
