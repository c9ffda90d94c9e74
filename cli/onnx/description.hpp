#pragma once

#include "base/json.hpp"
#include "ferrule/onnx.hpp"

namespace ferrule::cli {

/// What `inspect` says of a graph, besides its initializers and metadata.
void print_graph(const onnx::Description& model);
Json graph_json(const onnx::Description& model);

/// Each tensor's name, dtype and shape.
void print_outputs(const std::vector<NamedTensor>& outputs);
Json outputs_json(const std::vector<NamedTensor>& outputs);

}  // namespace ferrule::cli
