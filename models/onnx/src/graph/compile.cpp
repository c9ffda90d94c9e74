#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/refuse.hpp"
#include "graph/expanded_size.hpp"
#include "graph/program.hpp"
#include "graph/support.hpp"

namespace ferrule::onnx {
namespace {

/// The names of a graph. A subgraph sees those of the graphs around it, and a function sees none.
struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  /// In a function: the attributes of its call.
  const Attributes* arguments = nullptr;
  std::unordered_map<std::string_view, Slot> slots;

  Slot find(const std::string& name, const std::string& reader) const {
    if (name.empty()) return kAbsent;
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->slots.find(name);
      if (found != scope->slots.end()) return found->second;
    }
    refuse("{} reads {}, which nothing defines", reader, in_quotes(name));
  }
};

std::string name_of(const Node& node) {
  return shortened(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name);
}

/// A Constant's value, whichever attribute has it.
std::shared_ptr<const StoredTensor> as_stored(const Attribute& attribute) {
  using Kind = Attribute::Kind;
  if (attribute.tensor) return attribute.tensor;
  const bool is_real = attribute.kind == Kind::real || attribute.kind == Kind::reals;
  const auto bytes = is_real ? std::as_bytes(std::span(attribute.reals))
                             : std::as_bytes(std::span(attribute.integers));
  auto tensor = std::make_shared<StoredTensor>();
  tensor->type = is_real ? kFloatType : kInt64Type;
  if (attribute.kind != Kind::real && attribute.kind != Kind::integer) {
    tensor->shape = {is_real ? std::ssize(attribute.reals) : std::ssize(attribute.integers)};
  }
  tensor->decoded.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  tensor->size = bytes.size();
  return tensor;
}

using Names = std::unordered_set<std::string_view>;

/// Adds the names that are read for more than whether they are finite.
void add_values_read(const Graph& graph, Names& names) {
  for (const Declaration& output : graph.outputs) names.insert(output.info.name);
  for (const Node& node : graph.nodes) {
    if (node.domain.empty() && (node.op == "IsInf" || node.op == "IsNaN")) continue;
    names.insert(node.inputs.begin(), node.inputs.end());
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute->graph) add_values_read(*attribute->graph, names);
    }
  }
}

bool casts_to_f64(const Node& node) {
  constexpr int64_t kDoubleType = 11;
  const auto to = node.attributes.find("to");
  return node.domain.empty() && node.op == "Cast" && node.outputs.size() == 1 &&
         to != node.attributes.end() && to->second->integers == std::vector{kDoubleType};
}

Node casting_to_f32(Node node) {
  node.attributes["to"] = std::make_shared<Attribute>(
      Attribute{.name = "to", .kind = Attribute::Kind::integer, .integers = {kFloatType}});
  return node;
}

/// Puts each step after those whose outputs it reads. Sorted steps keep their order.
void sort_steps(std::vector<Step>& steps) {
  enum class Mark { unseen, open, placed };
  std::unordered_map<Slot, size_t> producers;
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const Slot slot : steps[index].outputs) producers[slot] = index;
  }
  producers.erase(kAbsent);
  std::vector<Mark> marks(steps.size(), Mark::unseen);
  std::vector<Step> sorted;
  sorted.reserve(steps.size());
  for (size_t first = 0; first < steps.size(); ++first) {
    for (std::vector<size_t> pending{first}; !pending.empty();) {
      const size_t index = pending.back();
      if (marks[index] != Mark::unseen) {
        if (marks[index] == Mark::open) sorted.push_back(std::move(steps[index]));
        marks[index] = Mark::placed;
        pending.pop_back();
        continue;
      }
      marks[index] = Mark::open;
      for_each_read(steps[index], [&](Slot slot) {
        const auto found = producers.find(slot);
        if (found == producers.end() || marks[found->second] == Mark::placed) return;
        if (marks[found->second] == Mark::open) {
          refuse("its graph has a cycle through node {}", in_quotes(steps[index].name));
        }
        pending.push_back(found->second);
      });
    }
  }
  steps = std::move(sorted);
}

class Compiler {
 public:
  Compiler(const ModelFile& file, Program& program) : file_(file), program_(program) {}

  void run() {
    check_expanded_size(file_);
    program_.add_slot();
    program_.main = block_of(file_.graph, {.opsets = &file_.opsets});
    support_.check_interface(file_.graph);
    program_.description.unsupported = support_.problems();
  }

 private:
  Slot define(Scope& scope, const std::string& name) {
    if (name.empty()) return kAbsent;
    const Slot slot = program_.add_slot();
    if (!scope.slots.emplace(name, slot).second) refuse("it defines {} twice", in_quotes(name));
    return slot;
  }

  void store(Slot slot, const std::shared_ptr<const StoredTensor>& tensor, bool is_initializer) {
    support_.check_type(tensor->type, is_initializer ? "an initializer" : "a constant");
    support_.note_type(slot, tensor->type);
    if (slot != kAbsent) program_.stored.push_back({slot, tensor, is_initializer});
  }

  Block block_of(const Graph& graph, Scope scope) {
    Block block;
    if (graph.has_sparse_initializers) support_.add("sparse initializers");
    for (const auto& tensor : graph.initializers) store(define(scope, tensor->name), tensor, true);
    // Old files list their initializers as inputs too.
    const auto first_input = static_cast<Slot>(program_.values.size());
    for (const Declaration& input : graph.inputs) {
      const auto known = scope.slots.find(input.info.name);
      if (known != scope.slots.end() && known->second < first_input) continue;
      if (input.info.name.empty()) refuse("it is damaged: an input has no name");
      block.inputs.push_back(define(scope, input.info.name));
      support_.note_type(block.inputs.back(), input.element_type);
      if (scope.outer == nullptr) program_.description.inputs.push_back(input.info);
    }
    block.outputs = add_nodes(graph, scope, block.steps);
    for (const Declaration& output : graph.outputs) block.declared.push_back(output.info);
    sort_steps(block.steps);
    return block;
  }

  std::vector<Slot> add_nodes(const Graph& graph, Scope& scope, std::vector<Step>& steps) {
    for (const Node& node : graph.nodes) {
      for (const std::string& name : node.outputs) define(scope, name);
    }
    // PyTorch writes isinf(x) as IsInf of a cast to f64, for which f32 gives the same answer.
    Names values_read;
    if (std::ranges::any_of(graph.nodes, casts_to_f64)) add_values_read(graph, values_read);
    for (const Node& node : graph.nodes) {
      if (casts_to_f64(node) && !values_read.contains(node.outputs[0])) {
        add_node(casting_to_f32(node), scope, steps);
      } else {
        add_node(node, scope, steps);
      }
    }
    std::vector<Slot> outputs;
    for (const Declaration& output : graph.outputs) {
      if (output.info.name.empty()) refuse("it is damaged: an output has no name");
      outputs.push_back(scope.find(output.info.name, "an output"));
    }
    return outputs;
  }

  static Attributes resolved_attributes(const Node& node, const Scope& scope) {
    Attributes resolved;
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute->reference.empty()) {
        resolved.emplace(name, attribute);
      } else if (scope.arguments != nullptr && scope.arguments->contains(attribute->reference)) {
        resolved.emplace(name, scope.arguments->at(attribute->reference));
      }
    }
    return resolved;
  }

  void add_node(const Node& node, const Scope& scope, std::vector<Step>& steps) {
    Step step{.name = name_of(node), .attributes = resolved_attributes(node, scope)};
    const std::string label = fmt::format("node {} ({})", in_quotes(step.name), shortened(node.op));
    for (const std::string& name : node.inputs) step.inputs.push_back(scope.find(name, label));
    for (const std::string& name : node.outputs) step.outputs.push_back(scope.find(name, label));
    const std::string key = function_key(node.domain, node.op, node.overload);
    step.op = node.domain.empty() ? find_operator(node.op) : nullptr;
    if (step.op == nullptr && file_.functions.contains(key)) {
      return expand(file_.functions.at(key), label, step, scope, steps);
    }
    ++program_.description.operators[key];
    if (step.op != nullptr) {
      if (!scope.opsets->contains("")) refuse("it imports no opset for {}", label);
      step.opset = scope.opsets->at("");
    }
    const bool is_supported = blame(label, [&] { return support_.check_step(key, step); });
    for (const auto& [name, attribute] : step.attributes) {
      if (!attribute->graph) continue;
      step.blocks.push_back(block_of(*attribute->graph, {&scope, scope.opsets, scope.arguments}));
    }
    if (is_supported && node.op == "Constant") {
      if (step.attributes.size() != 1) refuse("{} needs exactly one value", label);
      return store(step.outputs[0], as_stored(*step.attributes.begin()->second), false);
    }
    if (is_supported && node.op == "ConstantOfShape" && step.attributes.contains("value")) {
      step.inputs.resize(1);
      step.inputs.push_back(program_.add_slot());
      store(step.inputs.back(), as_stored(*step.attributes.at("value")), false);
    }
    // These point into the file, which will be closed.
    std::erase_if(step.attributes,
                  [](const auto& entry) { return entry.second->graph || entry.second->tensor; });
    steps.push_back(std::move(step));
  }

  void expand(const Function& function, const std::string& label, Step& call, const Scope& caller,
              std::vector<Step>& steps) {
    const Graph& body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
      refuse("{} has more inputs or outputs than its function", label);
    }
    call.attributes.insert(function.defaults.begin(), function.defaults.end());
    const auto is_graph = [](const auto& entry) { return entry.second->graph != nullptr; };
    if (std::ranges::any_of(call.attributes, is_graph)) {
      support_.add("a graph as the attribute of a function");
      return;
    }
    Scope scope{.opsets = function.opsets.empty() ? caller.opsets : &function.opsets,
                .arguments = &call.attributes};
    call.inputs.resize(body.inputs.size(), kAbsent);
    for (size_t index = 0; index < body.inputs.size(); ++index) {
      scope.slots[body.inputs[index].info.name] = call.inputs[index];
    }
    const std::vector<Slot> results = add_nodes(body, scope, steps);
    for (size_t index = 0; index < call.outputs.size(); ++index) {
      steps.push_back({.op = find_operator("Identity"),
                       .name = call.name,
                       .inputs = {results[index]},
                       .outputs = {call.outputs[index]}});
    }
  }

  const ModelFile& file_;
  Program& program_;
  Support support_;
};

}  // namespace

void compile(const ModelFile& file, Program& program) { Compiler(file, program).run(); }

}  // namespace ferrule::onnx
