// Llama 2 and 3, SmolLM and Mistral.

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

Description llama_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = describe_config(
      source, {.vocabulary_size = 32000, .feed_forward_size = 11008, .max_context_length = 2048});
  model.rope = read_config_rope(config, model);
  read_attention_bias(config, model);
  model.feed_forward_bias = config.flag("mlp_bias", false);
  read_layer_types(config, model);
  return model;
}

Description mistral_from_config(const Source& source) {
  Description model = describe_config(source, {.vocabulary_size = 32000,
                                               .feed_forward_size = 14336,
                                               .key_heads = 8,
                                               .max_context_length = 131072});
  model.rope = read_config_rope(source.settings, model);
  model.window = read_window(source.settings, "sliding_window", 4096);
  slide_by_period(model, 0);
  return model;
}

Description llama_from_gguf(const Source& source) {
  Description model = describe_gguf(source);
  model.interleaved_rope = true;
  read_gguf_window(source.settings, model, 0, 0);
  return model;
}

/// Older checkpoints store the rope's frequencies, which follow from the config.
constexpr const char* kStoredFrequencies = "model.layers.#.self_attn.rotary_emb.inv_freq";

}  // namespace

Family llama_family() {
  return {.model_type = "llama",
          .architecture = "llama",
          .from_config = llama_from_config,
          .from_gguf = llama_from_gguf,
          .other_tensors = {kStoredFrequencies}};
}

Family mistral_family() {
  return {.model_type = "mistral",
          .from_config = mistral_from_config,
          .other_tensors = {kStoredFrequencies}};
}

}  // namespace ferrule::language
