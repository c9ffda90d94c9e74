#pragma once

#include "decoder/projection.hpp"
#include "description.hpp"

namespace ferrule::language {

inline constexpr const char* kPeftConfigName = "adapter_config.json";
inline constexpr const char* kPeftWeightsName = "adapter_model.safetensors";
inline constexpr std::string_view kPeftPrefix = "base_model.model.";

/// One of a decoder's projections.
struct AdapterSite {
  /// Such as "blk.0.attn_q".
  std::string path;
  /// As in transformers and PEFT, such as "model.layers.0.self_attn.q_proj".
  std::string module;
  /// Nothing for the output matrix.
  std::optional<int64_t> layer;
  /// For LoraOptions.
  int64_t interleaved_head_size = 0;
};

/// Every place of a decoder that can take an update.
std::vector<AdapterSite> adapter_sites(const nn::Layer& decoder, const Description& model);

/// What stands before "layers." in the names of this folder's adapter, if one can be trained.
std::string trainable_prefix(const Context& context, const std::string& folder);

/// Whether the folder has an adapter_config.json.
bool holds_adapter(const std::string& folder);

/// Gives the decoder the PEFT LoRA adapter in this folder, mapped and frozen, and returns the bytes
/// that it stores. An adapter that would not run as in PEFT is an InputError.
size_t load_adapter(const Context& context, const std::string& folder, const nn::Layer& decoder,
                    const Description& model);

}  // namespace ferrule::language
