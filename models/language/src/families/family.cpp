#include "families/family.hpp"

#include "base/refuse.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

// Far above any real model's, and low enough that no product of them overflows.
constexpr int64_t kMostRows = 1 << 24;
constexpr int64_t kMostHeads = 1 << 12;
constexpr int64_t kLargestHead = 1 << 12;

void check_heads(const Settings& settings, const Description& model, const std::string& heads_key,
                 const std::string& size_key) {
  if (model.heads % model.key_heads != 0) {
    settings.refuse_setting(heads_key, fmt::format("is {}, which does not divide the {} heads",
                                                   model.key_heads, model.heads));
  }
  if (model.head_size % 2 != 0) {
    settings.refuse_setting(size_key,
                            fmt::format("is {}, but rope needs an even size", model.head_size));
  }
}

Activation read_activation(Settings& config, const ConfigDefaults& defaults) {
  const std::string name = config.text(defaults.activation_key, defaults.activation);
  // A family's feed-forward network has a gate or lacks it, whatever the config says.
  if ((name == "xielu") == (defaults.activation == "xielu")) {
    if (name == "xielu") return Activation::xielu;
    if (name == "silu" || name == "swish") return Activation::silu;
    if (name == "gelu") return Activation::gelu;
    if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::gelu_tanh;
    if (name == "relu") return Activation::relu;
  }
  config.refuse_setting(
      defaults.activation_key,
      fmt::format("is {}, an activation that is not supported here", in_quotes(name)));
}

/// Checked against the files, since each layer is built before its tensors are looked for.
int64_t layer_count(const Source& source, const std::string& key,
                    std::optional<int64_t> fallback = {}) {
  const int64_t layers = source.settings.whole(key, 1, kMostLayers, fallback);
  int64_t tensors = 0;
  for (const TensorFile& file : source.files) tensors += std::ssize(file.entries());
  if (layers <= tensors) return layers;
  source.settings.refuse_setting(
      key, fmt::format("is {}, but the model has only {} tensors", layers, tensors));
}

int64_t embedding_rows(const Source& source) {
  const TensorFile::Entry* table = source.find("token_embd.weight");
  const std::string& path = source.files.front().path();
  if (table == nullptr) refuse("{}: the tensor 'token_embd.weight' is missing", path);
  if (table->shape.size() != 2 || table->shape[0] < 1 || table->shape[0] > kMostRows) {
    refuse("{}: the tensor 'token_embd.weight' is {}, which is no table of embeddings", path,
           table->shape);
  }
  return table->shape[0];
}

}  // namespace

const TensorFile::Entry* find_tensor(const std::vector<TensorFile>& files, std::string_view name) {
  for (const TensorFile& file : files) {
    if (file.contains(name)) return &file.entry(name);
  }
  return nullptr;
}

Description describe_config(const Source& source, const ConfigDefaults& defaults) {
  Settings& config = source.settings;
  Description model;
  model.vocabulary_size = config.whole("vocab_size", 1, kMostRows, defaults.vocabulary_size);
  model.hidden_size = config.whole("hidden_size", 1, kMostRows, defaults.hidden_size);
  model.feed_forward_size =
      config.whole("intermediate_size", 1, kMostRows, defaults.feed_forward_size);
  model.layers.resize(layer_count(source, "num_hidden_layers", defaults.layers));
  model.heads = config.whole("num_attention_heads", 1, kMostHeads, defaults.heads);
  const bool ungrouped = defaults.key_heads == 0 || config.is_null("num_key_value_heads");
  model.key_heads = config.whole("num_key_value_heads", 1, kMostHeads,
                                 ungrouped ? model.heads : defaults.key_heads);
  model.head_size =
      config.whole("head_dim", 2, kLargestHead,
                   defaults.head_size == 0 ? model.hidden_size / model.heads : defaults.head_size);
  check_heads(config, model, "num_key_value_heads", "head_dim");
  model.max_context_length =
      config.whole("max_position_embeddings", 1, kMostPositions, defaults.max_context_length);
  model.norm_eps = config.positive("rms_norm_eps", defaults.norm_eps);
  model.activation = read_activation(config, defaults);
  model.tied_output =
      config.flag("tie_word_embeddings", defaults.tied_output) && stores_one_table(source);
  config.expect_flag("is_causal", true);
  config.expect("partial_rotary_factor", 1);
  return model;
}

Description describe_gguf(const Source& source, double default_rope_base) {
  Settings& metadata = source.settings;
  metadata.expect("expert_count", 0);
  metadata.expect("expert_used_count", 0);
  metadata.expect_flag("attention.causal", true);

  Description model;
  model.vocabulary_size = metadata.whole("vocab_size", 1, kMostRows, embedding_rows(source));
  model.hidden_size = metadata.whole("embedding_length", 1, kMostRows);
  model.feed_forward_size = metadata.whole("feed_forward_length", 1, kMostRows);
  model.layers.resize(layer_count(source, "block_count"));
  model.heads = metadata.whole("attention.head_count", 1, kMostHeads);
  model.key_heads = metadata.whole("attention.head_count_kv", 1, kMostHeads, model.heads);
  model.head_size =
      metadata.whole("attention.key_length", 2, kLargestHead, model.hidden_size / model.heads);
  check_heads(metadata, model, "attention.head_count_kv", "attention.key_length");
  metadata.expect("attention.value_length", static_cast<double>(model.head_size));
  metadata.expect("rope.dimension_count", static_cast<double>(model.head_size));
  model.max_context_length = metadata.whole("context_length", 1, kMostPositions);
  model.norm_eps = metadata.positive("attention.layer_norm_rms_epsilon");
  if (const double scale = metadata.positive_or_none("attention.scale", 0); scale != 0) {
    model.attention_scale = scale;
  }
  model.rope = read_gguf_rope(metadata, model, default_rope_base);

  model.rope_divisors = source.find("rope_freqs.weight") != nullptr;
  model.tied_output = source.find("output.weight") == nullptr;
  model.query_key_value_bias = source.find("blk.0.attn_q.bias") != nullptr;
  model.attention_output_bias = source.find("blk.0.attn_output.bias") != nullptr;
  model.feed_forward_bias = source.find("blk.0.ffn_up.bias") != nullptr;
  return model;
}

bool stores_one_table(const Source& source) {
  return source.find("lm_head.weight") == nullptr ||
         source.find("model.embed_tokens.weight") == nullptr;
}

void read_attention_bias(Settings& config, Description& model) {
  model.query_key_value_bias = config.flag("attention_bias", false);
  model.attention_output_bias = model.query_key_value_bias;
}

int64_t read_window(Settings& settings, const std::string& key, int64_t fallback) {
  return settings.whole(key, 0, kMostPositions, settings.is_null(key) ? 0 : fallback);
}

void slide_by_period(Description& model, int64_t period) {
  int64_t number = 0;
  for (LayerDescription& layer : model.layers) {
    ++number;
    layer.sliding = model.window != 0 && (period == 0 || number % period != 0);
  }
}

void read_layer_types(Settings& config, Description& model) {
  if (!config.has("layer_types")) return;
  const std::vector<std::string> types = config.texts("layer_types", model.layers.size());
  for (size_t index = 0; index < types.size(); ++index) {
    const bool sliding = types[index] == "sliding_attention";
    if (!sliding && types[index] != "full_attention") {
      config.refuse_setting(
          "layer_types", fmt::format("holds {}, which is not supported", in_quotes(types[index])));
    }
    if (sliding && model.window == 0) {
      config.refuse_setting("layer_types", "has sliding layers, but there is no sliding window");
    }
    model.layers[index].sliding = sliding;
  }
}

void read_gguf_window(Settings& metadata, Description& model, int64_t default_window,
                      int64_t default_period) {
  model.window = read_window(metadata, "attention.sliding_window", default_window);
  const std::string key = "attention.sliding_window_pattern";
  if (!metadata.has(key) || !metadata.is_list(key)) {
    slide_by_period(model, metadata.whole(key, 0, kMostLayers, default_period));
    return;
  }
  const std::vector<double> slides = metadata.numbers(key, model.layers.size());
  for (size_t index = 0; index < slides.size(); ++index) {
    model.layers[index].sliding = model.window != 0 && slides[index] != 0;
  }
}

}  // namespace ferrule::language
