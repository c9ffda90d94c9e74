#include "loading/tensor_names.hpp"

namespace ferrule::language {
namespace {

std::string_view without_wrappers(std::string_view name) {
  while (name.starts_with("model.") || name.starts_with("language_model.")) {
    name.remove_prefix(name.find('.') + 1);
  }
  return name;
}

}  // namespace

std::string folder_name(std::string name, const LayerNames& exceptions) {
  static const LayerNames kUsual{{"token_embd", "model.embed_tokens"},
                                 {"output_norm", "model.norm"},
                                 {"output", "lm_head"},
                                 {"attn_norm", "input_layernorm"},
                                 {"attn_q", "self_attn.q_proj"},
                                 {"attn_k", "self_attn.k_proj"},
                                 {"attn_v", "self_attn.v_proj"},
                                 {"attn_q_norm", "self_attn.q_norm"},
                                 {"attn_k_norm", "self_attn.k_norm"},
                                 {"attn_output", "self_attn.o_proj"},
                                 {"ffn_norm", "post_attention_layernorm"},
                                 {"ffn_gate", "mlp.gate_proj"},
                                 {"ffn_up", "mlp.up_proj"},
                                 {"ffn_down", "mlp.down_proj"}};
  // A name is "[blk.N.]LAYER.weight" or "[blk.N.]LAYER.bias".
  const size_t end = name.rfind('.');
  const size_t start = name.rfind('.', end - 1) + 1;
  const std::string layer = name.substr(start, end - start);
  name.replace(start, end - start, (exceptions.contains(layer) ? exceptions : kUsual).at(layer));
  if (start != 0) name.replace(0, name.find('.'), "model.layers");
  return name;
}

std::string with_usual_prefix(std::string_view name) {
  const std::string_view bare = without_wrappers(name);
  const std::string_view part = bare.substr(0, bare.find('.'));
  if (part == "lm_head") return std::string(bare);
  const bool is_known = part == "layers" || part == "embed_tokens" || part == "norm";
  return is_known ? std::string("model.").append(bare) : std::string(name);
}

bool is_in_vision_tower(std::string_view name) {
  const std::string_view bare = without_wrappers(name);
  return bare.starts_with("vision_tower.") || bare.starts_with("multi_modal_projector.");
}

bool is_in_front_end(std::string_view name) {
  return is_in_vision_tower(name) || without_wrappers(name).starts_with("audio_tower.");
}

TensorFile with_names(const TensorFile& file,
                      const std::function<std::optional<std::string>(const std::string&)>& rename) {
  std::vector<TensorFile::Entry> entries;
  for (const TensorFile::Entry& entry : file.entries()) {
    if (std::optional<std::string> name = rename(entry.name)) {
      entries.emplace_back(entry).name = *std::move(name);
    }
  }
  return {file.path(), std::move(entries), {}};
}

}  // namespace ferrule::language
