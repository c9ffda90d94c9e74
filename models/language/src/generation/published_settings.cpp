#include "generation/published_settings.hpp"

#include <cmath>
#include <filesystem>
#include <set>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "ferrule/gguf.hpp"

namespace ferrule::language {
namespace {

constexpr double kLargestCount = std::numeric_limits<int32_t>::max();
constexpr SamplingOptions kTransformersSampling{.temperature = 1, .top_k = 50};
constexpr SamplingOptions kLlamaCppSampling{
    .temperature = 0.8, .top_k = 40, .top_p = 0.95, .min_p = 0.05};
constexpr int64_t kLlamaCppPenaltyTokens = 64;

/// Checked numbers from a JSON object or from GGUF metadata.
struct SamplingNumbers {
  std::optional<double> real(const std::string& key, double least, double most) const {
    const std::optional<double> value = find(key);
    if (!value || (*value >= least && *value <= most)) return value;
    refuse("{}: the setting {} is {}, but must be from {} to {}", path, in_quotes(key), *value,
           least, most);
  }
  /// -1 means "all", as 0 does here.
  std::optional<int64_t> count(const std::string& key) const {
    const std::optional<double> value = real(key, -1, kLargestCount);
    if (!value) return std::nullopt;
    if (*value != std::floor(*value)) {
      refuse("{}: the setting {} is {}, but must be a whole number", path, in_quotes(key), *value);
    }
    return std::max<int64_t>(static_cast<int64_t>(*value), 0);
  }
  GenerationSettings sampling(const std::string& prefix, const std::string& temperature,
                              const std::string& penalty) const {
    return {.temperature = real(prefix + temperature, 0, 1e6),
            .top_k = count(prefix + "top_k"),
            .top_p = real(prefix + "top_p", 0, 1),
            .min_p = real(prefix + "min_p", 0, 1),
            .repeat_penalty = real(prefix + penalty, 1e-6, 1e6)};
  }

  std::string path;
  std::function<std::optional<double>(const std::string&)> find;
};

/// llama.cpp runs only the samplers that this list names. Their order is not followed here.
void keep_listed_samplers(std::string_view list, GenerationSettings& given) {
  std::string letters = ascii_lower(list);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
  const std::vector<std::string> parts = split_text(letters, ';');
  const std::set<std::string> names(parts.begin(), parts.end());
  if (!names.contains("temperature") && !names.contains("temp")) given.temperature = 1;
  if (!names.contains("topk")) given.top_k = 0;
  if (!names.contains("topp") && !names.contains("nucleus")) given.top_p = 1;
  if (!names.contains("minp")) given.min_p = 0;
  if (!names.contains("penalties")) given.repeat_penalty = 1;
}

PublishedSettings read_gguf_sampling(const GgufFile& file) {
  const std::string prefix = "general.sampling.";
  const SamplingNumbers numbers{file.path(), [&file](const std::string& key) {
                                  return file.contains(key) ? std::optional(file.real(key))
                                                            : std::nullopt;
                                }};
  PublishedSettings settings{.path = file.path(),
                             .given = numbers.sampling(prefix, "temp", "penalty_repeat"),
                             .implied = kLlamaCppSampling};
  GenerationSettings& given = settings.given;
  given.repeat_last_n = numbers.count(prefix + "penalty_last_n");
  if (numbers.find(prefix + "penalty_last_n") == 0) {
    given.repeat_penalty = 1;
  } else if (given.repeat_penalty && !given.repeat_last_n) {
    given.repeat_last_n = kLlamaCppPenaltyTokens;
  }
  if (const std::string key = prefix + "sequence"; file.contains(key) && !file.text(key).empty()) {
    keep_listed_samplers(file.text(key), given);
  }
  if (given.temperature || given.top_k || given.top_p || given.min_p) settings.samples = true;
  for (const std::string& key : {prefix + "mirostat", prefix + "xtc_probability"}) {
    if (numbers.find(key).value_or(0) != 0) settings.unsupported_when_sampling.push_back(key);
  }
  return settings;
}

/// The keys that are set to something else than their value in `off`.
std::vector<std::string> switched_on(const Json& config, const Json& off) {
  std::vector<std::string> keys;
  for (const auto& [key, neutral] : off.items()) {
    const Json& value = member(config, key);
    if (!value.empty() && value != neutral) keys.push_back(key);  // null is empty too
  }
  return keys;
}

std::vector<std::string> read_stop_strings(const std::string& path, const Json& value) {
  std::vector<std::string> strings;
  for (const Json& item : value) {  // A lone string is its own only item.
    if (value.is_object() || !item.is_string() || item.get<std::string>().empty()) {
      refuse("{}: the setting \"stop_strings\" must be a text or a list of them, none empty", path);
    }
    strings.push_back(item.get<std::string>());
  }
  return strings;
}

PublishedSettings read_generation_config(const std::string& path) {
  const Json config = read_json(path, 4'000'000);
  if (!config.is_object()) refuse("{}: it is not a JSON object", path);
  const SamplingNumbers numbers{path, [&](const std::string& key) -> std::optional<double> {
                                  const Json& value = member(config, key);
                                  if (value.is_null()) return std::nullopt;
                                  if (!value.is_number())
                                    refuse("{}: the setting {} must be a number", path,
                                           in_quotes(key));
                                  return value.get<double>();
                                }};
  PublishedSettings settings{.path = path,
                             .given = numbers.sampling("", "temperature", "repetition_penalty"),
                             .implied = kTransformersSampling};
  if (settings.given.repeat_penalty) settings.given.repeat_last_n = 0;
  if (const Json& samples = member(config, "do_sample"); !samples.is_null()) {
    if (!samples.is_boolean()) refuse("{}: the setting \"do_sample\" must be true or false", path);
    settings.samples = samples.get<bool>();
  }
  settings.given.stop_strings = read_stop_strings(path, member(config, "stop_strings"));
  if (numbers.find("max_new_tokens") > 0) {
    settings.given.max_tokens = numbers.count("max_new_tokens");
  }

  // The rest of what transformers' generate() acts on, but for max_length: files hold 20 or the
  // model's context there, and neither is meant to end a chat.
  settings.unsupported = switched_on(config, Json::parse(R"({
      "bad_words_ids": null, "begin_suppress_tokens": null, "constraints": null,
      "dola_layers": null, "encoder_no_repeat_ngram_size": 0, "encoder_repetition_penalty": 1,
      "exponential_decay_length_penalty": null, "force_words_ids": null,
      "forced_bos_token_id": null, "forced_eos_token_id": null, "guidance_scale": 1,
      "max_time": null, "min_new_tokens": 0, "no_repeat_ngram_size": 0,
      "num_beams": 1, "sequence_bias": null, "suppress_tokens": null,
      "token_healing": false, "watermarking_config": null})"));
  // This length counts the prompt, which has a token at least.
  if (numbers.find("min_length") > 1) settings.unsupported.emplace_back("min_length");
  // Contrastive search takes the place of greedy decoding alone.
  if (settings.samples != true && numbers.find("penalty_alpha") > 0) {
    settings.unsupported.emplace_back("penalty_alpha");
  }
  settings.unsupported_when_sampling = switched_on(
      config,
      Json::parse(R"({"epsilon_cutoff": 0, "eta_cutoff": 0, "top_h": null, "typical_p": 1})"));
  return settings;
}

}  // namespace

PublishedSettings read_published_settings(const Model& model) {
  const std::filesystem::path path = model.path();
  if (is_gguf(path)) return read_gguf_sampling(GgufFile::open(model.context(), path));
  for (const char* name : {"generation_config.json", "config.json"}) {
    if (is_present(path / name)) return read_generation_config(path / name);
  }
  return {};
}

}  // namespace ferrule::language
