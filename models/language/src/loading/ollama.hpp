#pragma once

#include <map>
#include <optional>
#include <string>

#include "ferrule/gguf.hpp"

namespace ferrule::language {

/// How the metadata from Ollama's converter differs from llama.cpp's. Keys go without the
/// architecture's prefix.
struct OllamaDialect {
  /// From llama.cpp's name for a key to the file's.
  std::map<std::string, std::string> spellings;
  /// What the file omits or gets wrong. Without a value, the key counts as absent.
  std::map<std::string, std::optional<double>> corrections;
};

/// Empty for any other file.
OllamaDialect find_ollama_dialect(const GgufFile& file);

/// Ollama keeps a model's part for images in the same file.
bool is_vision_key(std::string_view key);
bool is_vision_tensor(std::string_view name);

}  // namespace ferrule::language
