// Gemma 2, and the text models of Gemma 3.

#include <cmath>

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

void add_gemma_traits(Description& model) {
  model.embedding_scale = std::sqrt(static_cast<double>(model.hidden_size));
  model.sandwich_norms = true;
}

Description gemma_from_config(const Source& source, int64_t vocabulary_size,
                              int64_t max_context_length) {
  Settings& config = source.settings;
  Description model = describe_config(source, {.vocabulary_size = vocabulary_size,
                                               .hidden_size = 2304,
                                               .feed_forward_size = 9216,
                                               .layers = 26,
                                               .heads = 8,
                                               .key_heads = 4,
                                               .head_size = 256,
                                               .max_context_length = max_context_length,
                                               .tied_output = true,
                                               .activation_key = "hidden_activation",
                                               .activation = "gelu_pytorch_tanh"});
  add_gemma_traits(model);
  model.norm_offset = 1;
  model.attention_scale = 1 / std::sqrt(config.positive("query_pre_attn_scalar", 256));
  model.window = read_window(config, "sliding_window", 4096);
  read_attention_bias(config, model);
  return model;
}

/// GGUF has no key for query_pre_attn_scalar. It is the head size in all but the 27B models, which
/// are known by their number of layers.
Description gemma_from_gguf(const Source& source, size_t layers_of_27b, double default_rope_base) {
  Description model = describe_gguf(source, default_rope_base);
  add_gemma_traits(model);
  model.activation = Activation::gelu_tanh;
  if (!model.attention_scale && model.layers.size() == layers_of_27b) {
    model.attention_scale =
        std::sqrt(static_cast<double>(model.heads) / static_cast<double>(model.hidden_size));
  }
  return model;
}

Description gemma2_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = gemma_from_config(source, 256000, 8192);
  model.rope = read_config_rope(config, model);
  model.attention_softcap = config.positive_or_none("attn_logit_softcapping", 50);
  model.logit_softcap = config.positive_or_none("final_logit_softcapping", 30);
  config.ignore("sliding_window_size");  // a copy of sliding_window
  slide_by_period(model, 2);
  read_layer_types(config, model);
  return model;
}

Description gemma2_from_gguf(const Source& source) {
  Settings& metadata = source.settings;
  Description model = gemma_from_gguf(source, 46, 10000);
  model.attention_softcap = metadata.positive_or_none("attn_logit_softcapping", 50);
  model.logit_softcap = metadata.positive_or_none("final_logit_softcapping", 30);
  read_gguf_window(metadata, model, 4096, 2);
  return model;
}

Description gemma3_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = gemma_from_config(source, 262208, 131072);
  model.head_norms = true;
  model.logit_softcap = config.positive_or_none("final_logit_softcapping", 0);
  config.ignore("_sliding_window_pattern");  // saved beside layer_types, which follows from it
  slide_by_period(model, config.whole("sliding_window_pattern", 1, kMostLayers, 6));
  read_layer_types(config, model);

  model.rope = config.has("rope_parameters")
                   ? read_rope_object(config, model, "rope_parameters.full_attention",
                                      config.positive("rope_theta", 1e6))
                   : read_config_rope(config, model, 1e6);
  model.sliding_rope = read_rope_object(config, model, "rope_parameters.sliding_attention",
                                        config.positive("rope_local_base_freq", 10000));
  return model;
}

Description gemma3_from_gguf(const Source& source) {
  Settings& metadata = source.settings;
  Description model = gemma_from_gguf(source, 62, 1e6);
  model.head_norms = true;
  model.logit_softcap = metadata.positive_or_none("final_logit_softcapping", 0);
  read_gguf_window(metadata, model, 0, 6);
  model.sliding_rope = plain_rope(model.head_size, metadata.positive("rope.freq_base_swa", 10000));
  return model;
}

LayerNames folder_names() {
  return {{"post_attention_norm", "post_attention_layernorm"},
          {"ffn_norm", "pre_feedforward_layernorm"},
          {"post_ffw_norm", "post_feedforward_layernorm"}};
}

}  // namespace

Family gemma2_family() {
  return {.model_type = "gemma2",
          .architecture = "gemma2",
          .from_config = gemma2_from_config,
          .from_gguf = gemma2_from_gguf,
          .folder_names = folder_names()};
}

Family gemma3_family() {
  return {.model_type = "gemma3_text",
          .architecture = "gemma3",
          .from_config = gemma3_from_config,
          .from_gguf = gemma3_from_gguf,
          .folder_names = folder_names()};
}

}  // namespace ferrule::language
