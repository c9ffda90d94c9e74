#include "loading/ollama.hpp"

#include <algorithm>
#include <array>

namespace ferrule::language {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 8> kOllamaSpellings{{
    {"rope.freq_base", "rope.global.freq_base"},
    {"rope.freq_base_swa", "rope.local.freq_base"},
    {"rope.scaling.yarn_beta_fast", "rope.scaling.beta_fast"},
    {"rope.scaling.yarn_beta_slow", "rope.scaling.beta_slow"},
    {"rope.scaling.yarn_ext_factor", "rope.scaling.extrapolation_factor"},
    {"rope.scaling.yarn_log_multiplier", "rope.scaling.mscale_all_dim"},
    {"attention.temperature_scale", "rope.scaling_beta"},
    {"attention.key_length", "attention.head_dim"},
}};

class DialectFinder {
 public:
  explicit DialectFinder(const GgufFile& file)
      : file_(file), architecture_(file.text("general.architecture")) {}

  OllamaDialect find() && {
    for (const auto& [usual, ollamas] : kOllamaSpellings) {
      if (!has(ollamas)) continue;
      if (has(usual)) {
        dialect_.corrections[ollamas] = std::nullopt;
      } else {
        dialect_.spellings[usual] = ollamas;
      }
    }
    if (has("attention.head_dim")) correct_llama();
    if (architecture_ == "gemma3" && is_ollamas_gemma3()) correct_gemma3();
    return std::move(dialect_);
  }

 private:
  bool has(const std::string& key) const { return file_.contains(architecture_ + "." + key); }
  double number_or_zero(const std::string& key) const {
    return has(key) ? file_.real(architecture_ + "." + key) : 0;
  }

  /// The converter takes the hidden size over the heads for the rope's size, whatever a head's is.
  void correct_llama() {
    if (number_or_zero("rope.dimension_count") * number_or_zero("attention.head_count") ==
        number_or_zero("embedding_length")) {
      dialect_.corrections["rope.dimension_count"] = std::nullopt;
    }
  }

  bool is_ollamas_gemma3() const {
    return !has("attention.layer_norm_rms_epsilon") || has("rope.local.freq_base") ||
           has("rope.global.freq_base") || has("mm.tokens_per_image") ||
           file_.contains("tokenizer.ggml.add_padding_token") ||
           file_.contains("tokenizer.ggml.add_unknown_token") ||
           std::ranges::any_of(file_.tensors().entries(), is_vision_tensor,
                               &TensorFile::Entry::name);
  }

  /// Ollama mends its own files like this when it loads them.
  void correct_gemma3() {
    if (!has("attention.layer_norm_rms_epsilon")) {
      dialect_.corrections["attention.layer_norm_rms_epsilon"] = 1e-6;
    }
    const double layers = number_or_zero("block_count");
    // The 1B model's file states Gemma 2's cap, which it was not trained with.
    if (layers == 26 && number_or_zero("final_logit_softcapping") == 30) {
      dialect_.corrections["final_logit_softcapping"] = std::nullopt;
    }
    const bool from_4b_up =
        layers == 34 || layers == 48 || layers == 62 || number_or_zero("context_length") >= 131072;
    if (from_4b_up && !has("rope.scaling.factor")) dialect_.corrections["rope.scaling.factor"] = 8;
  }

  const GgufFile& file_;
  std::string architecture_;
  OllamaDialect dialect_;
};

}  // namespace

OllamaDialect find_ollama_dialect(const GgufFile& file) { return DialectFinder(file).find(); }

bool is_vision_key(std::string_view key) {
  return key.starts_with("vision.") || key.starts_with("mm.") || key == "image_token_index" ||
         key == "spatial_merge_size";
}

bool is_vision_tensor(std::string_view name) {
  return name.starts_with("v.") || name.starts_with("mm.");
}

}  // namespace ferrule::language
