// Llama 2 and 3, and SmolLM before its third.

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

}  // namespace

Description llama_from_gguf(const Source& source) {
  Description model = describe_gguf(source);
  model.interleaved_rope = true;
  read_gguf_window(source.settings, model, 0, 0);
  return model;
}

Family llama_family() {
  return {.model_type = "llama",
          .architecture = "llama",
          .from_config = llama_from_config,
          .from_gguf = llama_from_gguf,
          .other_tensors = {kStoredFrequencies}};
}

}  // namespace ferrule::language
