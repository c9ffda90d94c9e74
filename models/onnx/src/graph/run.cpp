#include "graph/run.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::onnx {
namespace {

/// While shapes are inferred, even a new tensor of given bytes is a placeholder.
bool is_inferring_shapes(const Context& host) {
  return contiguous(host.from_data({1}, std::vector<float>{0})).is_placeholder();
}

}  // namespace

Run::Run(const Program& program, int64_t most_table_entries)
    : program_(program),
      values_(program.values),
      has_values_(program.context.holds_values() && !is_inferring_shapes(program.host)),
      most_table_entries_(most_table_entries) {}

// A step runs on the host if all that it computes with is there, or if any of that is i64.
const Context& Run::place_of(const Step& step) const {
  if (step.op->trait == Trait::in_model) return program_.context;
  bool has_model_input = false;
  bool has_i64 = false;
  const auto note = [&](const Value& value, Use use) {
    has_model_input = has_model_input || value.stored().context() != program_.host;
    has_i64 = has_i64 || (use != Use::index && value.dtype() == DType::i64);
  };
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    const Value& value = values_[step.inputs[index]];
    const Use use = step.op->use_of(index);
    if (!value.defined() || use == Use::setting || use == Use::shape) continue;
    if (!value.is_sequence()) {
      note(value, use);
    } else if (use != Use::passed) {
      for (const Value& item : value.items()) note(item, use);
    }
  }
  return has_model_input && !(has_i64 && has_values_) ? program_.context : program_.host;
}

Values Run::compute(const Step& step) {
  const Call call(*this, step, place_of(step));
  Values outputs;
  call.in(call.context(), [&] {
    outputs = step.op->compute(call);
    call.narrow(outputs);
  });
  outputs.resize(std::max(outputs.size(), step.outputs.size()));
  return outputs;
}

Values Run::run(const Block& block, Values inputs) {
  if (inputs.size() != block.inputs.size()) {
    refuse("its subgraph takes {}, but gets {}", counted(block.inputs.size(), "input"),
           inputs.size());
  }
  const auto store = [&](const std::vector<Slot>& slots, Values values) {
    for (size_t index = 0; index < slots.size(); ++index) {
      if (slots[index] != kAbsent) values_[slots[index]] = std::move(values[index]);
    }
  };
  store(block.inputs, std::move(inputs));
  for (const Step& step : block.steps) {
    try {
      store(step.outputs, compute(step));
    } catch (const InputError& error) {
      // What a fusion replaced has said where it failed.
      if (step.opset == 0 && std::string_view(error.what()).starts_with("node ")) throw;
      refuse("node {} ({}): {}", in_quotes(step.name), step.op->name, error.what());
    }
    for (const Slot slot : step.releases) values_[slot] = {};
  }
  Values outputs;
  for (const Slot slot : block.outputs) outputs.push_back(values_[slot]);
  for (const Slot slot : block.inputs) values_[slot] = {};
  for (const Step& step : block.steps) {
    for (const Slot slot : step.outputs) values_[slot] = {};
  }
  return outputs;
}

}  // namespace ferrule::onnx
