#include "onnx/plan.hpp"

#include <set>

#include "backends/declined_calls.hpp"
#include "ferrule/plan.hpp"
#include "json_output.hpp"
#include "onnx/description.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {
namespace {

bool is_among(const std::vector<NamedTensor>& tensors, const onnx::ValueInfo& input) {
  return std::ranges::count(tensors, input.name, &NamedTensor::name) != 0;
}

}  // namespace

void OnnxPlan::declare(Options& options) {
  inputs_.declare(options, "For an ONNX model: inputs as `run` takes them");
  options.add({.name = "--dim",
               .value_name = "NAME=N",
               .help = "For an ONNX model: the extent of an open dimension (default: 1)",
               .repeats = true,
               .store = [this](const std::string& text) {
                 const size_t sign = text.rfind('=');
                 const auto extent = parse_number<uint32_t>(text.substr(sign + 1));
                 if (sign == text.npos || !extent) {
                   refuse("--dim must be NAME=N, such as batch=4, not {}", in_quotes(text));
                 }
                 extents_[text.substr(0, sign)] = *extent;
               }});
}

std::map<std::string, int64_t> OnnxPlan::extents(const onnx::Description& model,
                                                 const std::vector<NamedTensor>& given) const {
  std::map<std::string, int64_t> known = extents_;
  for (const auto& [name, tensor] : given) {
    const auto input = std::ranges::find(model.inputs, name, &onnx::ValueInfo::name);
    if (input == model.inputs.end() || !input->shape || std::ssize(*input->shape) != tensor.rank())
      continue;
    for (int dim = 0; dim < tensor.rank(); ++dim)
      known.try_emplace((*input->shape)[dim].name, tensor.shape(dim));
  }
  return known;
}

void OnnxPlan::check_extents(const onnx::Description& model,
                             const std::vector<NamedTensor>& given) const {
  std::set<std::string> open;
  for (const onnx::ValueInfo& input : model.inputs) {
    if (is_among(given, input)) continue;
    if (!input.shape || !input.dtype) {
      refuse("the model does not declare the shape of {}; give it with --input",
             in_quotes(input.name));
    }
    for (const onnx::Dimension& dimension : *input.shape) {
      if (!dimension.extent) open.insert(dimension.name.empty() ? "?" : dimension.name);
    }
  }
  const std::vector<std::string> names(open.begin(), open.end());
  for (const auto& [name, extent] : extents_) {
    if (open.erase(name) == 0) refuse("--dim: {}", unknown_name("open dimension", name, names));
  }
  for (const auto& [name, extent] : extents(model, given)) open.erase(name);
  if (open.empty()) return;
  tell("note: planning with 1 for {}; --dim or --input gives other extents\n",
       quoted_list({open.begin(), open.end()}));
}

std::vector<NamedTensor> OnnxPlan::inputs_for(const Context& context,
                                              const onnx::Description& model) const {
  std::vector<NamedTensor> tensors = inputs_.read(context, model);
  const std::map<std::string, int64_t> known = extents(model, tensors);
  for (const onnx::ValueInfo& input : model.inputs) {
    if (is_among(tensors, input)) continue;
    Shape shape;
    for (const onnx::Dimension& dimension : *input.shape) {
      const auto chosen = known.find(dimension.name.empty() ? "?" : dimension.name);
      shape.push_back(dimension.extent.value_or(chosen == known.end() ? 1 : chosen->second));
    }
    tensors.push_back({input.name, context.zeros(shape, *input.dtype)});
  }
  return tensors;
}

ExitStatus OnnxPlan::run(Invocation& invocation, const std::string& path) const {
  const auto run_once = [&](const Context& context, const nn::Layer& network) {
    auto& model = network.as<onnx::Model>();
    return model.run(inputs_for(context, model.description()));
  };
  const Planner planner;
  const nn::Layer network = onnx::load(planner.context(), path);
  const onnx::Description& model = network.as<onnx::Model>().description();
  check_extents(model, inputs_.read(planner.context(), model));
  std::vector<NamedTensor> outputs;
  const ferrule::Plan plan = planner.run(network, [&] {
    outputs.clear();
    outputs = run_once(planner.context(), network);
  });
  DeclinedCalls declined;
  if (invocation.names_backends()) {
    declined = declined_calls(invocation.open(invocation.registry()), [&](const Context& shapes) {
      run_once(shapes, onnx::load(shapes, path));
    });
  }
  if (invocation.json()) {
    print_json(with_declined({{"parameters", plan.parameters},
                              {"weight_bytes", plan.weight_bytes},
                              {"peak_bytes", plan.peak_bytes},
                              {"flops", plan.flops},
                              {"outputs", outputs_json(outputs)}},
                             declined));
    return ExitStatus::success;
  }
  print_outputs(outputs);
  fmt::print("parameters:  {}, in {}\npeak memory: {}\nwork:        {:.3g} GFLOP\n",
             plan.parameters, mebibytes(plan.weight_bytes), mebibytes(plan.peak_bytes),
             plan.flops / 1e9);
  print_declined(declined);
  return ExitStatus::success;
}

}  // namespace ferrule::cli
