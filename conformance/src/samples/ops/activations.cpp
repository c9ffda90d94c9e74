#include <cmath>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// `other` is a second set of attributes, which meets fewer forms.
void add_activation(Suite& suite, const detail::Attributes& attrs = {},
                    const std::optional<detail::Attributes>& other = {}) {
  add_elementwise(suite, {.attrs = attrs, .edges = {-1e-6}});
  add_elementwise_range(suite, {.attrs = attrs}, {-110, 30});
  if (!other) return;
  const Elementwise op{.attrs = *other, .prefix = "other_attrs_"};
  add_elementwise_values(suite, op);
  add_elementwise_range(suite, op, {-8, 8});
}

void add_plain_activation(Suite& suite) { add_activation(suite); }

void add_leaky_relu(Suite& suite) {
  add_activation(suite, FerruleLeakyReluAttrs{.negative_slope = 0.01},
                 FerruleLeakyReluAttrs{.negative_slope = 1.7});
}

// The slope has more bits than f16 or bf16, so a product rounded to f32 first may land on a tie.
Values leaky_relu_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double x, double y) { return x < 0 ? ulps(1, y) : 0; });
}

void add_elu(Suite& suite) {
  add_activation(suite, FerruleEluAttrs{.alpha = 1}, FerruleEluAttrs{.alpha = -1.7});
}

// One more rounding, after alpha has scaled the error of expm1.
Values elu_bounds(const Evidence& evidence) {
  const double alpha = evidence.sample.attrs.as<FerruleEluAttrs>().alpha;
  return each_element(evidence, [=](double x, double y) {
    return x > 0 ? 0 : ulps(1, y) + std::abs(alpha) * ulps(kFunctionUlps, std::expm1(x));
  });
}

/// The error of exp, and two roundings. Where the result is denormal, the usual 1 / (1 + exp(-x))
/// overflows and gives 0.
double sigmoid_error(double x) {
  const double y = 1 / (1 + std::exp(-x));
  if (y < kSmallestNormal) return y + (x > -128 ? ulps(kFunctionUlps, 0) : 0);
  return ulps(kFunctionUlps + 2, y) + 2 * kRoundoff * std::abs(x) * y * (1 - y);
}

Values sigmoid_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double x, double) { return sigmoid_error(x); });
}

Values silu_bounds(const Evidence& evidence) {
  return each_element(
      evidence, [](double x, double y) { return std::abs(x) * sigmoid_error(x) + ulps(2, y); });
}

void add_gelu(Suite& suite) {
  add_activation(suite, FerruleGeluAttrs{});
  const Elementwise op{.attrs = FerruleGeluAttrs{.approximate = 1}, .prefix = "tanh_"};
  add_elementwise(suite, op);
  add_elementwise_range(suite, op, {-12, 12});
}

// 1 + erf and 1 + tanh cancel for negative x, so Phi's error is absolute, until both reach -1.
Values gelu_bounds(const Evidence& evidence) {
  return each_element(evidence,
                      [](double x, double) { return ulps(kFunctionUlps, std::max(x, -10.0)); });
}

void add_xielu(Suite& suite) {
  add_activation(suite,
                 FerruleXieluAttrs{.alpha_p = 0.8, .alpha_n = 0.8, .beta = 0.5, .eps = -1e-6},
                 FerruleXieluAttrs{.alpha_p = 2.5, .alpha_n = 1.3, .beta = -0.25, .eps = -0.5});
}

// The terms cancel, so the error follows their magnitudes. One may overflow where y does not.
Values xielu_bounds(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleXieluAttrs>();
  return each_element(evidence, [=](double x, double y) {
    const double curve = x > 0 ? x * x : std::abs(std::expm1(std::min(x, attrs.eps))) - x;
    const double magnitude =
        std::abs(attrs.beta * x) + std::abs(x > 0 ? attrs.alpha_p : attrs.alpha_n) * curve;
    if (x > 0 && std::isinf(y)) return 0.0;
    if (std::max(curve, magnitude) > kLargestF32) return kInfinite;
    return ulps(kFunctionUlps + 2, magnitude);
  });
}

void add_softmax(Suite& suite) {
  const auto along = [](int64_t dim) -> detail::Attributes { return FerruleDimAttrs{.dim = dim}; };
  add_along_lines(suite, {.dtypes = kFloats, .attrs = along});
  for (const int64_t dim : {0, 1}) {
    // Without the maximum subtracted, exp overflows or underflows.
    for (const Range range : {Range{-60, 60}, Range{1000, 1010}, Range{-1010, -1000}}) {
      const std::string label = numbered("from", std::lround(range.low)) + numbered("_dim", dim);
      suite.add(DType::f32, label, [=](Generator& generator) {
        return Sample{.attrs = along(dim),
                      .inputs = {generator.random({19, 37}, Layout::contiguous, range)}};
      });
    }
  }
  // Threads that share a line may get parts that are masked throughout.
  suite.add(DType::f32, "long_masked_line", [=](Generator& generator) {
    Values values = generator.whole(70001, {-5, 5});
    std::fill_n(values.begin(), 50000, -kInfinite);
    return Sample{.attrs = along(0), .inputs = {generator.tensor({70001}, values)}};
  });
}

/// The relative error of a line's total: its additions, and the exp of each term, whose argument
/// is at most about log(length) where the term matters.
double total_error(const Sample& sample) {
  const auto length =
      static_cast<double>(sample.inputs[0].shape(sample.attrs.as<FerruleDimAttrs>().dim));
  return kRoundoff * (length + 2 * kFunctionUlps + 3 * std::log(length));
}

// x - max is rounded before exp, and is no larger than |log y|.
Values softmax_bounds(const Evidence& evidence) {
  const double total = total_error(evidence.sample);
  return each_element(evidence, [=](double, double y) {
    return ulps(kFunctionUlps + 2, y) + (y > 0 ? y * (total - 3 * kRoundoff * std::log(y)) : 0);
  });
}

// The log turns the total's relative error into an absolute one. x - (max + log) rounds at x's
// size.
Values log_softmax_bounds(const Evidence& evidence) {
  const double total = total_error(evidence.sample);
  return each_element(evidence, [=](double x, double y) {
    return total + ulps(kFunctionUlps + 2, y) + ulps(1, x);
  });
}

const OpSamples kRelu(FERRULE_OP_RELU, add_plain_activation);
const OpSamples kLeakyRelu(FERRULE_OP_LEAKY_RELU, add_leaky_relu, leaky_relu_bounds);
const OpSamples kElu(FERRULE_OP_ELU, add_elu, elu_bounds);
const OpSamples kSigmoid(FERRULE_OP_SIGMOID, add_plain_activation, sigmoid_bounds);
const OpSamples kSilu(FERRULE_OP_SILU, add_plain_activation, silu_bounds);
const OpSamples kGelu(FERRULE_OP_GELU, add_gelu, gelu_bounds);
const OpSamples kXielu(FERRULE_OP_XIELU, add_xielu, xielu_bounds);
const OpSamples kSoftmax(FERRULE_OP_SOFTMAX, add_softmax, softmax_bounds);
const OpSamples kLogSoftmax(FERRULE_OP_LOG_SOFTMAX, add_softmax, log_softmax_bounds);

}  // namespace
}  // namespace ferrule::conformance
