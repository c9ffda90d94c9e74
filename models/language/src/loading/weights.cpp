#include "loading/weights.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::language {
namespace {

/// Such as "the tensor 'a' (and 2 more)".
std::string first_of(const std::vector<std::string>& names) {
  return fmt::format("the tensor {}{}", in_quotes(names.front()),
                     names.size() > 1 ? fmt::format(" (and {} more)", names.size() - 1) : "");
}

}  // namespace

std::vector<NamedParameter> with_folder_names(std::vector<NamedParameter> parameters,
                                              const LayerNames& exceptions) {
  LayerNames names = exceptions;
  names.insert({{"token_embd", "model.embed_tokens"},
                {"output_norm", "model.norm"},
                {"output", "lm_head"},
                {"attn_norm", "input_layernorm"},
                {"attn_q", "self_attn.q_proj"},
                {"attn_k", "self_attn.k_proj"},
                {"attn_v", "self_attn.v_proj"},
                {"attn_q_norm", "self_attn.q_norm"},
                {"attn_k_norm", "self_attn.k_norm"},
                {"attn_output", "self_attn.o_proj"},
                {"ffn_norm", "post_attention_layernorm"},
                {"ffn_gate", "mlp.gate_proj"},
                {"ffn_up", "mlp.up_proj"},
                {"ffn_down", "mlp.down_proj"}});
  for (NamedParameter& named : parameters) {
    // A name is "[blk.N.]LAYER.weight" or "[blk.N.]LAYER.bias".
    std::string& name = named.name;
    const size_t end = name.rfind('.');
    const size_t start = name.rfind('.', end - 1) + 1;
    name.replace(start, end - start, names.at(name.substr(start, end - start)));
    if (start != 0) name.replace(0, name.find('.'), "model.layers");
  }
  return parameters;
}

void map_weights(const std::string& path, const std::vector<NamedParameter>& parameters,
                 const Source& source, const std::vector<std::string>& ignored) {
  // The report is as strict, and makes a shorter message for the user of a model.
  const LoadReport report = load_weights(
      parameters, source.files, {.ignore = ignored, .strict = false, .keep_stored_dtypes = true});
  std::string problems;
  if (!report.mismatched.empty()) {
    const std::string& name = report.mismatched.front();
    const TensorFile::Entry& entry = *source.find(name);
    const Shape wanted =
        std::ranges::find(parameters, name, &NamedParameter::name)->parameter.value().shape();
    problems += "; " + first_of(report.mismatched);
    problems += entry.shape == wanted ? fmt::format(" has the type {}, which is not supported",
                                                    in_quotes(entry.stored_dtype))
                                      : fmt::format(" is {}, but the model's settings make it {}",
                                                    to_string(entry.shape), to_string(wanted));
  }
  if (!report.missing.empty()) problems += fmt::format("; {} is missing", first_of(report.missing));
  if (!report.unused.empty()) {
    problems += fmt::format("; {} is unused, and to ignore it may give wrong output",
                            first_of(report.unused));
  }
  if (!problems.empty()) refuse("{}:{}", path, problems.substr(1));
}

void widen_vectors(const nn::Layer& decoder, double norm_offset) {
  for (const auto& [name, parameter] : decoder.named_parameters()) {
    if (parameter.value().rank() != 1) continue;
    const Tensor wide = cast(parameter, DType::f32);
    parameter.assign(norm_offset != 0 && name.ends_with("norm.weight") ? wide + norm_offset : wide);
  }
}

}  // namespace ferrule::language
