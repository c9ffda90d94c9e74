#pragma once

#include "description.hpp"
#include "ferrule/placement.hpp"

namespace ferrule::language {

struct LoadedModel {
  Description description;
  /// Its module is a Decoder.
  nn::Layer network;
  int64_t context_length = 0;
  size_t stored_bytes = 0;
  std::optional<Placement> placement;
  /// The folder of the adapter that it has, if any.
  std::string adapter;
  /// Whether transformers has it as the text model of one that also sees.
  bool beside_vision = false;
};

/// From a GGUF file or a Hugging Face folder.
LoadedModel load_model(const Context& context, const std::string& path,
                       const ModelOptions& options);
/// Without a placement, it is all in `context`.
LoadedModel load_placed(const Context& context, const std::string& path,
                        const ModelOptions& options, const std::optional<Placement>& placement);

}  // namespace ferrule::language
