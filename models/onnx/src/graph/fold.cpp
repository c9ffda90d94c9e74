#include <algorithm>

#include "ferrule/error.hpp"
#include "graph/run.hpp"

namespace ferrule::onnx {
namespace {

// What is larger is computed in each run, so a small file cannot make loading slow or large.
constexpr int64_t kMostFoldedElements = int64_t{1} << 20;
constexpr int64_t kFoldingBudget = int64_t{1} << 25;

/// Without zeros, which would hide how much work the other extents are.
double bulk(const Value& value) {
  double elements = 1;
  if (!value.defined()) return 0;
  for (const int64_t extent : value.shape()) elements *= std::max<double>(extent, 1);
  return elements;
}

class Folder {
 public:
  explicit Folder(Program& program) : program_(program), run_(program, kMostFoldedElements) {}

  void fold(Block& block) {
    std::vector<Step> kept;
    for (Step& step : block.steps) {
      if (try_fold(step)) continue;
      for (Block& inner : step.blocks) fold(inner);
      kept.push_back(std::move(step));
    }
    block.steps = std::move(kept);
  }

 private:
  bool afford(const Values& values) {
    double elements = 0;
    for (const Value& value : values) elements += bulk(value);
    if (elements > static_cast<double>(std::min(kMostFoldedElements, budget_))) return false;
    budget_ -= static_cast<int64_t>(elements);
    return true;
  }

  bool try_fold(const Step& step) {
    if (step.op->trait != Trait::foldable) return false;
    Values inputs;
    for (const Slot slot : step.inputs) {
      if (slot != kAbsent && !run_.at(slot).is_constant()) return false;
      inputs.push_back(run_.at(slot));
    }
    Values outputs;
    try {
      if (!afford(inputs)) return false;
      nn::infer_shapes([&] { outputs = step.op->compute(Call(run_, step, program_.host)); });
      if (!afford(outputs)) return false;
      outputs = run_.compute(step);
    } catch (const Error&) {
      // The node may be in a branch that no run takes. If one does, it reports the error.
      return false;
    }
    for (size_t index = 0; index < step.outputs.size(); ++index) {
      const Slot slot = step.outputs[index];
      if (slot == kAbsent) continue;
      run_.at(slot) = program_.values[slot] = Value::constant(outputs[index].in(program_.host));
    }
    return true;
  }

  Program& program_;
  Run run_;
  int64_t budget_ = kFoldingBudget;
};

}  // namespace

void fold_constants(Program& program) { Folder(program).fold(program.main); }

}  // namespace ferrule::onnx
