// Binarization and optimizer steps. The steps read and write their outputs, which are also inputs.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "blocks.hpp"
#include "map.hpp"

namespace reference::kernels {
namespace {

class Adam {
 public:
  Adam(const FerruleAdamAttrs& attrs, const View& step_count)
      : Adam(attrs, step_count.row({}).read_integer(0)) {}

  /// Updates element i of the parameter and of its moments.
  void step(int64_t i, const Line& parameter, double gradient, const Line& first_moment,
            const Line& second_moment) const {
    const double p = decoupled_ ? parameter.read(i) * shrink_ : parameter.read(i);
    const double g = decoupled_ ? gradient : gradient + weight_decay_ * p;
    const double m = round_to_f32(beta1_ * first_moment.read(i) + gain1_ * g);
    const double v = round_to_f32(beta2_ * second_moment.read(i) + gain2_ * g * g);
    first_moment.write(i, m);
    second_moment.write(i, v);
    parameter.write(i, p - step_size_ * m / (std::sqrt(v / correction2_) + eps_));
  }

 private:
  Adam(const FerruleAdamAttrs& attrs, int64_t t)
      : decoupled_(attrs.decoupled != 0),
        shrink_(round_to_f32(1 - attrs.learning_rate * attrs.weight_decay)),
        weight_decay_(round_to_f32(attrs.weight_decay)),
        beta1_(round_to_f32(attrs.beta1)),
        beta2_(round_to_f32(attrs.beta2)),
        gain1_(round_to_f32(1 - attrs.beta1)),
        gain2_(round_to_f32(1 - attrs.beta2)),
        eps_(round_to_f32(attrs.eps)),
        step_size_(round_to_f32(attrs.learning_rate / (1 - std::pow(attrs.beta1, t)))),
        correction2_(round_to_f32(1 - std::pow(attrs.beta2, t))) {
    if (t < 1) {
      throw std::invalid_argument("the step count is " + std::to_string(t) +
                                  ", but steps count from 1");
    }
  }

  bool decoupled_;
  double shrink_;
  double weight_decay_;
  double beta1_;
  double beta2_;
  double gain1_;
  double gain2_;
  double eps_;
  double step_size_;
  double correction2_;
};

}  // namespace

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
  const Adam adam(attrs, call.input(4));
  const auto step = [&](int64_t i, const Line& parameter, const Line& gradient, const Line& m,
                        const Line& v) { adam.step(i, parameter, gradient.read(i), m, v); };
  for_each_element(step, call.output(0), call.input(1), call.output(1), call.output(2));
}

void binary_adam_step(const Call& call, const FerruleAdamAttrs& attrs) {
  const Adam adam(attrs, call.input(7));
  const View latent = call.output(0);
  const View moments = call.output(1);
  const std::vector<float> offset = read_floats(call.input(6));
  const View input = call.input(5);
  std::vector<std::vector<float>> x(input.shape[0]);
  for (int64_t row = 0; row < input.shape[0]; ++row) {
    if (input.dtype == FERRULE_BITS) {
      decode_bits(input.row({row}), 0, 1, x[row]);
    } else {
      decode_line(input.row({row}), x[row]);
    }
  }

  for (int64_t unit = 0; unit < latent.shape[0]; ++unit) {
    const Line p = latent.row({unit});
    const Line dy = call.input(4).line({0, unit}, 0);
    std::vector<double> gradient(p.size);
    for (int64_t row = 0; row < dy.size; ++row) {
      const double factor = dy.read(row);
      for (int64_t i = 0; i < p.size; ++i) gradient[i] += factor * (double{x[row][i]} - offset[i]);
    }
    const Line m = moments.row({0, unit});
    const Line v = moments.row({1, unit});
    double magnitude = 0;
    for (int64_t i = 0; i < p.size; ++i) {
      adam.step(i, p, round_to_f32(gradient[i]), m, v);
      p.write(i, std::clamp(p.read(i), -1.0, 1.0));
      magnitude += std::fabs(p.read(i));
    }
    encode_bits(p, call.output(2).row({unit}));
    call.output(3).row({}).write(unit, magnitude);
  }
}

}  // namespace reference::kernels
