#include <cmath>

#include "ferrule/nn.hpp"
#include "ops/common.hpp"

namespace ferrule::nn {
namespace {

using State = std::vector<Tensor>;

struct Cell {
  const char* kind;
  int64_t gates;
  size_t states;
  /// From the gates' projections of the input and of the hidden state, [batch, gates * features].
  State (*step)(const Tensor& of_input, const Tensor& of_hidden, const State& state);
};

constexpr Cell kLstm{
    "lstm", 4, 2, [](const Tensor& of_input, const Tensor& of_hidden, const State& state) {
      // Input, forget, cell and output.
      const std::vector<Tensor> gates = split(of_input + of_hidden, state[0].shape(1), 1);
      const Tensor cell = ferrule::sigmoid(gates[1]) * state[1] +
                          ferrule::sigmoid(gates[0]) * ferrule::tanh(gates[2]);
      return State{ferrule::sigmoid(gates[3]) * ferrule::tanh(cell), cell};
    }};

constexpr Cell kGru{
    "gru", 3, 1, [](const Tensor& of_input, const Tensor& of_hidden, const State& state) {
      // Reset, update and new.
      const std::vector<Tensor> x = split(of_input, state[0].shape(1), 1);
      const std::vector<Tensor> h = split(of_hidden, state[0].shape(1), 1);
      const Tensor fresh = ferrule::tanh(x[2] + ferrule::sigmoid(x[0] + h[0]) * h[2]);
      return State{fresh + ferrule::sigmoid(x[1] + h[1]) * (state[0] - fresh)};
    }};

class Recurrent final : public Module {
 public:
  Recurrent(const Cell& cell, int64_t features, const RecurrentOptions& options)
      : Module(cell.kind), cell_(cell), features_(features), options_(options) {
    if (features < 1 || options.layers < 1) {
      refuse("{}: it needs at least one feature and one layer, not {} and {}", kind(), features,
             options.layers);
    }
  }

 private:
  /// One direction of one layer.
  struct Pass {
    Parameter input_weight;
    Parameter hidden_weight;
    Parameter input_bias;
    Parameter hidden_bias;
  };

  int64_t directions() const { return options_.bidirectional ? 2 : 1; }

  void require_steps(const Tensor& x) const {
    detail::require_rank(kind(), "the input, as batch, steps and features,", x, 3);
    if (x.shape(1) == 0) refuse("{}: the input {} has no steps", kind(), x);
  }

  void build(const Tensor& x) override {
    require_steps(x);
    const double bound = 1 / std::sqrt(static_cast<double>(features_));
    const int64_t rows = cell_.gates * features_;
    for (int64_t index = 0; index < options_.layers * directions(); ++index) {
      const int64_t layer = index / directions();
      const auto declared = [&](std::string_view name, const Shape& shape) {
        const char* direction = index % directions() == 0 ? "" : "_reverse";
        return parameter(fmt::format("{}_l{}{}", name, layer, direction), x.context(), shape,
                         init::uniform(-bound, bound));
      };
      const int64_t inputs = layer == 0 ? x.shape(2) : directions() * features_;
      passes_.push_back({declared("weight_ih", {rows, inputs}),
                         declared("weight_hh", {rows, features_}),
                         options_.bias ? declared("bias_ih", {rows}) : Parameter(),
                         options_.bias ? declared("bias_hh", {rows}) : Parameter()});
    }
  }

  State first_states(const std::vector<Tensor>& inputs) const {
    if (inputs.size() != 1 && inputs.size() != 1 + cell_.states) {
      refuse("{}: it takes the input alone or with {} states, but got {} tensors", kind(),
             cell_.states, inputs.size());
    }
    const Tensor& x = inputs[0];
    require_steps(x);
    const Shape shape{std::ssize(passes_), x.shape(0), features_};
    if (inputs.size() == 1) return State(cell_.states, x.context().zeros(shape, x.dtype()));
    for (const Tensor& state : std::span(inputs).subspan(1)) {
      if (state.shape() == shape) continue;
      refuse("{}: a state must be {}, as passes, batch and features, but is {}", kind(), shape,
             state);
    }
    return {inputs.begin() + 1, inputs.end()};
  }

  Tensor run_pass(const Pass& pass, const Tensor& x, bool reversed, State& state) const {
    const std::vector<Tensor> steps = split(linear(x, pass.input_weight, pass.input_bias), 1, 1);
    std::vector<Tensor> outputs(steps.size());
    for (size_t done = 0; done < steps.size(); ++done) {
      const size_t step = reversed ? steps.size() - 1 - done : done;
      state = cell_.step(squeeze(steps[step], 1),
                         linear(state[0], pass.hidden_weight, pass.hidden_bias), state);
      outputs[step] = state[0];
    }
    return stack(outputs, 1);
  }

  std::vector<Tensor> forward_all(const std::vector<Tensor>& inputs) override {
    const State first = first_states(inputs);
    std::vector<std::vector<Tensor>> last(cell_.states);
    Tensor x = inputs[0];
    for (int64_t index = 0; index < std::ssize(passes_);) {
      std::vector<Tensor> outputs;
      for (int64_t direction = 0; direction < directions(); ++direction, ++index) {
        State state;
        for (const Tensor& whole : first)
          state.push_back(squeeze(whole.slice(0, index, index + 1), 0));
        outputs.push_back(run_pass(passes_[index], x, direction == 1, state));
        for (size_t part = 0; part < state.size(); ++part) last[part].push_back(state[part]);
      }
      x = outputs.size() == 1 ? outputs[0] : concat(outputs, 2);
    }
    std::vector<Tensor> results{x};
    for (const std::vector<Tensor>& of_passes : last) results.push_back(stack(of_passes));
    return results;
  }

  const Cell& cell_;
  int64_t features_;
  RecurrentOptions options_;
  std::vector<Pass> passes_;
};

}  // namespace

Layer lstm(int64_t features, const RecurrentOptions& options) {
  return make<Recurrent>(kLstm, features, options);
}

Layer gru(int64_t features, const RecurrentOptions& options) {
  return make<Recurrent>(kGru, features, options);
}

}  // namespace ferrule::nn
