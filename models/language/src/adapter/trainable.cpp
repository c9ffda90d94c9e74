#include <cmath>
#include <set>

#include "adapter/adapter.hpp"
#include "adapter/peft_config.hpp"
#include "base/atomic_file.hpp"
#include "base/json.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "ferrule/finetune.hpp"
#include "ferrule/io.hpp"
#include "ferrule/tape.hpp"
#include "loading/load.hpp"

namespace ferrule::language {
namespace {

/// A folder in Hugging Face's cache goes by its repository, which other machines can find too.
std::string published_name(const std::filesystem::path& model) {
  const std::filesystem::path snapshots = (model / "").parent_path().parent_path();
  std::string name = snapshots.parent_path().filename();
  constexpr std::string_view kPrefix = "models--";
  if (snapshots.filename() != "snapshots" || !name.starts_with(kPrefix)) return model;
  name.erase(0, kPrefix.size());
  if (const size_t dashes = name.find("--"); dashes != name.npos) name.replace(dashes, 2, "/");
  return name;
}

constexpr int64_t kUsualRank = 8;

AdapterOptions with_defaults(AdapterOptions options) {
  if (options.rank == 0) options.rank = kUsualRank;
  if (options.alpha == 0) options.alpha = 2 * static_cast<double>(options.rank);
  if (options.rank < 1 || static_cast<double>(options.rank) > kHighestRank) {
    refuse("the adapter's rank must be from 1 to {}, not {}", kHighestRank, options.rank);
  }
  if (!std::isfinite(static_cast<float>(options.alpha)) || options.alpha < 0) {
    refuse("the adapter's alpha must be a positive f32, not {}", options.alpha);
  }
  return options;
}

/// A's values depend on the seed and the site alone, so a folder and its GGUF file start alike.
void add_new_lora(Projection& projection, const AdapterSite& site, const AdapterOptions& options,
                  uint64_t stream) {
  const Parameter a = projection
                          .add_lora({.rank = options.rank,
                                     .scale = options.alpha / static_cast<double>(options.rank),
                                     .interleaved_head_size = site.interleaved_head_size})
                          .a;
  const Shape shape = a.value().shape();
  const double bound = 1 / std::sqrt(static_cast<double>(shape[1]));
  a.assign(a.value().context().random(shape, Distribution::uniform(-bound, bound),
                                      Seed{options.seed, stream}));
}

std::string new_config(const Model& model, const AdapterOptions& options,
                       const std::set<std::string>& projections) {
  // A list of names would reach the projections of the part for images too.
  const Json targets =
      loaded(model).beside_vision
          ? Json(fmt::format(R"(.*language_model\..*\.({}))", join(projections, "|")))
          : Json(projections);
  const Json config{{"peft_type", "LORA"},
                    {"task_type", "CAUSAL_LM"},
                    {"base_model_name_or_path", published_name(model.path())},
                    {"r", options.rank},
                    {"lora_alpha", options.alpha},
                    {"lora_dropout", 0.0},
                    {"bias", "none"},
                    {"target_modules", targets}};
  return config.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// An adapter's config, and the tokenizer that was saved with it.
std::vector<std::pair<std::string, std::string>> companion_files(
    const std::filesystem::path& folder) {
  constexpr size_t kLargestTokenizer = size_t{256} << 20;
  std::vector<std::pair<std::string, std::string>> files;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
                           "chat_template.jinja", kPeftConfigName}) {
    if (is_present(folder / name))
      files.emplace_back(name, read_text(folder / name, kLargestTokenizer));
  }
  return files;
}

}  // namespace

Adapter::Adapter(const Model& model, const AdapterOptions& options) {
  const Tape::Pause pause;
  const LoadedModel& base = loaded(model);
  const bool is_new = base.adapter.empty();
  if (!is_new && (options.rank != 0 || options.alpha != 0)) {
    refuse("{}: this adapter has its own rank and alpha, so give neither", base.adapter);
  }
  const AdapterOptions chosen = with_defaults(options);
  std::string prefix = base.beside_vision ? "model.language_model." : "model.";
  if (!is_new) prefix = trainable_prefix(model.context(), base.adapter);

  std::set<std::string> projections;
  for (const AdapterSite& site : adapter_sites(base.network, base.description)) {
    if (!site.layer) continue;
    auto& projection = base.network.child(site.path).as<Projection>();
    if (is_new) {
      if (projection.lora().a.defined())
        refuse("{}: the model has an Adapter already", model.path());
      add_new_lora(projection, site, chosen, parameters_.size());
      projections.insert(site.module.substr(site.module.rfind('.') + 1));
    }
    if (!projection.lora().a.defined()) continue;
    const std::string name =
        fmt::format("{}{}{}", kPeftPrefix, prefix, site.module.substr(site.module.find("layers.")));
    parameters_.push_back({name + ".lora_A.weight", projection.lora().a});
    parameters_.push_back({name + ".lora_B.weight", projection.lora().b});
  }
  for (const auto& [name, parameter] : parameters_) {
    if (!is_new) parameter.assign(copy(cast(parameter, DType::f32)));
    parameter.unfreeze();
  }
  if (is_new) {
    files_.emplace_back(kPeftConfigName, new_config(model, chosen, projections));
  } else {
    files_ = companion_files(base.adapter);
  }
}

std::vector<Parameter> Adapter::parameters() const {
  return map_to_vector(parameters_, &NamedParameter::parameter);
}

void Adapter::save(const std::string& folder) const {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("{}: cannot make this folder: {}", folder, error.message());
  // The small files are written first and renamed last, so that a full disk replaces none.
  std::vector<std::unique_ptr<AtomicFile>> written;
  for (const auto& [name, text] : files_) {
    written.push_back(std::make_unique<AtomicFile>(std::filesystem::path(folder) / name));
    written.back()->write(text);
  }
  save_weights(parameters_, std::filesystem::path(folder) / kPeftWeightsName, {{"format", "pt"}});
  for (const std::unique_ptr<AtomicFile>& file : written) file->commit();
}

}  // namespace ferrule::language
