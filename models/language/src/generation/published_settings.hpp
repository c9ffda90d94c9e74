#pragma once

#include "ferrule/generation.hpp"

namespace ferrule::language {

/// How a model's files say that it should generate.
struct PublishedSettings {
  /// The file that they are from.
  std::string path;
  /// Nothing if the file does not say whether to sample.
  std::optional<bool> samples;
  GenerationSettings given;
  /// What a file of this format that samples means by leaving a setting out.
  SamplingOptions implied;
  /// Keys that would change the text and are not implemented.
  std::vector<std::string> unsupported;
  /// Those that change it only when sampling.
  std::vector<std::string> unsupported_when_sampling;
};

/// From GGUF's general.sampling.*, or a folder's generation_config.json, or else its config.json.
PublishedSettings read_published_settings(const Model& model);

}  // namespace ferrule::language
