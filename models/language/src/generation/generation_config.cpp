#include "base/refuse.hpp"
#include "generation/published_settings.hpp"

namespace ferrule::language {
namespace {

/// Small models soon repeat themselves without the penalty, and still reuse phrases if it looks
/// back only 64 tokens. Over the whole chat, it would always fall on the token that ends a turn.
constexpr SamplingOptions kChatSampling{
    .temperature = 0.7, .top_k = 40, .min_p = 0.05, .repeat_penalty = 1.1, .repeat_last_n = 256};

void apply_settings(const GenerationSettings& given, GenerationConfig& config) {
  SamplingOptions& sampling = config.sampling;
  sampling.temperature = given.temperature.value_or(sampling.temperature);
  sampling.top_k = given.top_k.value_or(sampling.top_k);
  sampling.top_p = given.top_p.value_or(sampling.top_p);
  sampling.min_p = given.min_p.value_or(sampling.min_p);
  sampling.repeat_penalty = given.repeat_penalty.value_or(sampling.repeat_penalty);
  sampling.repeat_last_n = given.repeat_last_n.value_or(sampling.repeat_last_n);
  config.options.max_tokens = given.max_tokens.value_or(config.options.max_tokens);
  if (!given.stop_strings.empty()) config.options.stop_strings = given.stop_strings;
}

void refuse_unsupported(const std::string& path, const std::vector<std::string>& keys) {
  if (keys.empty()) return;
  refuse(
      "{}: the setting {} changes the text, and is not supported; remove it, or do without the "
      "model's settings (--ignore-model-settings)",
      path, in_quotes(keys.front()));
}

}  // namespace

GenerationConfig generation_config(const Model& model, const GenerationSettings& settings) {
  PublishedSettings file =
      settings.ignore_model_settings ? PublishedSettings{} : read_published_settings(model);
  GenerationConfig config;
  if (file.samples.value_or(false)) {
    config.sampling = file.implied;
  } else if (!file.samples && settings.chat && settings.temperature != 0) {
    config.sampling = kChatSampling;
  } else {
    file.given.temperature.reset();  // as transformers does without do_sample
  }
  apply_settings(file.given, config);
  apply_settings(settings, config);
  config.sampling.seed = settings.seed;

  refuse_unsupported(file.path, file.unsupported);
  if (config.sampling.temperature != 0)
    refuse_unsupported(file.path, file.unsupported_when_sampling);
  return config;
}

}  // namespace ferrule::language
