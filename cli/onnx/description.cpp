#include "onnx/description.hpp"

#include "json_output.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

Json value_json(const onnx::ValueInfo& value) {
  Json shape;
  if (value.shape) {
    shape = map_to_vector(*value.shape, [](const onnx::Dimension& dimension) {
      return dimension.extent ? Json(*dimension.extent) : text_or_null(dimension.name);
    });
  }
  return {{"name", value.name}, {"dtype", text_or_null(value.type)}, {"shape", shape}};
}

std::string with_numbers(const std::map<std::string, int64_t>& numbers) {
  return join(map_to_vector(numbers, [](const auto& entry) {
    return fmt::format("{} {}", shortened(entry.first), entry.second);
  }));
}

}  // namespace

void print_graph(const onnx::Description& model) {
  fmt::print("\nproducer:    {}\n", shortened(model.producer));
  fmt::print("opsets:      {}\n", with_numbers(model.opsets));
  for (const onnx::ValueInfo& input : model.inputs) {
    fmt::print("input:       {} {}\n", printable(input.name), to_string(input));
  }
  for (const onnx::ValueInfo& output : model.outputs) {
    fmt::print("output:      {} {}\n", printable(output.name), to_string(output));
  }
  fmt::print("operators:   {}\n", with_numbers(model.operators));
  for (const std::string& problem : model.unsupported) fmt::print("unsupported: {}\n", problem);
}

Json graph_json(const onnx::Description& model) {
  return {{"ir_version", model.ir_version},
          {"producer", model.producer},
          {"opsets", model.opsets},
          {"inputs", map_to_vector(model.inputs, value_json)},
          {"outputs", map_to_vector(model.outputs, value_json)},
          {"operators", model.operators},
          {"unsupported", model.unsupported}};
}

void print_outputs(const std::vector<NamedTensor>& outputs) {
  for (const auto& [name, tensor] : outputs)
    fmt::print("output:      {} {}\n", printable(name), tensor);
}

Json outputs_json(const std::vector<NamedTensor>& outputs) {
  return map_to_vector(outputs, [](const NamedTensor& output) -> Json {
    const Shape& shape = output.tensor.shape();
    return {{"name", output.name},
            {"dtype", to_string(output.tensor.dtype())},
            {"shape", std::vector<int64_t>(shape.begin(), shape.end())}};
  });
}

}  // namespace ferrule::cli
