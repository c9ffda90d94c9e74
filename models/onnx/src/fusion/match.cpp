#include "fusion/match.hpp"

#include <algorithm>
#include <cmath>

#include "ferrule/ops.hpp"

namespace ferrule::onnx {

// Exporters write constants such as 1 / sqrt(2) with seven digits or more.
bool is_close(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

bool Product::is(double expected, const std::vector<Slot>& slots) const {
  return is_close(coefficient, expected) && std::ranges::is_permutation(factors, slots);
}

const Step* Match::peek(Slot slot, std::string_view op) const {
  if (is_given(slot)) return nullptr;
  const Step& step = wiring_.steps[wiring_.producers.at(slot)];
  return step.op != nullptr && step.op->name == op && step.outputs[0] == slot ? &step : nullptr;
}

const Step* Match::take(Slot slot, std::string_view op) {
  const Step* step = peek(slot, op);
  if (step != nullptr) taken_.push_back(wiring_.producers.at(slot));
  return step;
}

std::pair<const Step*, Slot> Match::take_either(const Step* step, std::string_view op) {
  for (size_t side = 0; step != nullptr && side < 2; ++side) {
    if (const Step* found = take(step->inputs[side], op)) return {found, step->inputs[1 - side]};
  }
  return {};
}

void Match::multiply(const Step& step, Product& product) {
  const std::optional<double> second = number(step.inputs[1]);
  if (step.op->name == "Pow") {
    product.factors.insert(product.factors.end(), static_cast<size_t>(*second), step.inputs[0]);
    return;
  }
  multiply(step.inputs[0], product);
  if (step.op->name == "Div") {
    product.coefficient /= *second;
  } else {
    multiply(step.inputs[1], product);
  }
}

void Match::multiply(Slot slot, Product& product) {
  constexpr size_t kMostSteps = 24;
  if (const std::optional<double> factor = number(slot)) {
    product.coefficient *= *factor;
    return;
  }
  for (const std::string_view op : {"Mul", "Div", "Pow"}) {
    const Step* step = peek(slot, op);
    if (step == nullptr || !is_read_once(slot) || taken_.size() > kMostSteps) continue;
    const std::optional<double> second = number(step->inputs[1]);
    if (op == "Mul" || (op == "Div" ? second.has_value() : second == 2 || second == 3)) {
      return multiply(*take(slot, op), product);
    }
  }
  product.factors.push_back(slot);
}

Product Match::product(const Step& step) {
  Product product;
  if (step.op->name == "Mul" || (step.op->name == "Div" && number(step.inputs[1])))
    multiply(step, product);
  return product;
}

Product Match::product(Slot slot) {
  Product product;
  multiply(slot, product);
  return product;
}

std::optional<double> Match::number(Slot slot) const {
  const Value& value = wiring_.program.values[slot];
  if (!value.is_constant() || !value.shape().empty() || !is_float(value.dtype())) return {};
  return value.stored().item();
}

bool Match::is_zero(Slot slot) const {
  const Value& value = wiring_.program.values[slot];
  return value.is_constant() && is_float(value.dtype()) &&
         (value.shape().empty() || value.shape() == Shape{1}) && value.stored().item() == 0;
}

std::optional<std::pair<Slot, double>> Match::with_number(const Step* step) const {
  for (size_t side = 0; step != nullptr && side < 2; ++side) {
    if (const auto found = number(step->inputs[side])) return {{step->inputs[1 - side], *found}};
  }
  return {};
}

bool Match::is_last_axis_mean(const Step* step) const {
  if (step == nullptr) return false;
  const auto has = [&](std::string_view name, int64_t value) {
    const auto found = step->attributes.find(name);
    return found != step->attributes.end() && found->second->integers == std::vector{value};
  };
  if (step->attributes.contains("keepdims") && !has("keepdims", 1)) return false;
  if (step->inputs.size() == 1) return has("axes", -1);
  const Value& axes = wiring_.program.values[step->inputs[1]];
  return axes.is_constant() && axes.dtype() == DType::i64 && axes.shape() == Shape{1} &&
         axes.stored().item<int64_t>() == -1;
}

std::optional<std::vector<size_t>> Match::closed_steps(const std::vector<Slot>& inputs) const {
  std::vector<size_t> steps = taken_;
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  std::unordered_map<Slot, int64_t> reads;
  for (const size_t index : steps) {
    for (const Slot slot : wiring_.steps[index].inputs) ++reads[slot];
  }
  for (const size_t index : steps) {
    for (const Slot slot : wiring_.steps[index].outputs) {
      const auto readers = wiring_.reader_counts.find(slot);
      const bool is_result = slot == root().outputs[0];
      if (slot == kAbsent || is_result || readers == wiring_.reader_counts.end()) continue;
      if (readers->second != reads[slot] || std::ranges::count(inputs, slot) != 0) return {};
    }
  }
  return steps;
}

}  // namespace ferrule::onnx
