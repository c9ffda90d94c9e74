#include "loading/load.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/tape.hpp"
#include "loading/weights.hpp"

namespace ferrule::language {
namespace {

constexpr int64_t kDefaultContextLength = 4096;

Family find_family(const std::string& path, std::string Family::* key, const std::string& name) {
  std::string known;
  for (const Family& family : {apertus_family(), gemma2_family(), gemma3_family(), llama_family(),
                               mistral_family(), qwen2_family(), qwen3_family()}) {
    if ((family.*key).empty()) continue;
    if (family.*key == name) return family;
    known += (known.empty() ? "" : ", ") + family.*key;
  }
  refuse("{}: the architecture {} is not supported; these are: {}", path, in_quotes(name), known);
}

/// A network of placeholders.
LoadedModel build(const Context& context, const std::string& path, const Source& source,
                  Description description, ModelOptions options) {
  source.settings.refuse_leftovers();
  const int64_t most = description.max_context_length;
  if (options.context_length > most) {
    refuse("{}: a context of {} tokens is more than the model's maximum of {}", path,
           options.context_length, most);
  }
  if (options.context_length == 0) options.context_length = std::min(kDefaultContextLength, most);

  size_t stored_bytes = 0;
  for (const TensorFile& file : source.files) {
    for (const TensorFile::Entry& entry : file.entries()) stored_bytes += entry.stored_bytes;
  }
  const nn::Layer network = nn::make<Decoder>(context, description, options).eval().freeze();
  return {.description = std::move(description),
          .network = network,
          .context_length = options.context_length,
          .stored_bytes = stored_bytes};
}

LoadedModel load_folder(const Context& context, const std::string& path,
                        const ModelOptions& options) {
  const std::string config_path = std::filesystem::path(path) / "config.json";
  std::unique_ptr<Settings> config = read_config(config_path);
  // From 4B up, Gemma 3 has its text model beside one for images.
  const bool has_vision = config->text("model_type") == "gemma3";
  const std::string type = has_vision ? "gemma3_text" : config->text("model_type");
  Family family = find_family(config_path, &Family::model_type, type);
  if (config->has("quantization_config")) {
    config->refuse_setting("quantization_config",
                           "is not supported; use unquantized weights, or a GGUF file");
  }
  if (has_vision) {
    config = read_config(config_path, "text_config");
    family.other_tensors = {"vision_tower.*", "multi_modal_projector.*"};
  }
  const std::vector<TensorFile> files = open_weight_folder(context, path);
  const Source source{
      .settings = *config, .files = files, .prefix = has_vision ? "language_model." : ""};
  LoadedModel model = build(context, path, source, family.from_config(source), options);
  model.description.family = family.architecture.empty() ? type : family.architecture;
  std::vector<NamedParameter> parameters =
      with_folder_names(model.network.named_parameters(), family.folder_names);
  for (NamedParameter& named : parameters) named.name.insert(0, source.prefix);
  map_weights(path, parameters, source, family.other_tensors);
  return model;
}

void check_rope_divisors(const std::string& path, const Tensor& divisors) {
  for (const float divisor : divisors.to_vector()) {
    if (std::isfinite(divisor) && divisor > 0) continue;
    refuse("{}: the tensor 'rope_freqs.weight' holds {}, but must be positive", path, divisor);
  }
}

LoadedModel load_gguf(const Context& context, const std::string& path,
                      const ModelOptions& options) {
  const GgufFile file = GgufFile::open(context, path);
  const Family family =
      find_family(path, &Family::architecture, std::string(file.text("general.architecture")));
  const std::unique_ptr<Settings> metadata = read_metadata(file);
  const std::vector<TensorFile> files{file.tensors()};
  const Source source{.settings = *metadata, .files = files};
  LoadedModel model = build(context, path, source, family.from_gguf(source), options);
  model.description.family = family.architecture;
  map_weights(path, model.network.named_parameters(), source, {});
  if (model.description.rope_divisors && context.holds_values()) {
    check_rope_divisors(path, file.tensors().tensor("rope_freqs.weight"));
  }
  return model;
}

}  // namespace

LoadedModel load_model(const Context& context, const std::string& path,
                       const ModelOptions& options) {
  if (options.context_length < 0) {
    refuse("the context length is {}, but cannot be negative", options.context_length);
  }
  if (!is_float(options.cache_dtype)) {
    refuse("the cache's dtype is {}, but must be a float", options.cache_dtype);
  }
  const Tape::Pause pause;
  std::error_code unreadable;  // the GGUF reader names the cause
  LoadedModel model = std::filesystem::is_directory(path, unreadable)
                          ? load_folder(context, path, options)
                          : load_gguf(context, path, options);
  widen_vectors(model.network, model.description.norm_offset);
  model.network.as<Decoder>().apply_rope_divisors();
  return model;
}

}  // namespace ferrule::language
