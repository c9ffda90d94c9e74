// Qwen 2 has biases on its queries, keys and values. Qwen 3 has norms on its heads.

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

Description qwen_from_config(const Source& source, int64_t default_head_size) {
  Settings& config = source.settings;
  Description model = describe_config(source, {.vocabulary_size = 151936,
                                               .feed_forward_size = 22016,
                                               .key_heads = 32,
                                               .head_size = default_head_size,
                                               .max_context_length = 32768});
  model.rope = read_config_rope(config, model);
  const int64_t window = read_window(config, "sliding_window", 4096);
  model.window = config.flag("use_sliding_window", false) ? window : 0;
  const int64_t full_layers = config.whole("max_window_layers", 0, kMostLayers, 28);
  for (int64_t index = full_layers; index < std::ssize(model.layers); ++index) {
    model.layers[index].sliding = model.window != 0;
  }
  read_layer_types(config, model);
  return model;
}

Description qwen_from_gguf(const Source& source) {
  Description model = describe_gguf(source);
  read_gguf_window(source.settings, model, 0, 0);
  return model;
}

Description qwen2_from_config(const Source& source) {
  Description model = qwen_from_config(source, 0);
  model.query_key_value_bias = true;
  source.settings.ignore("attention_bias");
  return model;
}

Description qwen2_from_gguf(const Source& source) {
  Description model = qwen_from_gguf(source);
  model.query_key_value_bias = true;
  // Early converters set this, though no Qwen has such residuals. Some also left out the rope's
  // base, which is not the default one, so their files must state it.
  if (source.settings.has("use_parallel_residual")) source.settings.positive("rope.freq_base");
  return model;
}

Description qwen3_from_config(const Source& source) {
  Description model = qwen_from_config(source, 128);
  model.head_norms = true;
  read_attention_bias(source.settings, model);
  return model;
}

Description qwen3_from_gguf(const Source& source) {
  Description model = qwen_from_gguf(source);
  model.head_norms = true;
  return model;
}

}  // namespace

Family qwen2_family() {
  return {.model_type = "qwen2",
          .architecture = "qwen2",
          .from_config = qwen2_from_config,
          .from_gguf = qwen2_from_gguf};
}

Family qwen3_family() {
  return {.model_type = "qwen3",
          .architecture = "qwen3",
          .from_config = qwen3_from_config,
          .from_gguf = qwen3_from_gguf};
}

}  // namespace ferrule::language
