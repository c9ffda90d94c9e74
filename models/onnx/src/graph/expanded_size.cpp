#include "graph/expanded_size.hpp"

#include "base/refuse.hpp"

namespace ferrule::onnx {
namespace {

constexpr int64_t kMaxNodes = 1'000'000;
/// Inputs, outputs, attributes and initializers.
constexpr int64_t kMaxParts = 8'000'000;

struct ExpandedSize {
  int64_t nodes = 0;
  int64_t parts = 0;
  int depth = 0;
};

class Measurer {
 public:
  explicit Measurer(const ModelFile& file) : file_(file) {}

  ExpandedSize measure(const Graph& graph, int depth) {
    check_depth(depth);
    ExpandedSize size{
        std::ssize(graph.nodes),
        std::ssize(graph.inputs) + std::ssize(graph.outputs) + std::ssize(graph.initializers)};
    const auto add = [&](const ExpandedSize& more) {
      size = {size.nodes + more.nodes, size.parts + more.parts, std::max(size.depth, more.depth)};
      check_depth(depth + size.depth);
      if (size.nodes > kMaxNodes || size.parts > kMaxParts) {
        refuse(
            "with its functions expanded, it has more than {} nodes, or {} inputs, outputs and "
            "attributes",
            kMaxNodes, kMaxParts);
      }
    };
    for (const Node& node : graph.nodes) {
      add({.parts =
               std::ssize(node.inputs) + std::ssize(node.outputs) + std::ssize(node.attributes)});
      for (const auto& [name, attribute] : node.attributes) {
        if (attribute->graph) add(measure(*attribute->graph, depth + 1));
      }
      const auto called = file_.functions.find(function_key(node.domain, node.op, node.overload));
      if (called == file_.functions.end()) continue;
      const Function& function = called->second;
      if (!known_.contains(&function)) known_[&function] = measure(function.body, depth + 1);
      add(known_.at(&function));
      // An Identity hands on each result.
      add({std::ssize(node.outputs), std::ssize(function.defaults)});
    }
    ++size.depth;
    return size;
  }

 private:
  static void check_depth(int depth) {
    if (depth <= kMaxNesting) return;
    refuse("its functions and subgraphs are nested more than {} deep, or a function calls itself",
           kMaxNesting);
  }

  const ModelFile& file_;
  std::map<const Function*, ExpandedSize> known_;
};

}  // namespace

void check_expanded_size(const ModelFile& file) { Measurer(file).measure(file.graph, 0); }

}  // namespace ferrule::onnx
