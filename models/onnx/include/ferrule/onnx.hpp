#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/io.hpp"
#include "ferrule/nn.hpp"

#pragma GCC visibility push(default)
// ONNX files as layers. docs/onnx.md has the operators and the limits.
namespace ferrule::onnx {

struct Dimension {
  /// Absent if each run may choose it.
  std::optional<int64_t> extent;
  /// Such as "batch"; may be empty.
  std::string name;
};

/// An input or an output, as the graph declares it.
struct ValueInfo {
  std::string name;
  /// A Ferrule dtype's name, or one such as "f64" or "sequence" that Ferrule lacks.
  std::string type;
  std::optional<DType> dtype;
  /// Absent if even the rank is open.
  std::optional<std::vector<Dimension>> shape;
};

/// The type and shape, such as "f32[batch, 3, ?]".
std::string to_string(const ValueInfo& value);

struct Description {
  int64_t ir_version = 0;
  std::string producer;
  /// By domain. The standard operators' is "ai.onnx".
  std::map<std::string, int64_t> opsets;
  /// Without those that an initializer gives a value.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// How many nodes have each operator, with subgraphs, and with functions expanded.
  std::map<std::string, int64_t> operators;
  /// These list the initializers, and cannot load them.
  std::vector<TensorFile::Entry> initializers;
  Metadata metadata;
  /// The files that hold external data.
  std::vector<std::string> data_files;
  /// Each operator, attribute and dtype for which load() would refuse the file.
  std::vector<std::string> unsupported;
};

/// Whether the name ends in ".onnx", or the file starts as a model does.
bool is_onnx_file(const std::string& path);
/// Reads no weights. A damaged file is an InputError, and an unsupported one is not.
Description describe(const Context& context, const std::string& path);

struct Program;

/// The module of a loaded file. A call takes the graph's inputs and gives its outputs, in their
/// order. Integer and bool inputs are used in host_context(), so on a device make them there.
class Model final : public nn::Module {
 public:
  /// For load().
  explicit Model(std::unique_ptr<Program> program);
  ~Model() override;

  const Description& description() const;
  /// A call with the inputs in any order.
  std::vector<NamedTensor> run(const std::vector<NamedTensor>& inputs);

 private:
  std::vector<Tensor> forward_all(const std::vector<Tensor>& inputs) override;

  std::unique_ptr<Program> program_;
};

struct LoadOptions {
  /// Folds constants and batch norm, and runs each known group of nodes as one op.
  bool optimize = true;
};

/// A built layer, whose parameters are the file's initializers, under their names and still
/// mapped. Everything unsupported is listed in one InputError.
nn::Layer load(const Context& context, const std::string& path, const LoadOptions& options = {});

}  // namespace ferrule::onnx
#pragma GCC visibility pop
