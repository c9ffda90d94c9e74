#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "file/model_file.hpp"
#include "graph/value.hpp"
#include "operators/operator.hpp"

// A graph that is ready to run: functions are expanded, and names have become numbers.
namespace ferrule::onnx {

/// Every value has its own slot, in subgraphs too. Slot 0 always holds nothing.
using Slot = uint32_t;
inline constexpr Slot kAbsent = 0;

struct Step;

struct Block {
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Step> steps;
  /// What the file says of the outputs.
  std::vector<ValueInfo> declared;
};

struct Step {
  const Operator* op = nullptr;
  /// The node's name, or else its first output's.
  std::string name;
  int64_t opset = 0;
  Attributes attributes;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  /// The subgraphs, in the order of their attributes' names. For a fusion, the steps it replaces.
  std::vector<Block> blocks;
  /// The values that no later step reads.
  std::vector<Slot> releases;
};

/// Visits the step's inputs, and whatever its subgraphs read or return.
void for_each_read(Step& step, const std::function<void(Slot&)>& visit);

struct StoredValue {
  Slot slot;
  std::shared_ptr<const StoredTensor> tensor;
  bool is_initializer;
};

struct Weight {
  Slot slot;
  std::string name;
  Tensor tensor;
  bool is_buffer;
};

struct Program {
  std::string path;
  Context context;
  Context host;
  Description description;
  Block main;
  /// By slot: the constants and parameters, which every run starts from.
  Values values;
  /// Until they are loaded.
  std::vector<StoredValue> stored;
  /// Until the module has declared them.
  std::vector<Weight> weights;

  Slot add_slot() {
    values.emplace_back();
    return static_cast<Slot>(values.size() - 1);
  }
};

// The passes, in order.

/// Fills in the steps, the stored values and what is unsupported.
void compile(const ModelFile& file, Program& program);
/// Replaces each Identity's output with its input.
void remove_identities(Program& program);
/// Makes each stored value a constant or a weight.
void load_stored_values(Program& program);
void fold_constants(Program& program);
void fuse(Program& program);
/// Drops the steps and constants that no output needs, and gives each step its releases.
void plan_lifetimes(Program& program);

}  // namespace ferrule::onnx
