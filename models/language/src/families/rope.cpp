#include "families/rope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/quoting.hpp"

namespace ferrule::language {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;

/// `share` runs from 0, which keeps the frequency, to 1, which divides it by the factor.
double slowed(double frequency, double factor, double share) {
  return std::lerp(frequency, frequency / factor, std::clamp(share, 0.0, 1.0));
}

Rope linear_rope(int64_t head_size, double base, double factor) {
  Rope rope = plain_rope(head_size, base);
  for (double& frequency : rope.frequencies) frequency /= factor;
  return rope;
}

struct YarnScaling {
  double factor;
  double original_context;
  double fast_turns;
  double slow_turns;
  double magnitude;
  bool whole_pairs = true;
};

double yarn_magnitude(double factor, double weight = 1) {
  return factor <= 1 ? 1 : 1 + (0.1 * weight * std::log(factor));
}

/// `weight` and `weight_of_all` are mscale and mscale_all_dim, which count only together.
double yarn_magnitude(double factor, double weight, double weight_of_all) {
  if (weight == 0 || weight_of_all == 0) return yarn_magnitude(factor);
  return yarn_magnitude(factor, weight) / yarn_magnitude(factor, weight_of_all);
}

Rope yarn_rope(int64_t head_size, double base, const YarnScaling& yarn) {
  const auto size = static_cast<double>(head_size);
  const auto pair_that_turns = [&](double turns) {
    return size / 2 * std::log(yarn.original_context / (turns * kFullTurn)) / std::log(base);
  };
  double first = pair_that_turns(yarn.fast_turns);
  double last = pair_that_turns(yarn.slow_turns);
  first = std::max(yarn.whole_pairs ? std::floor(first) : first, 0.0);
  last = std::min(yarn.whole_pairs ? std::ceil(last) : last, size - 1);
  const double span = first == last ? 0.001 : last - first;

  Rope rope = plain_rope(head_size, base);
  rope.magnitude = yarn.magnitude;
  rope.extended_context = yarn.factor * yarn.original_context;
  double pair = 0;
  for (double& frequency : rope.frequencies) {
    frequency = slowed(frequency, yarn.factor, (pair++ - first) / span);
  }
  return rope;
}

double read_base(Settings& settings, const std::string& key, double fallback) {
  const double base = settings.positive(key, fallback);
  if (base <= 1) settings.refuse_setting(key, fmt::format("is {}, but must exceed 1", base));
  return base;
}

double read_original_context(Settings& config, const Description& model, const std::string& key) {
  const std::string name = "original_max_position_embeddings";
  return config.positive(
      name, config.positive(key + "." + name, static_cast<double>(model.max_context_length)));
}

Llama3Scaling read_llama3(Settings& config, const Description& model, const std::string& key) {
  const Llama3Scaling scaling{.factor = config.positive(key + ".factor"),
                              .low_turns = config.positive(key + ".low_freq_factor"),
                              .high_turns = config.positive(key + ".high_freq_factor"),
                              .original_context = read_original_context(config, model, key)};
  if (scaling.high_turns < scaling.low_turns) {
    config.refuse_setting(key + ".high_freq_factor", "is less than low_freq_factor");
  }
  return scaling;
}

YarnScaling read_yarn(Settings& config, const Description& model, const std::string& key) {
  const double original = read_original_context(config, model, key);
  const double factor =
      config.positive(key + ".factor", static_cast<double>(model.max_context_length) / original);
  const double magnitude = yarn_magnitude(factor, config.positive_or_none(key + ".mscale", 0),
                                          config.positive_or_none(key + ".mscale_all_dim", 0));
  // transformers reads none of these. attn_factor is vLLM's.
  for (const char* name : {".finetuned", ".attn_factor", ".max_position_embeddings"}) {
    config.ignore(key + name);
  }
  config.expect(key + ".extrapolation_factor", 1);
  return {.factor = factor,
          .original_context = original,
          .fast_turns = config.positive(key + ".beta_fast", 32),
          .slow_turns = config.positive(key + ".beta_slow", 1),
          .magnitude = config.positive(key + ".attention_factor", magnitude),
          .whole_pairs = config.flag(key + ".truncate", true)};
}

[[noreturn]] void refuse_type(const Settings& settings, const std::string& key,
                              const std::string& type) {
  settings.refuse_setting(key,
                          fmt::format("is {}, a rope type that is not supported", in_quotes(type)));
}

}  // namespace

Rope plain_rope(int64_t head_size, double base) {
  Rope rope;
  for (int64_t index = 0; index < head_size; index += 2) {
    rope.frequencies.push_back(
        std::pow(base, -static_cast<double>(index) / static_cast<double>(head_size)));
  }
  return rope;
}

Rope llama3_rope(int64_t head_size, double base, const Llama3Scaling& scaling) {
  Rope rope = plain_rope(head_size, base);
  for (double& frequency : rope.frequencies) {
    const double turns = scaling.original_context * frequency / kFullTurn;
    if (turns >= scaling.high_turns) continue;
    frequency = slowed(frequency, scaling.factor,
                       (scaling.high_turns - turns) / (scaling.high_turns - scaling.low_turns));
  }
  return rope;
}

Rope read_rope_object(Settings& config, const Description& model, const std::string& key,
                      double base) {
  config.ignore(key);
  config.ignore(key + ".type");
  config.expect(key + ".partial_rotary_factor", 1);
  base = read_base(config, key + ".rope_theta", base);
  const std::string type_key = key + (config.has(key + ".rope_type") ? ".rope_type" : ".type");
  const std::string type = config.text(type_key, "default");
  const int64_t size = model.head_size;
  if (type == "default") return plain_rope(size, base);
  if (type == "linear") return linear_rope(size, base, config.positive(key + ".factor"));
  if (type == "llama3") return llama3_rope(size, base, read_llama3(config, model, key));
  if (type == "yarn") return yarn_rope(size, base, read_yarn(config, model, key));
  refuse_type(config, type_key, type);
}

Rope read_config_rope(Settings& config, const Description& model, double default_base) {
  const double base = read_base(config, "rope_theta", default_base);
  if (!config.has("rope_scaling")) return read_rope_object(config, model, "rope_parameters", base);
  Rope rope = read_rope_object(config, model, "rope_scaling", base);
  if (config.has("rope_parameters") &&
      read_rope_object(config, model, "rope_parameters", base) != rope) {
    config.refuse_setting("rope_scaling", "disagrees with rope_parameters; remove one of them");
  }
  return rope;
}

double read_gguf_original_context(Settings& metadata, const Description& model) {
  const double original = metadata.positive_or_none("rope.scaling.original_context_length", 0);
  return original != 0 ? original : static_cast<double>(model.max_context_length);
}

Rope read_gguf_rope(Settings& metadata, const Description& model, double default_base) {
  const double base = read_base(metadata, "rope.freq_base", default_base);
  const std::string type = metadata.text("rope.scaling.type", "linear");
  // Ollama copies the type and the betas from config.json, or writes "" and 0.
  const bool is_plain = type == "none" || type == "default" || type.empty();
  double factor = metadata.positive_or_none("rope.scaling.factor",
                                            metadata.positive_or_none("rope.scale_linear", 1));
  if (factor == 0 || is_plain) factor = 1;
  const double original = read_gguf_original_context(metadata, model);
  const double fast_turns = metadata.positive_or_none("rope.scaling.yarn_beta_fast", 0);
  const double slow_turns = metadata.positive_or_none("rope.scaling.yarn_beta_slow", 0);
  metadata.ignore("rope.scaling.finetuned");
  if (is_plain || type == "linear") {
    metadata.expect("rope.scaling.attn_factor", 1);
    return linear_rope(model.head_size, base, factor);
  }
  if (type != "yarn") refuse_type(metadata, "rope.scaling.type", type);

  // The converter puts attn_factor here, which transformers does not read. Nor does llama.cpp.
  metadata.ignore("rope.scaling.yarn_attn_factor");
  metadata.expect("rope.scaling.yarn_ext_factor", 1);
  const double magnitude =
      yarn_magnitude(factor, metadata.positive_or_none("rope.scaling.mscale", 1),
                     metadata.positive_or_none("rope.scaling.yarn_log_multiplier", 0));
  return yarn_rope(model.head_size, base,
                   {.factor = factor,
                    .original_context = original,
                    .fast_turns = fast_turns != 0 ? fast_turns : 32,
                    .slow_turns = slow_turns != 0 ? slow_turns : 1,
                    .magnitude = magnitude * metadata.positive("rope.scaling.attn_factor", 1)});
}

}  // namespace ferrule::language
