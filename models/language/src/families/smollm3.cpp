// SmolLM3 is a Llama in which some layers have no rope.

#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

constexpr int64_t kRopelessPeriod = 4;

void drop_rope_by_period(Description& model, int64_t period) {
  int64_t number = 0;
  for (LayerDescription& layer : model.layers) layer.has_rope = ++number % period != 0;
}

Description smollm3_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = describe_config(source, {.vocabulary_size = 128256,
                                               .hidden_size = 2048,
                                               .feed_forward_size = 11008,
                                               .layers = 36,
                                               .heads = 16,
                                               .key_heads = 4,
                                               .max_context_length = 32768,
                                               .tied_output = true});
  model.rope = read_config_rope(config, model, 2e6);
  read_attention_bias(config, model);
  model.feed_forward_bias = config.flag("mlp_bias", false);

  drop_rope_by_period(model,
                      config.whole("no_rope_layer_interval", 1, kMostLayers, kRopelessPeriod));
  if (config.has("no_rope_layers")) {
    // Despite its name, a 1 in this list is a layer that has rope.
    const std::vector<double> turns = config.first_numbers("no_rope_layers", model.layers.size());
    for (size_t index = 0; index < turns.size(); ++index) {
      model.layers[index].has_rope = turns[index] != 0;
    }
  }

  model.window = read_window(config, "sliding_window", 0);
  const bool slides = config.flag("use_sliding_window", false) && model.window != 0;
  for (LayerDescription& layer : model.layers) layer.sliding = slides && !layer.has_rope;
  read_layer_types(config, model);
  config.ignore("max_window_layers");  // Qwen's, which published configs keep and nothing reads
  return model;
}

Description smollm3_from_gguf(const Source& source) {
  Description model = llama_from_gguf(source);
  drop_rope_by_period(model, kRopelessPeriod);
  return model;
}

}  // namespace

Family smollm3_family() {
  return {.model_type = "smollm3",
          .architecture = "smollm3",
          .from_config = smollm3_from_config,
          .from_gguf = smollm3_from_gguf};
}

}  // namespace ferrule::language
