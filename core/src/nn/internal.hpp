#pragma once

#include "ferrule/nn.hpp"

namespace ferrule::nn {

struct Layer::Descendant {
  std::string path;
  Layer layer;
};

inline std::string joined(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

/// A stand-in for inferring shapes, which no factory allocates. Reading it is an error.
Tensor without_values(const Context& context, const Shape& shape, DType dtype);

}  // namespace ferrule::nn
