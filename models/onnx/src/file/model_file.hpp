#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ferrule/onnx.hpp"
#include "file/stored_tensor.hpp"

// The messages of onnx.proto, with the fields that running a model needs.
namespace ferrule::onnx {

/// How deep subgraphs and calls of functions may be nested, together.
inline constexpr int kMaxNesting = 64;

struct Graph;

struct Attribute {
  enum class Kind { other, real, integer, text, tensor, graph, reals, integers, texts };

  std::string name;
  /// In a function's body: the attribute of the call that gives the value.
  std::string reference;
  Kind kind = Kind::other;
  /// A single value is a list of one.
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> texts;
  std::shared_ptr<const StoredTensor> tensor;
  std::shared_ptr<const Graph> graph;
};

using Attributes = std::map<std::string, std::shared_ptr<const Attribute>, std::less<>>;
/// Versions by domain, where the standard one is empty.
using Opsets = std::map<std::string, int64_t>;

struct Node {
  std::string name;
  std::string op;
  std::string domain;
  std::string overload;
  /// An empty name stands for one that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
};

struct Declaration {
  ValueInfo info;
  /// 0 unless it is a tensor.
  int64_t element_type = 0;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<const StoredTensor>> initializers;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  bool has_sparse_initializers = false;
};

struct Function {
  Graph body;
  Attributes defaults;
  Opsets opsets;
};

/// What tells one function from another.
std::string function_key(const std::string& domain, const std::string& name,
                         const std::string& overload);

struct ModelFile {
  Tensor mapping;
  int64_t ir_version = 0;
  std::string producer;
  Opsets opsets;
  Graph graph;
  std::map<std::string, Function> functions;
  Metadata metadata;
  std::vector<std::string> data_files;
};

/// `host` is a context in host memory.
ModelFile read_model_file(const Context& host, const std::string& path);

}  // namespace ferrule::onnx
