#include "ferrule/optim.hpp"
#include "ops/common.hpp"
#include "optim/checks.hpp"

namespace ferrule::optim {
namespace {

Tensor part(const Tensor& tensor, const Block& block) {
  return slice_block(tensor, block.start, block.stop);
}

FerruleAdamAttrs adam_attrs(const AdamOptions& options, double learning_rate, bool decoupled) {
  return {.learning_rate = learning_rate,
          .beta1 = options.beta1,
          .beta2 = options.beta2,
          .eps = options.eps,
          .weight_decay = options.weight_decay,
          .decoupled = decoupled ? 1 : 0};
}

void check_options(const AdamOptions& options) {
  require_between("optimizer", "learning_rate", options.learning_rate);
  require_between("optimizer", "beta1", options.beta1, 1);
  require_between("optimizer", "beta2", options.beta2, 1);
  require_between("optimizer", "eps", options.eps);
  require_between("optimizer", "weight_decay", options.weight_decay);
}

}  // namespace

Optimizer::Optimizer(const std::vector<Parameter>& parameters, double rate) {
  set_learning_rate(rate);
  for (const Parameter& parameter : parameters) {
    // A tied parameter takes one step, however often it is listed.
    if (parameter.defined() && std::ranges::find(parameters_, parameter) == parameters_.end()) {
      parameters_.push_back(parameter);
    }
  }
  if (parameters_.empty()) refuse("optimizer: it was given no parameters");
}

void Optimizer::set_learning_rate(double rate) {
  require_between("optimizer", "learning_rate", rate);
  learning_rate_ = rate;
}

Parameter Optimizer::add_state(size_t index, const std::string& name, const Shape& shape,
                               DType dtype) {
  const Tensor zeros = parameters_[index].value().context().zeros(shape, dtype);
  state_.push_back({fmt::format("{}.{}", index, name), Parameter::buffer(zeros)});
  return state_.back().parameter;
}

void Optimizer::step(const Gradients& gradients) {
  // Everything is checked first, so that a refused step changes nothing.
  std::vector<std::pair<size_t, Tensor>> found;
  for (size_t index = 0; index < parameters_.size(); ++index) {
    const Tensor& value = parameters_[index];
    const Tensor gradient = gradients.find(value);
    if (!gradient.defined() || !value.requires_grad()) continue;
    const std::array operands{value, gradient};
    detail::infer({detail::sgd_step_op, operands, detail::no_attributes()});
    if (detail::overlaps_itself(detail::state_of(value))) {
      refuse("step: the elements of parameter {}, {}, share memory; assign it a copy", index,
             value);
    }
    found.emplace_back(index, gradient);
  }
  if (found.empty()) {
    refuse("step: none of the optimizer's {} parameters has a gradient", parameters_.size());
  }
  const Tape::Pause pause;
  for (const auto& [index, gradient] : found) {
    update(index, gradient, parameters_[index].trainable_blocks());
  }
}

Sgd::Sgd(const std::vector<Parameter>& trained, const SgdOptions& options)
    : Optimizer(trained, options.learning_rate), options_(options) {
  require_between("optimizer", "momentum", options.momentum);
  require_between("optimizer", "weight_decay", options.weight_decay);
  if (options.momentum == 0) {
    if (options.nesterov) refuse("optimizer: nesterov needs a momentum");
    return;
  }
  for (size_t index = 0; index < parameters().size(); ++index) {
    velocities_.push_back(
        add_state(index, "velocity", parameters()[index].value().shape(), DType::f32));
  }
}

void Sgd::update(size_t index, const Tensor& gradient, const std::vector<Block>& blocks) {
  const FerruleSgdAttrs attrs{.learning_rate = learning_rate(),
                              .momentum = options_.momentum,
                              .weight_decay = options_.weight_decay,
                              .nesterov = options_.nesterov ? 1 : 0};
  for (const Block& block : blocks) {
    std::vector<Tensor> inputs{part(parameters()[index], block), part(gradient, block)};
    if (!velocities_.empty()) inputs.push_back(part(velocities_[index], block));
    detail::run({detail::sgd_step_op, inputs, attrs});
  }
}

Adam::Adam(const std::vector<Parameter>& trained, const AdamOptions& options)
    : Adam(trained, options, false) {}

Adam::Adam(const std::vector<Parameter>& trained, const AdamOptions& options, bool decoupled)
    : Optimizer(trained, options.learning_rate), options_(options), decoupled_(decoupled) {
  check_options(options);
  for (size_t index = 0; index < parameters().size(); ++index) {
    const Shape& shape = parameters()[index].value().shape();
    moments_.push_back({add_state(index, "first_moment", shape, DType::f32),
                        add_state(index, "second_moment", shape, DType::f32),
                        add_state(index, "steps", {}, DType::i32)});
  }
}

void Adam::update(size_t index, const Tensor& gradient, const std::vector<Block>& blocks) {
  const FerruleAdamAttrs attrs = adam_attrs(options_, learning_rate(), decoupled_);
  const Moments& moments = moments_[index];
  moments.steps.assign(moments.steps + 1);
  for (const Block& block : blocks) {
    detail::run(detail::adam_step_op,
                {part(parameters()[index], block), part(gradient, block),
                 part(moments.first, block), part(moments.second, block), moments.steps.value()},
                attrs);
  }
}

AdamW::AdamW(const std::vector<Parameter>& trained, const AdamWOptions& options)
    : Adam(trained,
           {options.learning_rate, options.beta1, options.beta2, options.eps, options.weight_decay},
           true) {}

void binary_adam_step(const BinaryWeights& weights, const Tensor& dy, const Tensor& x,
                      const Tensor& x_offset, const Tensor& step, const AdamOptions& options) {
  check_options(options);
  const Tape::Pause pause;
  detail::run(
      detail::binary_adam_step_op,
      {weights.latent, weights.moments, weights.signs, weights.magnitudes, dy, x, x_offset, step},
      adam_attrs(options, options.learning_rate, false));
}

}  // namespace ferrule::optim
