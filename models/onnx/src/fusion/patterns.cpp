// Each pattern starts from the step that would give its result. Steps are tried in order, so a
// pattern may extend one that was fused before it.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "fusion/fused.hpp"
#include "fusion/match.hpp"

namespace ferrule::onnx {
namespace {

using Fusion = std::optional<Step>;

bool is(const Step& step, std::string_view op) { return step.op->name == op; }

/// Add(MatMul(x, weight), bias)
Fusion match_linear(Match& match) {
  if (!is(match.root(), "Add")) return {};
  const auto [product, bias] = match.take_either(&match.root(), "MatMul");
  if (product == nullptr || !match.is_given(bias)) return {};
  return Step{.op = &kFusedLinear, .inputs = {product->inputs[0], product->inputs[1], bias}};
}

/// The epsilon, if the value is Sqrt(Add(ReduceMean(x * x), epsilon)).
std::optional<Slot> match_root_mean_square(Match& match, Slot slot, Slot x) {
  const Step* root = match.take(slot, "Sqrt");
  if (root == nullptr) return {};
  const auto [mean, epsilon] = match.take_either(match.take(root->inputs[0], "Add"), "ReduceMean");
  if (!match.is_last_axis_mean(mean) || !match.number(epsilon) ||
      !match.product(mean->inputs[0]).is(1, {x, x}))
    return {};
  return epsilon;
}

/// Div(d, root mean square of d), where d is Sub(x, ReduceMean(x))
Fusion match_layer_norm(Match& match) {
  if (!is(match.root(), "Div")) return {};
  const Slot centered = match.root().inputs[0];
  const Step* difference = match.take(centered, "Sub");
  if (difference == nullptr) return {};
  const Slot x = difference->inputs[0];
  const Step* mean = match.take(difference->inputs[1], "ReduceMean");
  const std::optional<Slot> epsilon =
      match_root_mean_square(match, match.root().inputs[1], centered);
  if (!match.is_last_axis_mean(mean) || mean->inputs[0] != x || !epsilon) return {};
  return Step{.op = &kFusedLayerNorm, .inputs = {x, *epsilon}};
}

/// Mul(x, 1 / root mean square of x)
Fusion match_rms_norm(Match& match) {
  if (!is(match.root(), "Mul")) return {};
  auto [inverse, x] = match.take_either(&match.root(), "Reciprocal");
  if (inverse == nullptr) {
    std::tie(inverse, x) = match.take_either(&match.root(), "Div");
    if (inverse == nullptr || match.number(inverse->inputs[0]) != 1) return {};
  }
  const std::optional<Slot> epsilon = match_root_mean_square(match, inverse->inputs.back(), x);
  if (!epsilon) return {};
  return Step{.op = &kFusedRmsNorm, .inputs = {x, *epsilon}};
}

/// A norm times its weight, and then plus its bias.
Fusion match_affine(Match& match) {
  const bool is_weight = is(match.root(), "Mul");
  if (!is_weight && !is(match.root(), "Add")) return {};
  auto [norm, operand] = match.take_either(&match.root(), kFusedLayerNorm.name);
  if (norm == nullptr && is_weight)
    std::tie(norm, operand) = match.take_either(&match.root(), kFusedRmsNorm.name);
  if (norm == nullptr || norm->inputs.size() != (is_weight ? 2 : 3) || !match.is_given(operand))
    return {};
  Step fused{.op = norm->op, .inputs = norm->inputs};
  fused.inputs.push_back(operand);
  return fused;
}

/// Whether the value is sqrt(2 / pi) * (x + 0.044715 * x^3).
bool match_gelu_cubic(Match& match, Slot slot, Slot x) {
  const Product outer = match.product(slot);
  if (outer.factors.size() != 1 || !is_close(outer.coefficient, std::sqrt(2 / std::numbers::pi)))
    return false;
  const Step* sum = match.take(outer.factors[0], "Add");
  if (sum == nullptr || std::ranges::count(sum->inputs, x) != 1) return false;
  return match.product(sum->inputs[sum->inputs[0] == x ? 1 : 0]).is(0.044715, {x, x, x});
}

/// x * Sigmoid(x), or x / 2 * (1 + Erf(x / sqrt(2))), or that with Tanh, in any order.
Fusion match_activation(Match& match) {
  const Product product = match.product(match.root());
  if (product.factors.size() != 2) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Slot x = product.factors[side];
    const Slot gate = product.factors[1 - side];
    const Step* sigmoid = match.peek(gate, "Sigmoid");
    if (product.coefficient == 1 && sigmoid != nullptr && sigmoid->inputs[0] == x) {
      match.take(gate, "Sigmoid");
      return Step{.op = &kFusedSilu, .inputs = {x}};
    }
    const auto sum = match.with_number(match.peek(gate, "Add"));
    if (product.coefficient != 0.5 || !sum || sum->second != 1) continue;
    match.take(gate, "Add");
    if (const Step* erf = match.take(sum->first, "Erf")) {
      if (!match.product(erf->inputs[0]).is(1 / std::numbers::sqrt2, {x})) return {};
      return Step{.op = &kFusedGelu, .inputs = {x}};
    }
    const Step* tanh = match.take(sum->first, "Tanh");
    if (tanh == nullptr || !match_gelu_cubic(match, tanh->inputs[0], x)) return {};
    return Step{.op = &kFusedTanhGelu, .inputs = {x}};
  }
  return {};
}

/// PyTorch gives zeros for a query that sees no key, as Where(IsNaN(p), 0, p). So does the op.
Slot without_nan_guard(Match& match, Slot slot) {
  const Step* guard = match.peek(slot, "Where");
  const Step* test = guard != nullptr ? match.peek(guard->inputs[0], "IsNaN") : nullptr;
  if (test == nullptr || test->inputs[0] != guard->inputs[2] || !match.is_zero(guard->inputs[1]))
    return slot;
  match.take(slot, "Where");
  match.take(guard->inputs[0], "IsNaN");
  return guard->inputs[2];
}

/// Whether the value is a MatMul, times or over one factor at most.
bool is_scaled_product(const Match& match, Slot slot) {
  for (const std::string_view op : {"Mul", "Div"}) {
    if (const Step* scaling = match.peek(slot, op))
      return match.peek(scaling->inputs[0], "MatMul") != nullptr;
  }
  return match.peek(slot, "MatMul") != nullptr;
}

/// MatMul(Softmax(MatMul(q * a, k * b) * c + mask), v), where each factor and the mask are
/// optional.
Fusion match_attention(Match& match) {
  if (!is(match.root(), "MatMul")) return {};
  const Step* softmax = match.take(without_nan_guard(match, match.root().inputs[0]), "Softmax");
  if (softmax == nullptr || (softmax->opset < 13 && !softmax->attributes.contains("axis")))
    return {};
  Slot scores = softmax->inputs[0];
  Step fused{.op = &kFusedAttention,
             .attributes = softmax->attributes,
             .inputs = {kAbsent, kAbsent, match.root().inputs[1], kAbsent, kAbsent}};
  if (const Step* sum = match.take(scores, "Add")) {
    const size_t side = is_scaled_product(match, sum->inputs[0]) ? 0 : 1;
    scores = sum->inputs[side];
    fused.inputs[3] = sum->inputs[1 - side];
  } else if (const Step* biased = match.take(scores, kFusedLinear.name)) {
    // A mask that is an input or a constant looked like a bias.
    std::copy_n(biased->inputs.begin(), 2, fused.inputs.begin());
    fused.inputs[3] = biased->inputs[2];
    return fused;
  }
  // PyTorch computes a factor from the head size with Sqrt, if that size is open.
  const auto unscaled = [&](Slot slot) {
    const Step* scaling = match.peek(slot, "Mul");
    if (scaling == nullptr || !match.is_read_once(slot) ||
        !(match.is_given(scaling->inputs[1]) ||
          match.peek(scaling->inputs[1], "Sqrt") != nullptr)) {
      return slot;
    }
    fused.inputs.push_back(scaling->inputs[1]);
    return match.take(slot, "Mul")->inputs[0];
  };
  if (const Step* quotient = match.take(scores, "Div")) {
    scores = quotient->inputs[0];
    fused.inputs[4] = quotient->inputs[1];
  }
  const Step* product = match.take(unscaled(scores), "MatMul");
  if (product == nullptr) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Slot operand = unscaled(product->inputs[side]);
    fused.inputs[side] = operand;
  }
  return fused;
}

Fusion match_conv_norm(Match& match) {
  const Step& norm = match.root();
  if (!is(norm, "BatchNormalization") || norm.outputs.size() != 1) return {};
  const auto training = norm.attributes.find("training_mode");
  if (training != norm.attributes.end() && training->second->integers != std::vector<int64_t>{0})
    return {};
  const Step* conv = match.take(norm.inputs[0], "Conv");
  if (conv == nullptr) return {};
  Step fused{.op = &kFusedConvNorm, .attributes = conv->attributes, .inputs = conv->inputs};
  fused.attributes.insert(norm.attributes.begin(), norm.attributes.end());
  fused.inputs.resize(3, kAbsent);
  fused.inputs.insert(fused.inputs.end(), norm.inputs.begin() + 1, norm.inputs.end());
  return fused;
}

constexpr std::array kPatterns{match_affine,     match_linear,    match_layer_norm, match_rms_norm,
                               match_activation, match_attention, match_conv_norm};

void try_patterns(Wiring& wiring, size_t root) {
  for (const auto pattern : kPatterns) {
    Match match(wiring, root);
    Fusion fused = pattern(match);
    const auto replaced = fused ? match.closed_steps(fused->inputs) : std::nullopt;
    if (!replaced) continue;
    fused->name = match.root().name;
    fused->outputs = match.root().outputs;
    Block& original = fused->blocks.emplace_back(Block{.outputs = fused->outputs});
    for (const Slot slot : fused->inputs) ++wiring.reader_counts[slot];
    for (const size_t index : *replaced) {
      for (const Slot slot : wiring.steps[index].inputs) --wiring.reader_counts[slot];
      original.steps.push_back(std::exchange(wiring.steps[index], {}));
    }
    wiring.steps[root] = std::move(*fused);
    return;
  }
}

void fuse_block(const Program& program, Block& block) {
  Wiring wiring{program, block.steps};
  for (size_t index = 0; index < block.steps.size(); ++index) {
    Step& step = block.steps[index];
    for_each_read(step, [&](Slot slot) { ++wiring.reader_counts[slot]; });
    for (Block& inner : step.blocks) fuse_block(program, inner);
    for (const Slot slot : step.outputs) wiring.producers[slot] = index;
  }
  wiring.producers.erase(kAbsent);
  for (const Slot slot : block.outputs) ++wiring.reader_counts[slot];
  for (size_t index = 0; index < block.steps.size(); ++index) try_patterns(wiring, index);
  std::erase_if(block.steps, [](const Step& step) { return step.op == nullptr; });
}

}  // namespace

void fuse(Program& program) { fuse_block(program, program.main); }

}  // namespace ferrule::onnx
