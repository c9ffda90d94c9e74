#pragma once

#include "command.hpp"
#include "onnx/inputs.hpp"

namespace ferrule::cli {

/// The part of `plan` for ONNX files.
class OnnxPlan {
 public:
  void declare(Options& options);
  bool has_flags() const { return !inputs_.empty() || !extents_.empty(); }
  ExitStatus run(Invocation& invocation, const std::string& path) const;

 private:
  /// Those of --input, and zeros for the others.
  std::vector<NamedTensor> inputs_for(const Context& context, const onnx::Description& model) const;
  /// By the dimensions' names: those of --dim, and then those that the given inputs have.
  std::map<std::string, int64_t> extents(const onnx::Description& model,
                                         const std::vector<NamedTensor>& given) const;
  void check_extents(const onnx::Description& model, const std::vector<NamedTensor>& given) const;

  OnnxInputs inputs_;
  std::map<std::string, int64_t> extents_;
};

}  // namespace ferrule::cli
