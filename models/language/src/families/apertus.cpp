// Apertus has norms on its heads, and a feed-forward network with xielu and no gate.

#include <cmath>

#include "base/refuse.hpp"
#include "families/family.hpp"
#include "families/rope.hpp"

namespace ferrule::language {
namespace {

constexpr double kRopeBase = 12e6;

double softplus(double x) { return x > 20 ? x : std::log1p(std::exp(x)); }

/// Files hold the alphas as they were trained, before the softplus that keeps them positive.
XieluOptions from_raw(const XieluOptions& raw) {
  return {.alpha_p = softplus(raw.alpha_p),
          .alpha_n = raw.beta + softplus(raw.alpha_n),
          .beta = raw.beta,
          .eps = raw.eps};
}

double read_xielu_tensor(const Source& source, size_t layer, std::string_view which) {
  const std::string name = fmt::format("model.layers.{}.mlp.act_fn.{}", layer, which);
  for (const TensorFile& file : source.files) {
    if (!file.contains(name)) continue;
    const Tensor tensor = file.tensor(name);
    if (tensor.element_count() != 1 || !is_float(tensor.dtype())) {
      refuse("{}: the tensor {} is {}, but must be one float", file.path(), in_quotes(name),
             tensor);
    }
    // A plan has no values, and needs none.
    const double value = tensor.context().holds_values() ? tensor.item() : 0;
    if (!std::isfinite(value))
      refuse("{}: the tensor {} is {}", file.path(), in_quotes(name), value);
    return value;
  }
  refuse("{}: the tensor {} is missing", source.files.front().path(), in_quotes(name));
}

Description apertus_from_config(const Source& source) {
  Settings& config = source.settings;
  Description model = describe_config(source, {.vocabulary_size = 131072,
                                               .feed_forward_size = 14336,
                                               .max_context_length = 65536,
                                               .norm_eps = 1e-5,
                                               .activation = "xielu"});
  model.head_norms = true;
  config.expect_flag("qk_norm", true);
  read_attention_bias(config, model);
  if (config.has("rope_scaling") || config.has("rope_parameters")) {
    model.rope = read_config_rope(config, model, kRopeBase);
  } else {
    config.expect("rope_theta", kRopeBase);
    model.rope = llama3_rope(model.head_size, kRopeBase, {});
  }
  for (size_t layer = 0; layer < model.layers.size(); ++layer) {
    model.layers[layer].xielu = from_raw({.alpha_p = read_xielu_tensor(source, layer, "alpha_p"),
                                          .alpha_n = read_xielu_tensor(source, layer, "alpha_n"),
                                          .beta = read_xielu_tensor(source, layer, "beta"),
                                          .eps = read_xielu_tensor(source, layer, "eps")});
  }
  return model;
}

Description apertus_from_gguf(const Source& source) {
  Description model = describe_gguf(source, kRopeBase);
  model.head_norms = true;
  model.activation = Activation::xielu;
  const size_t count = model.layers.size();
  const std::vector<double> alpha_p = source.settings.numbers("xielu.alpha_p", count);
  const std::vector<double> alpha_n = source.settings.numbers("xielu.alpha_n", count);
  const std::vector<double> beta = source.settings.numbers("xielu.beta", count);
  const std::vector<double> eps = source.settings.numbers("xielu.eps", count);
  for (size_t layer = 0; layer < count; ++layer) {
    model.layers[layer].xielu = from_raw({.alpha_p = alpha_p[layer],
                                          .alpha_n = alpha_n[layer],
                                          .beta = beta[layer],
                                          .eps = eps[layer]});
  }
  return model;
}

}  // namespace

Family apertus_family() {
  return {
      .model_type = "apertus",
      .architecture = "apertus",
      .from_config = apertus_from_config,
      .from_gguf = apertus_from_gguf,
      .folder_names = {{"attn_norm", "attention_layernorm"}, {"ffn_norm", "feedforward_layernorm"}},
      .other_tensors = {"model.layers.#.mlp.act_fn.alpha_p", "model.layers.#.mlp.act_fn.alpha_n",
                        "model.layers.#.mlp.act_fn.beta", "model.layers.#.mlp.act_fn.eps"}};
}

}  // namespace ferrule::language
