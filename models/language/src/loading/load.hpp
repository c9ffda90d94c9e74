#pragma once

#include "description.hpp"
#include "ferrule/language_model.hpp"

namespace ferrule::language {

struct LoadedModel {
  Description description;
  /// Its module is a Decoder.
  nn::Layer network;
  int64_t context_length = 0;
  size_t stored_bytes = 0;
};

/// From a GGUF file or a Hugging Face folder.
LoadedModel load_model(const Context& context, const std::string& path,
                       const ModelOptions& options);

}  // namespace ferrule::language
