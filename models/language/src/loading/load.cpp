#include "loading/load.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "adapter/adapter.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/tape.hpp"
#include "loading/ollama.hpp"
#include "loading/tensor_names.hpp"
#include "loading/weights.hpp"

namespace ferrule::language {
namespace {

constexpr int64_t kDefaultContextLength = 4096;

Family find_family(const std::string& path, std::string Family::* key, const std::string& name) {
  std::string known;
  for (const Family& family :
       {apertus_family(), gemma2_family(), gemma3_family(), llama_family(), ministral_family(),
        ministral3_family(), mistral_family(), qwen2_family(), qwen3_family(), smollm3_family(),
        voxtral_family()}) {
    if ((family.*key).empty()) continue;
    if (family.*key == name) return family;
    known += (known.empty() ? "" : ", ") + family.*key;
  }
  refuse("{}: the architecture {} is not supported; these are: {}", path, in_quotes(name), known);
}

/// A network of placeholders.
LoadedModel build(const PartContexts& contexts, const std::string& path, const Source& source,
                  Description description, ModelOptions options) {
  source.settings.refuse_leftovers();
  const double extended = std::min<double>(description.rope.extended_context, kMostPositions);
  const int64_t most = std::max(description.max_context_length, static_cast<int64_t>(extended));
  description.max_context_length = most;
  if (options.context_length > most) {
    refuse("{}: a context of {} tokens is more than the model's maximum of {}", path,
           options.context_length, most);
  }
  if (options.context_length == 0) options.context_length = std::min(kDefaultContextLength, most);

  const nn::Layer network = nn::make<Decoder>(contexts, description, options).eval().freeze();
  return {.description = std::move(description),
          .network = network,
          .context_length = options.context_length,
          .stored_bytes = bytes_stored_in(source.files)};
}

/// The text model's part of a config.json.
struct TextConfig {
  std::unique_ptr<Settings> settings;
  std::string model_type;
  /// Whether the model has a part for images or audio.
  bool has_front_end = false;
  /// What the config of the whole model says, if it has such a part.
  bool ties_output = false;
};

TextConfig read_text_config(const std::string& path) {
  std::unique_ptr<Settings> whole = read_config(path);
  if (whole->has("quantization_config")) {
    whole->refuse_setting("quantization_config",
                          "is not supported; use unquantized weights, or a GGUF file");
  }
  const std::string type = whole->text("model_type");
  if (type != "gemma3" && type != "mistral3" && type != "voxtral") {
    return {.settings = std::move(whole), .model_type = type};
  }
  std::unique_ptr<Settings> part = read_config(path, "text_config");
  std::string part_type = type == "gemma3" ? "gemma3_text" : part->text("model_type", "mistral");
  // Its Llama has defaults of its own.
  if (type == "voxtral" && part->text("model_type", "llama") == "llama") part_type = type;
  return {.settings = std::move(part),
          .model_type = std::move(part_type),
          .has_front_end = true,
          .ties_output = whole->flag("tie_word_embeddings", type != "voxtral")};
}

LoadedModel load_folder(const Context& context, const PartContexts& contexts,
                        const std::string& path, const ModelOptions& options) {
  const std::string config_path = std::filesystem::path(path) / "config.json";
  if (!is_present(config_path) && holds_adapter(path)) {
    refuse("{}: this folder holds only an adapter; name its base model, and this as the adapter",
           path);
  }
  const TextConfig config = read_text_config(config_path);
  const Family family = find_family(config_path, &Family::model_type, config.model_type);
  std::vector<TensorFile> files = open_weight_folder(context, path);
  for (TensorFile& file : files) {
    file = with_names(file, [&](const std::string& name) -> std::optional<std::string> {
      if (config.has_front_end && is_in_front_end(name)) return {};
      return with_usual_prefix(name);
    });
  }
  const Source source{.settings = *config.settings, .files = files};
  Description description = family.from_config(source);
  description.family = family.architecture.empty() ? config.model_type : family.architecture;
  if (config.ties_output && stores_one_table(source)) description.tied_output = true;
  LoadedModel model = build(contexts, path, source, std::move(description), options);
  model.beside_vision = config.has_front_end;
  std::vector<NamedParameter> parameters = model.network.named_parameters();
  for (NamedParameter& named : parameters)
    named.name = folder_name(named.name, family.folder_names);
  map_weights(path, parameters, files, family.other_tensors);
  return model;
}

void check_rope_divisors(const std::string& path, const Tensor& divisors) {
  for (const float divisor : divisors.to_vector()) {
    if (std::isfinite(divisor) && divisor > 0) continue;
    refuse("{}: the tensor 'rope_freqs.weight' holds {}, but must be positive", path, divisor);
  }
}

LoadedModel load_gguf(const Context& context, const PartContexts& contexts, const std::string& path,
                      const ModelOptions& options) {
  const GgufFile file = GgufFile::open(context, path);
  const Family family =
      find_family(path, &Family::architecture, std::string(file.text("general.architecture")));
  const std::unique_ptr<Settings> metadata = read_metadata(file);
  const std::vector<TensorFile> files{with_names(file.tensors(), [](const std::string& name) {
    return is_vision_tensor(name) ? std::nullopt : std::optional(name);
  })};
  const Source source{.settings = *metadata, .files = files};
  LoadedModel model = build(contexts, path, source, family.from_gguf(source), options);
  model.description.family = family.architecture;
  map_weights(path, model.network.named_parameters(), files, {});
  if (model.description.rope_divisors && context.holds_values()) {
    check_rope_divisors(path, file.tensors().tensor("rope_freqs.weight"));
  }
  return model;
}

}  // namespace

LoadedModel load_model(const Context& context, const std::string& path,
                       const ModelOptions& options) {
  return load_placed(context, path, options, place(context, path, options));
}

LoadedModel load_placed(const Context& context, const std::string& path,
                        const ModelOptions& options, const std::optional<Placement>& placement) {
  if (options.context_length < 0) {
    refuse("the context length is {}, but cannot be negative", options.context_length);
  }
  if (!is_float(options.cache_dtype)) {
    refuse("the cache's dtype is {}, but must be a float", options.cache_dtype);
  }
  const Tape::Pause pause;
  std::error_code unreadable;  // the GGUF reader names the cause
  const bool is_folder = std::filesystem::is_directory(path, unreadable);
  const PartContexts contexts(context, placement);
  LoadedModel model = is_folder ? load_folder(context, contexts, path, options)
                                : load_gguf(context, contexts, path, options);
  model.placement = placement;
  widen_vectors(model.network, model.description.norm_offset);
  model.network.as<Decoder>().apply_rope_divisors();
  if (!options.adapter.empty() || (is_folder && holds_adapter(path))) {
    model.adapter = options.adapter.empty() ? path : options.adapter;
    model.stored_bytes += load_adapter(context, model.adapter, model.network, model.description);
  }
  return model;
}

}  // namespace ferrule::language
