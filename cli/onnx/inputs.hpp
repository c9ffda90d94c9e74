#pragma once

#include "ferrule/onnx.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// The flag --input, which names the tensors that an ONNX model is given.
class OnnxInputs {
 public:
  void declare(Options& options, const std::string& help);
  bool empty() const { return given_.empty(); }

  /// Maps the tensors into the host's context.
  std::vector<NamedTensor> read(const Context& context, const onnx::Description& model) const;
  std::vector<std::string> paths(const onnx::Description& model) const;

 private:
  std::vector<std::string> given_;
};

}  // namespace ferrule::cli
