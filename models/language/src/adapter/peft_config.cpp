#include "adapter/peft_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json.hpp"
#include "base/refuse.hpp"

namespace ferrule::language {
namespace {

constexpr size_t kMostPatterns = 4'096;

constexpr std::array kReadKeys{
    "peft_type",       "task_type",           "init_lora_weights", "target_modules",
    "exclude_modules", "layers_to_transform", "layers_pattern",    "r",
    "rank_pattern",    "lora_alpha",          "alpha_pattern",     "use_rslora",
    "modules_to_save", "ensure_weight_tying"};
/// Notes, what only training reads, and what counts only beside an option that is refused. PEFT
/// itself turns fan_in_fan_out off for these models' layers.
constexpr std::array kInertKeys{
    "auto_mapping",  "base_model_name_or_path", "revision",      "peft_version", "inference_mode",
    "lora_dropout",  "runtime_config",          "eva_config",    "loftq_config", "corda_config",
    "megatron_core", "qalora_group_size",       "fan_in_fan_out"};

[[noreturn]] void refuse_option(std::string_view key, std::string_view problem) {
  refuse("the option {} {}", in_quotes(key), problem);
}

bool is_switched_off(const Json& value) {
  return value.empty() || value == false || value == "none";
}

void check_method(const Json& config) {
  if (const Json& method = member(config, "peft_type"); method != "LORA") {
    refuse_option("peft_type",
                  fmt::format("is {}, but only \"LORA\" is supported", shortened(method.dump())));
  }
  if (const Json& task = member(config, "task_type"); !task.is_null() && task != "CAUSAL_LM") {
    refuse_option("task_type", fmt::format("is {}, but only \"CAUSAL_LM\" generates text",
                                           shortened(task.dump())));
  }
  const Json& start = member(config, "init_lora_weights");
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal") {
    refuse_option(
        "init_lora_weights",
        fmt::format("is {}, which is not supported, since such methods may change the base "
                    "weights too; convert the adapter to plain LoRA, or merge it",
                    shortened(start.dump())));
  }
  for (const auto& [key, value] : config.items()) {
    if (is_switched_off(value) || std::ranges::count(kReadKeys, key) != 0 ||
        std::ranges::count(kInertKeys, key) != 0) {
      continue;
    }
    refuse_option(key, "is not supported; merge the adapter into its model with PEFT");
  }
}

/// A list, or one value that stands for a list of it.
Json as_list(const Json& value) {
  if (value.is_array()) return value;
  return value.is_null() ? Json::array() : Json::array({value});
}

PeftConfig::Modules read_modules(const Json& config, const char* key) {
  const Json& value = member(config, key);
  if (value == "all-linear") return {.expression = NameRegex(".*_proj")};
  if (value.is_string()) {
    return {.expression = blame(key, [&] { return NameRegex(value.get<std::string>()); })};
  }
  PeftConfig::Modules modules;
  for (const Json& name : as_list(value)) {
    if (!name.is_string()) refuse_option(key, "must be a list of names, or a regular expression");
    modules.endings.push_back(name.get<std::string>());
  }
  return modules;
}

std::vector<int64_t> read_layers(const Json& config) {
  std::vector<int64_t> layers;
  for (const Json& index : as_list(member(config, "layers_to_transform"))) {
    if (!index.is_number_integer()) refuse_option("layers_to_transform", "must hold whole numbers");
    layers.push_back(index.get<int64_t>());
  }
  const Json names = as_list(member(config, "layers_pattern"));
  if (!layers.empty() && !names.empty() && std::ranges::count(names, Json("layers")) == 0) {
    refuse_option("layers_pattern", "must be \"layers\" for these models");
  }
  return layers;
}

double read_alpha(std::string_view key, const Json& value) {
  if (!value.is_number()) refuse_option(key, "must give a number");
  return value.get<double>();
}

double read_rank(std::string_view key, const Json& value) {
  const double rank = read_alpha(key, value);
  if (rank >= 1 && rank <= kHighestRank && rank == std::floor(rank)) return rank;
  refuse_option(key, fmt::format("gives the rank {}, but that must be a whole number from 1 to {}",
                                 rank, kHighestRank));
}

PeftConfig::Patterned read_patterned(const Json& config, const char* key, const char* patterns_key,
                                     double (*read)(std::string_view, const Json&)) {
  PeftConfig::Patterned number;
  if (config.contains(key)) number.usual = read(key, config.at(key));
  const Json& patterns = member(config, patterns_key);
  if (patterns.is_null()) return number;
  if (!patterns.is_object() || patterns.size() > kMostPatterns) {
    refuse_option(patterns_key,
                  fmt::format("must be an object of at most {} patterns", kMostPatterns));
  }
  for (const auto& pattern : patterns.items()) {
    // A pattern matches a name's last parts.
    number.exceptions.emplace_back(
        blame(patterns_key, [&] { return NameRegex(R"((.*\.)?()" + pattern.key() + ")"); }),
        read(patterns_key, pattern.value()));
  }
  return number;
}

bool read_switch(const Json& config, const char* key) {
  const Json& value = member(config, key);
  if (!value.is_null() && !value.is_boolean()) refuse_option(key, "must be true or false");
  return value == true;
}

void read_saved_modules(const Json& config, PeftConfig& read) {
  for (const Json& item : as_list(member(config, "modules_to_save"))) {
    const std::string name = item.is_string() ? item.get<std::string>() : "";
    const std::string last = name.substr(name.rfind('.') + 1);
    if (last != "embed_tokens" && last != "lm_head") {
      refuse_option("modules_to_save",
                    fmt::format("names {}, but only \"embed_tokens\" and \"lm_head\" are "
                                "supported; merge the adapter into its model with PEFT",
                                shortened(item.dump())));
    }
    (last == "lm_head" ? read.saves_output : read.saves_embeddings) = true;
  }
}

}  // namespace

bool PeftConfig::Modules::contains(std::string_view module) const {
  if (expression) return expression->matches(module);
  return std::ranges::any_of(endings, [&](const std::string& ending) {
    return module == ending || module.ends_with("." + ending);
  });
}

double PeftConfig::Patterned::of(std::string_view module) const {
  for (const auto& [pattern, number] : exceptions) {
    if (pattern.matches(module)) return number;
  }
  return usual;
}

bool PeftConfig::adapts(std::string_view module, std::optional<int64_t> layer) const {
  if (!layer && saves_output) return false;
  if (excluded.contains(module) || (targets && !targets->contains(module))) return false;
  // A module that is named in full is adapted in any layer.
  return layers.empty() || (layer && std::ranges::count(layers, *layer) != 0) ||
         (targets && std::ranges::count(targets->endings, module) != 0);
}

LoraOptions PeftConfig::options_of(std::string_view module) const {
  const double size = rank.of(module);
  return {.rank = static_cast<int64_t>(size),
          .scale = alpha.of(module) / (rank_stabilized ? std::sqrt(size) : size)};
}

PeftConfig read_peft_config(const std::string& path) {
  const Json config = read_json(path, kLargestPeftConfig);
  return blame(path, [&] {
    if (!config.is_object()) refuse("it is not a JSON object");
    check_method(config);
    PeftConfig read{.excluded = read_modules(config, "exclude_modules"),
                    .layers = read_layers(config),
                    .rank = read_patterned(config, "r", "rank_pattern", read_rank),
                    .alpha = read_patterned(config, "lora_alpha", "alpha_pattern", read_alpha),
                    .rank_stabilized = read_switch(config, "use_rslora"),
                    .keeps_tables_tied = read_switch(config, "ensure_weight_tying")};
    read_saved_modules(config, read);
    if (!member(config, "target_modules").is_null()) {
      read.targets = read_modules(config, "target_modules");
      if (read.targets->contains("model.embed_tokens")) {
        refuse_option("target_modules",
                      "names \"embed_tokens\", which is not supported; merge the adapter into its "
                      "model with PEFT");
      }
    }
    return read;
  });
}

}  // namespace ferrule::language
