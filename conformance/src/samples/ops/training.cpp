#include "samples/ops/training.hpp"

#include <cmath>
#include <numeric>

#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

// Its gradient is a straight-through estimate, which finite differences cannot check.
void add_binarize(Suite& suite) {
  for (const DType dtype : kFloats) {
    for (const Form& form : standard_forms(dtype)) {
      suite.add(dtype, form, [=](Generator& generator) {
        Values values = generator.ordinary(form.shape.element_count());
        // Large enough that losing it moves the mean of even the longest tensor.
        if (!values.empty()) values.back() *= 1000;
        return Sample{.inputs = {generator.tensor(form.shape, values, form.first)}};
      });
    }
    const Values specials = special_values(dtype);
    for (int64_t i = 0; i < std::ssize(specials); ++i) {
      suite.add(dtype, numbered("special", i), [special = specials[i]](Generator& generator) {
        Values values = generator.whole(37, {-2, 2});
        values[generator.below(37)] = special;
        return Sample{.inputs = {generator.tensor({37}, values)}};
      });
    }
    suite.add(dtype, "denormal", [](Generator& generator) {
      return Sample{.inputs = {generator.factor({37}, Layout::contiguous, Content::tiny)}};
    });
  }
}

Values magnitudes(const Evidence& evidence, size_t input) {
  return values_of(finite_magnitudes(evidence.sample.inputs[input]));
}

Values binarize_bounds(const Evidence& evidence) {
  const Values x = magnitudes(evidence, 0);
  const auto count = static_cast<double>(x.size());
  const double error = mean_bound(count, std::accumulate(x.begin(), x.end(), 0.0) / count);
  return each_element(
      evidence, [=](double value, double) { return value == 0 && error != kInfinite ? 0 : error; });
}

Sample step_sample(Generator& generator, const Form& form, Content content,
                   const detail::Attributes& attrs, size_t tensors) {
  Sample sample{.attrs = attrs};
  for (size_t input = 0; input < tensors; ++input) {
    const Layout layout =
        input == 1 ? form.others : writable(input == 0 ? form.first : form.output);
    // Adam's second moment is never negative.
    sample.inputs.push_back(input == 3 ? generator.random(form.shape, layout, {0, 2})
                                       : generator.factor(form.shape, layout, content));
  }
  return sample;
}

/// Every form for the first variant of an optimizer, and a few for each of the others.
void add_steps(Suite& suite, const std::string& variant, bool every_form, auto make,
               const auto&... arguments) {
  const auto add = [&](Form form, Content content) {
    form.label = variant + "_" + form.label;
    suite.add(DType::f32, form, make, form, content, arguments...);
  };
  for (const Form& form : every_form ? standard_forms(DType::f32) : layout_forms({3, 23})) {
    add(form, Content::ordinary);
  }
  add({"contiguous", {131}}, Content::ordinary);
  add({"special", {515}}, Content::special);
  add({"denormal", {69}}, Content::tiny);
}

void add_sgd(Suite& suite) {
  const auto add = [&](const std::string& variant, bool every_form, const FerruleSgdAttrs& attrs) {
    add_steps(suite, variant, every_form, step_sample, attrs, attrs.momentum == 0 ? 2 : 3);
  };
  add("plain", true, {.learning_rate = 0.1});
  add("momentum", true, {.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.01});
  add("decay", false, {.learning_rate = 0.1, .weight_decay = 0.3});
  add("nesterov", false,
      {.learning_rate = 0.1, .momentum = 0.8, .weight_decay = 0.1, .nesterov = 1});
}

// Each output is a short sum of products, so its error follows the terms' magnitudes.
Values sgd_bounds(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleSgdAttrs>();
  const bool has_velocity = evidence.sample.inputs.size() == 3;
  const double momentum = has_velocity ? std::abs(attrs.momentum) : 0;
  const Values p = magnitudes(evidence, 0);
  const Values gradient = magnitudes(evidence, 1);
  Values bounds = has_velocity ? magnitudes(evidence, 2) : Values(p.size());
  for (size_t i = 0; i < p.size(); ++i) {
    const double g = gradient[i] + std::abs(attrs.weight_decay) * p[i];
    const double v = momentum * bounds[i] + g;
    const double step = attrs.nesterov != 0 ? g + momentum * v : v;
    const double total = evidence.output == 1 ? v : p[i] + std::abs(attrs.learning_rate) * step;
    bounds[i] = std::max(v, step) > kLargestF32 ? kInfinite : summation_bound(8, total);
  }
  return bounds;
}

Sample adam_sample(Generator& generator, const Form& form, Content content,
                   const FerruleAdamAttrs& attrs, double step) {
  Sample sample = step_sample(generator, form, content, attrs, 4);
  if (step == 1) {
    sample.inputs[2] = generator.tensor(form.shape, Values(form.shape.element_count()));
    sample.inputs[3] = generator.tensor(form.shape, Values(form.shape.element_count()));
  }
  sample.inputs.push_back(generator.as(DType::i32).tensor({}, {step}));
  sample.refused = step < 1;
  return sample;
}

void add_adam(Suite& suite) {
  const auto with_decay = [](double weight_decay, int64_t decoupled) {
    return FerruleAdamAttrs{0, 0.05, 0.9, 0.999, 1e-8, weight_decay, decoupled};
  };
  const auto add = [&](const std::string& variant, double step, const FerruleAdamAttrs& attrs) {
    add_steps(suite, variant, variant == "plain", adam_sample, attrs, step);
  };
  add("plain", 7, with_decay(0, 0));
  add("first_step", 1, with_decay(0, 0));
  add("last_step", 0x1p31 - 1, with_decay(0, 0));
  add("decay", 2, with_decay(0.1, 0));
  add("decoupled", 1000, with_decay(0.1, 1));
  add("large_epsilon", 3, {.learning_rate = 0.5, .beta1 = 0.5, .beta2 = 0.7, .eps = 0.3});
  // Without a gradient, moments fade through the denormals, where a kernel may have its own path.
  suite.add(DType::f32, "fading_moments", [=](Generator& generator) {
    const Form form{"", {1031}};
    Sample sample = adam_sample(generator, form, Content::ordinary, with_decay(0, 0), 900);
    for (size_t input = 0; input < 4; ++input) {
      Values values = values_of(sample.inputs[input]);
      for (double& value : values) {
        if (generator.below(4) >= (input == 0 ? 1 : 3)) continue;
        value = input == 1 ? 0 : std::ldexp(value, -80 - static_cast<int>(generator.below(72)));
      }
      sample.inputs[input] = generator.tensor(form.shape, values);
    }
    return sample;
  });
  for (const double step : {0, -1}) {
    const Form form{step == 0 ? "step_zero" : "negative_step", {37}};
    suite.add(DType::f32, form, adam_sample, form, Content::ordinary, with_decay(0, 0), step);
  }
}

Values adam_bounds(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleAdamAttrs>();
  std::array<Values, 4> inputs;
  for (size_t input = 0; input < inputs.size(); ++input) {
    inputs[input] = evidence.input(input);
    for (double& value : inputs[input]) value = std::isfinite(value) ? value : 0;
  }
  const double t = evidence.input(4)[0];
  const auto& [p, gradient, m, v] = inputs;
  Values bounds(p.size());
  for (size_t i = 0; i < p.size(); ++i) {
    bounds[i] = adam_errors(attrs, t, p[i], gradient[i], 0, m[i], v[i])[evidence.output];
  }
  return bounds;
}

/// The relative error of 1 - beta^t without fp64. The power has that of pow, and t times beta's.
double correction_error(double beta, double t) {
  const double power = std::pow(beta, t);
  if (!assumed_precision().lacks_fp64 || power == 0) return 0;
  return kRoundoff * (t + 2 * kFunctionUlps - 8 * std::log(power)) * power / (1 - power);
}

const OpSamples kBinarize(FERRULE_OP_BINARIZE, add_binarize, binarize_bounds);
const OpSamples kSgd(FERRULE_OP_SGD_STEP, add_sgd, sgd_bounds);
const OpSamples kAdam(FERRULE_OP_ADAM_STEP, add_adam, adam_bounds);

}  // namespace

// Weight decay may cancel the gradient, and the new m its old value, so each error is carried
// through the formula, and through the quotient as an interval.
std::array<double, 3> adam_errors(const FerruleAdamAttrs& attrs, double t, double p,
                                  double gradient, double gradient_error, double old_m,
                                  double old_v) {
  const double decay = attrs.decoupled != 0 ? 0 : attrs.weight_decay * p;
  const double g = gradient + decay;
  const double g_error = gradient_error + summation_bound(1, std::abs(gradient) + std::abs(decay));
  // Of 1 - beta, if beta is rounded first.
  const double weight_error = assumed_precision().lacks_fp64 ? kRoundoff : 0;
  const double m = std::abs(attrs.beta1 * old_m + (1 - attrs.beta1) * g);
  // Also as m + (1 - beta1) * (g - m), which is how PyTorch has it.
  const double m_error = summation_bound(2, std::abs(old_m) + (1 - attrs.beta1) * std::abs(g)) +
                         (1 - attrs.beta1) * g_error + weight_error * std::abs(g);
  const double v = attrs.beta2 * std::abs(old_v) + (1 - attrs.beta2) * g * g;
  const double v_error = summation_bound(4, v) +
                         (1 - attrs.beta2) * g_error * (2 * std::abs(g) + g_error) +
                         weight_error * g * g;
  const double correction = 1 - std::pow(attrs.beta2, t);
  if (!(std::max(g * g, (v + v_error) / correction) <= kLargestF32)) {
    return {kInfinite, m_error, kInfinite};
  }
  const auto update = [&](double first, double second) {
    return std::abs(attrs.learning_rate) / (1 - std::pow(attrs.beta1, t)) * first /
           (std::sqrt(std::max(second, 0.0) / correction) + attrs.eps);
  };
  const double largest = update(m + m_error, v - v_error) * (1 + correction_error(attrs.beta1, t) +
                                                             correction_error(attrs.beta2, t) / 2);
  if (!(largest <= kLargestF32)) return {kInfinite, m_error, v_error};
  // The step size times m may underflow before the division.
  const double underflow =
      (kSmallestDenormal + flush_error()) / (std::sqrt(v / correction) + attrs.eps);
  return {largest - update(m, v) + underflow + ulps(kFunctionUlps, largest) +
              summation_bound(2, std::abs(p) + largest),
          m_error, v_error};
}

}  // namespace ferrule::conformance
