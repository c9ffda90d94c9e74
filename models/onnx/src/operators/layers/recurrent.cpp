#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

using Activation = std::function<Tensor(const Tensor&)>;

/// The node's activations for all directions, which take their alphas and betas in turn.
std::vector<Activation> activations_of(const Call& call, const std::vector<std::string>& usual,
                                       int64_t directions) {
  std::vector<std::string> names = call.texts("activations");
  if (names.empty()) {
    for (int64_t direction = 0; direction < directions; ++direction)
      names.insert(names.end(), usual.begin(), usual.end());
  }
  if (names.size() < usual.size() * directions)
    refuse("it needs {} activations", usual.size() * directions);
  std::vector<float> alphas = call.reals("activation_alpha");
  std::vector<float> betas = call.reals("activation_beta");
  const auto take = [](std::vector<float>& values, double otherwise) -> double {
    if (values.empty()) return otherwise;
    const float first = values.front();
    values.erase(values.begin());
    return first;
  };
  const auto named = [&](const std::string& name) -> Activation {
    if (name == "Sigmoid") return sigmoid;
    if (name == "Tanh") return [](const Tensor& x) { return tanh(x); };
    if (name == "Relu") return relu;
    if (name == "Softplus") return softplus;
    if (name == "Softsign") return [](const Tensor& x) { return x / (abs(x) + 1); };
    const double alpha = take(alphas, name == "LeakyRelu" ? 0.01 : name == "HardSigmoid" ? 0.2 : 1);
    if (name == "LeakyRelu") return [=](const Tensor& x) { return leaky_relu(x, alpha); };
    if (name == "Elu") return [=](const Tensor& x) { return elu(x, alpha); };
    if (name == "ThresholdedRelu") return [=](const Tensor& x) { return x * ge(x, alpha); };
    const double beta = take(betas, name == "HardSigmoid" ? 0.5 : name == "Affine" ? 0 : 1);
    if (name == "HardSigmoid") return [=](const Tensor& x) { return hard_sigmoid(x, alpha, beta); };
    if (name == "Affine") return [=](const Tensor& x) { return x * alpha + beta; };
    return [=](const Tensor& x) { return tanh(x * beta) * alpha; };
  };
  std::vector<Activation> activations;
  activations.reserve(names.size());
  for (const std::string& name : names) activations.push_back(named(name));
  return activations;
}

/// One direction's recurrence. Each step gets its input's projection, for all gates.
struct Cell {
  const Call& call;
  int64_t size;
  Tensor weight;
  Tensor bias;
  Tensor peepholes;
  const Activation* activations;

  Tensor gate(const Tensor& gates, int64_t index, int64_t dim = -1) const {
    return slice(gates, dim, index * size, (index + 1) * size);
  }
  Tensor activate(size_t which, const Tensor& x) const {
    if (!call.has("clip")) return activations[which](x);
    return activations[which](clamp(x, -call.real("clip", 0), call.real("clip", 0)));
  }
};

/// The hidden state, and for an LSTM the cell's.
using State = std::vector<Tensor>;

State plain_step(const Cell& cell, const Tensor& input, const State& state) {
  return {cell.activate(0, input + linear(state[0], cell.weight, cell.bias))};
}

// The gates are update, reset and hidden.
State gru_step(const Cell& cell, const Tensor& input, const State& state) {
  const Tensor& hidden = state[0];
  const auto recurrent = [&](const Tensor& from, int64_t gate) {
    return linear(from, cell.gate(cell.weight, gate, 0), cell.gate(cell.bias, gate));
  };
  const Tensor update = cell.activate(0, cell.gate(input, 0) + recurrent(hidden, 0));
  const Tensor reset = cell.activate(0, cell.gate(input, 1) + recurrent(hidden, 1));
  const Tensor recalled = cell.call.flag("linear_before_reset") ? reset * recurrent(hidden, 2)
                                                                : recurrent(reset * hidden, 2);
  return {(1 - update) * cell.activate(1, cell.gate(input, 2) + recalled) + update * hidden};
}

// The gates are input, output, forget and cell.
State lstm_step(const Cell& cell, const Tensor& input, const State& state) {
  const Tensor gates = input + linear(state[0], cell.weight, cell.bias);
  const auto opening = [&](int64_t gate, const Tensor& memory) {
    const Tensor own = cell.gate(gates, gate);
    return cell.activate(
        0, cell.peepholes.defined() ? own + cell.gate(cell.peepholes, gate) * memory : own);
  };
  const Tensor admitted = opening(0, state[1]);
  const Tensor kept = cell.call.flag("input_forget") ? 1 - admitted : opening(2, state[1]);
  const Tensor memory = kept * state[1] + admitted * cell.activate(1, cell.gate(gates, 3));
  return {opening(1, memory) * cell.activations[2](memory), memory};
}

struct Recurrence {
  State (*step)(const Cell&, const Tensor&, const State&);
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
};

/// Gives the hidden state of each step, and leaves the last states in `state`. A sample's steps
/// past its length change nothing, and give zeros.
Tensor unroll(const Recurrence& kind, const Cell& cell, const Tensor& inputs, bool is_backward,
              State& state) {
  const int64_t steps = cell.call.table_size({inputs.shape(0)});
  if (steps == 0) return cell.gate(inputs, 0);
  const Tensor lengths = cell.call.has(4) ? along(cell.call.indices(4, 0), 0, 2) : Tensor();
  std::vector<Tensor> outputs(steps);
  for (int64_t count = 0; count < steps; ++count) {
    const int64_t time = is_backward ? steps - 1 - count : count;
    State next = kind.step(cell, select(inputs, 0, time), state);
    outputs[time] = next[0];
    if (lengths.defined()) {
      const Tensor is_live = ge(lengths, static_cast<double>(time + 1));
      outputs[time] = where(is_live, next[0], 0);
      for (size_t part = 0; part < next.size(); ++part)
        next[part] = where(is_live, next[part], state[part]);
    }
    state = std::move(next);
  }
  return stack(outputs);
}

Values recur(const Call& call, const Recurrence& kind) {
  constexpr size_t kFirstState = 5;
  const bool is_batch_first = call.flag("layout");
  const auto swapped = [&](const Tensor& x) { return is_batch_first ? transpose(x, 0, 1) : x; };
  const Tensor x = swapped(call.of_rank(0, 3));
  const Tensor weights = call.of_rank(1, 3);
  const Tensor recurrences = call.of_rank(2, 3);
  const std::string direction = call.text("direction", "forward");
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const int64_t size = checked("hidden_size", call.integer("hidden_size", recurrences.shape(2)), 1);
  const int64_t width = kind.gates * size;
  if (recurrences.shape() != Shape{directions, width, size} ||
      weights.shape() != Shape{directions, width, x.shape(2)}) {
    refuse("weights {} and {} do not fit the input {} and a hidden size of {}", weights,
           recurrences, x, size);
  }
  const auto or_zeros = [&](const Tensor& given, const Shape& shape) {
    if (given.defined() && given.shape() != shape)
      refuse("{} must have the shape {}", given, shape);
    return given.defined() ? given : call.context().zeros(shape);
  };
  const Tensor biases = or_zeros(call[3], {directions, 2 * width});
  const std::vector<Activation> activations = activations_of(call, kind.activations, directions);
  std::vector<std::vector<Tensor>> results(1 + kind.states);
  for (int64_t side = 0; side < directions; ++side) {
    const std::vector<Tensor> bias = split(select(biases, 0, side), width);
    const Cell cell{call,
                    size,
                    select(recurrences, 0, side),
                    bias[1],
                    call.has(7) ? select(call.of_rank(7, 2), 0, side) : Tensor(),
                    &activations[side * kind.activations.size()]};
    State state;
    for (size_t input = kFirstState; input < kFirstState + kind.states; ++input) {
      const Tensor given = call.has(input) ? swapped(call[input]) : Tensor();
      state.push_back(select(or_zeros(given, {directions, x.shape(1), size}), 0, side));
    }
    const Tensor inputs = linear(x, select(weights, 0, side), bias[0]);
    results[0].push_back(unroll(kind, cell, inputs, side == 1 || direction == "reverse", state));
    for (size_t part = 0; part < state.size(); ++part) results[1 + part].push_back(state[part]);
  }
  const Tensor y = stack(results[0], 1);
  Values outputs{is_batch_first ? permute(y, {2, 0, 1, 3}) : y};
  for (size_t part = 1; part < results.size(); ++part)
    outputs.emplace_back(swapped(stack(results[part])));
  return outputs;
}

#define FERRULE_RECURRENT_ATTRIBUTES_                                                         \
  "activations=Sigmoid|Tanh|Relu|Softplus|Softsign|LeakyRelu|Elu|ThresholdedRelu|HardSigmoid" \
  "|Affine|ScaledTanh activation_alpha activation_beta clip hidden_size layout "              \
  "direction=forward|reverse|bidirectional"

constexpr auto kRecurrent = std::to_array<Operator>({
    {"RNN", 7, "FFFfif", FERRULE_RECURRENT_ATTRIBUTES_,
     [](const Call& call) { return recur(call, {plain_step, 1, 1, {"Tanh"}}); }, 2},
    {"GRU", 7, "FFFfif", FERRULE_RECURRENT_ATTRIBUTES_ " linear_before_reset",
     [](const Call& call) { return recur(call, {gru_step, 3, 1, {"Sigmoid", "Tanh"}}); }, 2},
    {"LSTM", 7, "FFFfifff", FERRULE_RECURRENT_ATTRIBUTES_ " input_forget",
     [](const Call& call) { return recur(call, {lstm_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}); },
     3},
});

}  // namespace

Operators recurrent_operators() { return kRecurrent; }

}  // namespace ferrule::onnx
