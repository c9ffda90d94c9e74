// Binarization and optimizer steps. The steps read and write their outputs, which are also inputs.
#include <cmath>
#include <stdexcept>
#include <string>

#include "map.hpp"

namespace reference::kernels {

void binarize(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  double total = 0;
  for_each_value(call.input(), [&](double x) { total += std::fabs(x); });
  const double scale = total / static_cast<double>(call.input().element_count());
  map(call, [=](double x) { return sign_of(x) * scale; });
}

void sgd_step(const Call& call, const FerruleSgdAttrs& attrs) {
  const double learning_rate = round_to_f32(attrs.learning_rate);
  const double momentum = round_to_f32(attrs.momentum);
  const double weight_decay = round_to_f32(attrs.weight_decay);

  const auto plain_step = [=](int64_t i, const Line& parameter, const Line& gradient) {
    const double p = parameter.read(i);
    parameter.write(i, p - learning_rate * (gradient.read(i) + weight_decay * p));
  };
  const auto momentum_step = [=](int64_t i, const Line& parameter, const Line& gradient,
                                 const Line& velocity) {
    const double p = parameter.read(i);
    const double g = gradient.read(i) + weight_decay * p;
    const double v = round_to_f32(momentum * velocity.read(i) + g);
    velocity.write(i, v);
    parameter.write(i, p - learning_rate * (attrs.nesterov != 0 ? g + momentum * v : v));
  };
  if (call.has_input(2)) {
    for_each_element(momentum_step, call.output(0), call.input(1), call.output(1));
  } else {
    for_each_element(plain_step, call.output(0), call.input(1));
  }
}

void adam_step(const Call& call, const FerruleAdamAttrs& attrs) {
  const int64_t t = call.input(4).row({}).read_integer(0);
  if (t < 1) {
    throw std::invalid_argument("the step count is " + std::to_string(t) +
                                ", but steps count from 1");
  }
  const bool decoupled = attrs.decoupled != 0;
  const double shrink = round_to_f32(1 - attrs.learning_rate * attrs.weight_decay);
  const double weight_decay = round_to_f32(attrs.weight_decay);
  const double beta1 = round_to_f32(attrs.beta1);
  const double beta2 = round_to_f32(attrs.beta2);
  const double gain1 = round_to_f32(1 - attrs.beta1);
  const double gain2 = round_to_f32(1 - attrs.beta2);
  const double epsilon = round_to_f32(attrs.epsilon);
  const double step_size = round_to_f32(attrs.learning_rate / (1 - std::pow(attrs.beta1, t)));
  const double correction2 = round_to_f32(1 - std::pow(attrs.beta2, t));

  const auto step = [=](int64_t i, const Line& parameter, const Line& gradient,
                        const Line& first_moment, const Line& second_moment) {
    const double p = decoupled ? parameter.read(i) * shrink : parameter.read(i);
    const double g = decoupled ? gradient.read(i) : gradient.read(i) + weight_decay * p;
    const double m = round_to_f32(beta1 * first_moment.read(i) + gain1 * g);
    const double v = round_to_f32(beta2 * second_moment.read(i) + gain2 * g * g);
    first_moment.write(i, m);
    second_moment.write(i, v);
    parameter.write(i, p - step_size * m / (std::sqrt(v / correction2) + epsilon));
  };
  for_each_element(step, call.output(0), call.input(1), call.output(1), call.output(2));
}

}  // namespace reference::kernels
