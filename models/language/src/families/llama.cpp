// Llama 2 and 3, SmolLM before its third, and the text model of Voxtral.

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

Description describe_llama(const Source& source, const ConfigDefaults& defaults, double rope_base) {
  Settings& config = source.settings;
  Description model = describe_config(source, defaults);
  model.rope = read_config_rope(config, model, rope_base);
  read_attention_bias(config, model);
  model.feed_forward_bias = config.flag("mlp_bias", false);
  read_layer_types(config, model);
  return model;
}

Description llama_from_config(const Source& source) {
  return describe_llama(
      source, {.vocabulary_size = 32000, .feed_forward_size = 11008, .max_context_length = 2048},
      10000);
}

Description voxtral_from_config(const Source& source) {
  return describe_llama(source,
                        {.vocabulary_size = 131072,
                         .hidden_size = 3072,
                         .feed_forward_size = 8192,
                         .layers = 30,
                         .key_heads = 8,
                         .head_size = 128,
                         .max_context_length = 131072,
                         .norm_eps = 1e-5},
                        1e8);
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

Family voxtral_family() { return {.model_type = "voxtral", .from_config = voxtral_from_config}; }

}  // namespace ferrule::language
