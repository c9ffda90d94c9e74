// Mistral, Ministral, whose layers need not all slide, and Ministral 3, which scales late queries.

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

Description mistral_from_config(const Source& source) {
  Description model = describe_config(source, {.vocabulary_size = 32000,
                                               .feed_forward_size = 14336,
                                               .key_heads = 8,
                                               .max_context_length = 131072});
  model.rope = read_config_rope(source.settings, model);
  model.window = read_window(source.settings, "sliding_window", 4096);
  slide_by_period(model, 0);
  read_layer_types(source.settings, model);
  return model;
}

Description ministral3_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = describe_config(source, {.vocabulary_size = 131072,
                                               .feed_forward_size = 14336,
                                               .layers = 34,
                                               .key_heads = 8,
                                               .head_size = 128,
                                               .max_context_length = 262144,
                                               .norm_eps = 1e-5});
  model.rope = read_config_rope(config, model);
  const std::string rope = config.has("rope_scaling") ? "rope_scaling." : "rope_parameters.";
  model.query_scaling = {.beta = config.positive_or_none(rope + "llama_4_scaling_beta", 0),
                         .period = config.positive(rope + "original_max_position_embeddings")};
  model.window = read_window(config, "sliding_window", 0);
  slide_by_period(model, 0);
  return model;
}

Description mistral3_from_gguf(const Source& source) {
  Settings& metadata = source.settings;
  Description model = llama_from_gguf(source);
  model.query_scaling = {.beta = metadata.positive_or_none("attention.temperature_scale", 0),
                         .period = read_gguf_original_context(metadata, model)};
  return model;
}

}  // namespace

Family mistral_family() {
  return {.model_type = "mistral",
          .from_config = mistral_from_config,
          .other_tensors = {kStoredFrequencies}};
}

Family ministral_family() {
  return {.model_type = "ministral", .from_config = mistral_from_config};
}

Family ministral3_family() {
  return {.model_type = "ministral3",
          .architecture = "mistral3",
          .from_config = ministral3_from_config,
          .from_gguf = mistral3_from_gguf};
}

}  // namespace ferrule::language
