#pragma once

#include <limits>
#include <map>

#include "description.hpp"
#include "loading/settings.hpp"

// A family describes its models, from each of the two formats, with the helpers below.
namespace ferrule::language {

/// Null if no file has it.
const TensorFile::Entry* find_tensor(const std::vector<TensorFile>& files, std::string_view name);

/// What a family reads.
struct Source {
  Settings& settings;
  const std::vector<TensorFile>& files;

  const TensorFile::Entry* find(std::string_view tensor) const {
    return find_tensor(files, tensor);
  }
};

/// From the decoder's name for a layer's child to a folder's.
using LayerNames = std::map<std::string, std::string>;

struct Family {
  /// As in config.json.
  std::string model_type;
  /// As in GGUF. It is empty if such files go by another family's.
  std::string architecture;
  Description (*from_config)(const Source&) = nullptr;
  Description (*from_gguf)(const Source&) = nullptr;
  /// Where they differ from Llama's.
  LayerNames folder_names;
  /// Patterns of a folder's tensors that are not the network's.
  std::vector<std::string> other_tensors;
};

Family apertus_family();
Family gemma2_family();
Family gemma3_family();
Family llama_family();
Family ministral_family();
Family ministral3_family();
Family mistral_family();
Family qwen2_family();
Family qwen3_family();
Family smollm3_family();
Family voxtral_family();

/// The values of keys that config.json lacks.
struct ConfigDefaults {
  int64_t vocabulary_size = 0;
  int64_t hidden_size = 4096;
  int64_t feed_forward_size = 0;
  int64_t layers = 32;
  int64_t heads = 32;
  /// 0: as many as the heads.
  int64_t key_heads = 0;
  /// 0: the hidden size over the heads.
  int64_t head_size = 0;
  int64_t max_context_length = 0;
  double norm_eps = 1e-6;
  bool tied_output = false;
  std::string activation_key = "hidden_act";
  std::string activation = "silu";
};

/// What every family has, except the rope.
Description describe_config(const Source& source, const ConfigDefaults& defaults);
/// What every family has. Biases are those that the file holds.
Description describe_gguf(const Source& source, double default_rope_base = 10000);
/// The same, for the files whose converter interleaves each head's rows for rope.
Description llama_from_gguf(const Source& source);

/// Whether a folder lacks one of the embeddings and the output matrix. If it has both, they
/// overrule tie_word_embeddings, as in transformers.
bool stores_one_table(const Source& source);
/// `attention_bias`, which covers all four projections.
void read_attention_bias(Settings& config, Description& model);
/// 0 if it is null.
int64_t read_window(Settings& settings, const std::string& key, int64_t fallback);
/// Makes all layers slide but each `period`-th; with 0, all of them. Nothing slides without a
/// window.
void slide_by_period(Description& model, int64_t period);
/// Follows `layer_types`, if the config has it.
void read_layer_types(Settings& config, Description& model);
/// The window of a GGUF file, and the layers that keep to it.
void read_gguf_window(Settings& metadata, Description& model, int64_t default_window,
                      int64_t default_period);

inline constexpr int64_t kMostLayers = 1024;
inline constexpr int64_t kMostPositions = std::numeric_limits<int32_t>::max();
/// Older checkpoints store the rope's frequencies, which follow from the config.
inline constexpr const char* kStoredFrequencies = "model.layers.#.self_attn.rotary_emb.inv_freq";

}  // namespace ferrule::language
