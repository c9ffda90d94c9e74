#include "adapter/adapter.hpp"

#include <filesystem>

#include "adapter/peft_config.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "loading/tensor_names.hpp"
#include "loading/weights.hpp"

namespace ferrule::language {
namespace {

TensorFile open_adapter_weights(const Context& context, const std::filesystem::path& folder,
                                bool skips_vision = true) {
  const std::filesystem::path file = folder / kPeftWeightsName;
  if (!is_present(file) && is_present(folder / "adapter_model.bin")) {
    refuse(
        "{}: its weights are in \"adapter_model.bin\", a Python pickle; save them as safetensors",
        folder.string());
  }
  return with_names(read_safetensors(context, file),
                    [=](std::string_view name) -> std::optional<std::string> {
                      if (name.starts_with(kPeftPrefix)) name.remove_prefix(kPeftPrefix.size());
                      if (skips_vision && is_in_vision_tower(name)) return {};
                      return std::string(name);
                    });
}

/// What stands before "layers." in the adapter's names. Its config's patterns expect the same.
std::string prefix_of_layers(const TensorFile& file) {
  for (const TensorFile::Entry& entry : file.entries()) {
    if (!with_usual_prefix(entry.name).starts_with("model.layers.")) continue;
    return entry.name.substr(0, entry.name.find("layers."));
  }
  return "model.";
}

/// PEFT stores the embeddings or the output matrix if it trained, adapted or resized them.
void add_stored_tables(const TensorFile& file, const PeftConfig& config, const nn::Layer& decoder,
                       bool tied, std::vector<NamedParameter>& parameters) {
  const Parameter embeddings = decoder.parameter("token_embd.weight");
  const auto output = [&] {
    if (!tied || config.keeps_tables_tied || !(config.saves_embeddings || config.saves_output)) {
      return decoder.parameter("output.weight");
    }
    Parameter own = decoder.child("output").as<Projection>().untie();
    if (!config.saves_output) own.assign(embeddings.value());
    return own;
  }();
  const auto add = [&](const char* stored, const Parameter& own, bool required) {
    if (required || file.contains(stored)) parameters.push_back({stored, own});
  };
  add("lm_head.base_layer.weight", output, false);
  add("lm_head.weight", output, config.saves_output);
  add("model.embed_tokens.weight", embeddings, config.saves_embeddings);
}

}  // namespace

std::vector<AdapterSite> adapter_sites(const nn::Layer& decoder, const Description& model) {
  constexpr std::string_view kWeight = ".weight";
  std::vector<AdapterSite> sites;
  for (const auto& [name, parameter] : decoder.named_parameters()) {
    if (parameter.value().rank() != 2 || name == "token_embd.weight" ||
        name.find(".lora_") != std::string::npos) {
      continue;
    }
    AdapterSite& site = sites.emplace_back(AdapterSite{.path = name, .module = folder_name(name)});
    site.path.resize(site.path.size() - kWeight.size());
    site.module.resize(site.module.size() - kWeight.size());
    if (name.starts_with("blk.")) site.layer = std::stoi(name.substr(name.find('.') + 1));
    if (model.interleaved_rope &&
        (site.path.ends_with("attn_q") || site.path.ends_with("attn_k"))) {
      site.interleaved_head_size = model.head_size;
    }
  }
  return sites;
}

std::string trainable_prefix(const Context& context, const std::string& folder) {
  const TensorFile file =
      read_safetensors(context, std::filesystem::path(folder) / kPeftWeightsName);
  for (const TensorFile::Entry& entry : file.entries()) {
    std::string_view name = entry.name;
    if (name.starts_with(kPeftPrefix)) name.remove_prefix(kPeftPrefix.size());
    if (with_usual_prefix(name).starts_with("model.layers.")) continue;
    refuse(
        "{}: it has the tensor {}, but only an adapter of the text's blocks can be trained further",
        file.path(), in_quotes(entry.name));
  }
  return prefix_of_layers(open_adapter_weights(context, folder));
}

bool holds_adapter(const std::string& folder) {
  return is_present(std::filesystem::path(folder) / kPeftConfigName);
}

size_t load_adapter(const Context& context, const std::string& folder, const nn::Layer& decoder,
                    const Description& model) {
  if (!holds_adapter(folder)) {
    refuse("{}: an adapter must be a folder with an {}, as PEFT saves it", folder, kPeftConfigName);
  }
  const std::string config_path = std::filesystem::path(folder) / kPeftConfigName;
  const PeftConfig config = read_peft_config(config_path);
  // Voxtral's projector has the name of a vision model's, but it does run.
  const TensorFile stored = open_adapter_weights(context, folder, model.family != "voxtral");
  const std::string prefix = prefix_of_layers(stored);
  const std::vector<TensorFile> files{with_names(stored, with_usual_prefix)};

  std::vector<NamedParameter> parameters;
  for (const AdapterSite& site : adapter_sites(decoder, model)) {
    const std::string a = site.module + ".lora_A.weight";
    // Without a list of targets, the tensors tell.
    if (!config.targets && !files.front().contains(a)) continue;
    const std::string module =
        site.layer ? prefix + site.module.substr(site.module.find("layers.")) : site.module;
    blame(config_path, [&] {
      if (!config.adapts(module, site.layer)) return;
      LoraOptions options = config.options_of(module);
      options.interleaved_head_size = site.interleaved_head_size;
      const Projection::Lora lora = decoder.child(site.path).as<Projection>().add_lora(options);
      parameters.push_back({a, lora.a});
      parameters.push_back({site.module + ".lora_B.weight", lora.b});
    });
  }
  if (parameters.empty()) {
    refuse("{}: target_modules names none of the model's projections, such as \"q_proj\"",
           config_path);
  }
  add_stored_tables(files.front(), config, decoder, model.tied_output, parameters);
  try {
    map_weights(stored.path(), parameters, files, {});
  } catch (const InputError& error) {
    refuse("{}; check that the adapter and its {} were made for this model", error.what(),
           kPeftConfigName);
  }
  decoder.freeze();
  return bytes_stored_in(files);
}

}  // namespace ferrule::language
