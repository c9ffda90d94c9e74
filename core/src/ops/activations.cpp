#include <numbers>

#include "dispatch/elementwise_call.hpp"
#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kLeakyReluFields{FERRULE_FIELD(FerruleLeakyReluAttrs, negative_slope)};
constexpr std::array kEluFields{FERRULE_FIELD(FerruleEluAttrs, alpha)};
constexpr std::array kGeluFields{FERRULE_FIELD(FerruleGeluAttrs, approximate)};
constexpr std::array kXieluFields{
    FERRULE_FIELD(FerruleXieluAttrs, alpha_p), FERRULE_FIELD(FerruleXieluAttrs, alpha_n),
    FERRULE_FIELD(FerruleXieluAttrs, beta), FERRULE_FIELD(FerruleXieluAttrs, eps)};

Tensor is_positive(const Tensor& x) { return ge(x, kSmallestPositive); }

Tensor gelu_gradient(const Backward& b, size_t /*input*/) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  // Beyond these bounds the slope is 0 or 1 in f32, and x^3 could overflow.
  const Tensor x = clamp(widened(b.input(0)), -30, 30);
  Tensor slope;
  if (b.attrs().as<FerruleGeluAttrs>().approximate == 0) {
    slope = 0.5 * (1 + erf(x / sqrt2)) + x * exp(-0.5 * x * x) * (inv_sqrtpi / sqrt2);
  } else {
    constexpr double kCubic = 0.044715;
    constexpr double kScale = 2 * sqrt2 * inv_sqrtpi;
    const Tensor square = x * x;
    const Tensor inner = kScale * x * (1 + kCubic * square);
    slope = sigmoid(inner) * (1 + kScale * x * sigmoid(-inner) * (1 + 3 * kCubic * square));
  }
  return b.upstream() * cast(slope, b.upstream().dtype());
}

Tensor xielu_gradient(const Backward& b, size_t /*input*/) {
  const auto attrs = b.attrs().as<FerruleXieluAttrs>();
  const Tensor& x = b.input(0);
  // A statement's temporaries all last to its end, and these may be a model's largest activations.
  Tensor slope = clamp_grad(exp(x), x, -kInfinity, attrs.eps);
  slope = attrs.alpha_n * (slope - 1);
  slope = where(is_positive(x), 2 * attrs.alpha_p * x, slope);
  slope = attrs.beta + slope;
  return b.upstream() * slope;
}

TensorSpec like_float_line(const OpCall& call) {
  checked_dim(call);
  return like_float_input(call);
}

Tensor sum_along_line(const Backward& b, const Tensor& x) {
  return sum(x, {b.attrs().as<FerruleDimAttrs>().dim}, true);
}

Tensor run_along_line(const OpDefinition& op, const Tensor& x, int64_t dim) {
  if (x.rank() == 0) return reshape(run_along_line(op, reshape(x, {1}), dim), {});
  return run_unary(op, x, FerruleDimAttrs{.dim = wrap_dim(op.name, dim, x)});
}

}  // namespace

constexpr OpDefinition relu_op = float_function(
    "relu", FERRULE_OP_RELU, kOutput,
    [](const Backward& b, size_t) {
      // NaN is nonzero, so it passes the gradient on, as in PyTorch.
      return where(b.output(), b.upstream(), 0);
    },
    {}, [](const OpCall& call, const TensorSpec&) { return clamp(call.inputs[0], 0, kInfinity); });

constexpr OpDefinition leaky_relu_op = float_function(
    "leaky_relu", FERRULE_OP_LEAKY_RELU, kInput0,
    [](const Backward& b, size_t) {
      const double slope = b.attrs().as<FerruleLeakyReluAttrs>().negative_slope;
      return where(is_positive(b.input(0)), b.upstream(), slope * b.upstream());
    },
    kLeakyReluFields);

constexpr OpDefinition elu_op = float_function(
    "elu", FERRULE_OP_ELU, kInput0,
    [](const Backward& b, size_t) {
      const double alpha = b.attrs().as<FerruleEluAttrs>().alpha;
      return b.upstream() * where(is_positive(b.input(0)), 1, alpha * exp(b.input(0)));
    },
    kEluFields);

constexpr OpDefinition sigmoid_op = float_function(
    "sigmoid", FERRULE_OP_SIGMOID, kOutput,
    [](const Backward& b, size_t) { return b.upstream() * b.output() * (1 - b.output()); });

constexpr OpDefinition silu_op = float_function(
    "silu", FERRULE_OP_SILU, kInput0,
    [](const Backward& b, size_t) {
      const Tensor gate = sigmoid(b.input(0));
      return b.upstream() * gate * (1 + b.input(0) * (1 - gate));
    },
    {},
    [](const OpCall& call, const TensorSpec& result) {
      const Tensor x = widened(call.inputs[0]);
      return cast(x * sigmoid(x), result.dtype);
    });

constexpr OpDefinition gelu_op =
    float_function("gelu", FERRULE_OP_GELU, kInput0, gelu_gradient, kGeluFields);

constexpr OpDefinition xielu_op =
    float_function("xielu", FERRULE_OP_XIELU, kInput0, xielu_gradient, kXieluFields);

constexpr OpDefinition softmax_op{
    .name = "softmax",
    .slot = FERRULE_OP_SOFTMAX,
    .attributes = kDimFields,
    .infer = like_float_line,
    .saves = {kOutput},
    .gradient =
        [](const Backward& b, size_t) {
          return b.output() * (b.upstream() - sum_along_line(b, b.upstream() * b.output()));
        },
};

constexpr OpDefinition log_softmax_op{
    .name = "log_softmax",
    .slot = FERRULE_OP_LOG_SOFTMAX,
    .attributes = kDimFields,
    .infer = like_float_line,
    .saves = {kOutput},
    .gradient =
        [](const Backward& b, size_t) {
          return b.upstream() - exp(b.output()) * sum_along_line(b, b.upstream());
        },
};

}  // namespace detail

using namespace detail;

Tensor relu(const Tensor& x) { return run_unary(relu_op, x); }
Tensor sigmoid(const Tensor& x) { return run_unary(sigmoid_op, x); }
Tensor silu(const Tensor& x) { return run_unary(silu_op, x); }
Tensor softmax(const Tensor& x, int64_t dim) { return run_along_line(softmax_op, x, dim); }
Tensor log_softmax(const Tensor& x, int64_t dim) { return run_along_line(log_softmax_op, x, dim); }

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  return run_unary(leaky_relu_op, x, FerruleLeakyReluAttrs{.negative_slope = negative_slope});
}

Tensor elu(const Tensor& x, double alpha) {
  return run_unary(elu_op, x, FerruleEluAttrs{.alpha = alpha});
}

Tensor gelu(const Tensor& x, Gelu form) {
  return run_unary(gelu_op, x, FerruleGeluAttrs{.approximate = form == Gelu::tanh ? 1 : 0});
}

Tensor xielu(const Tensor& x, const XieluOptions& options) {
  return run_unary(xielu_op, x,
                   FerruleXieluAttrs{.alpha_p = options.alpha_p,
                                     .alpha_n = options.alpha_n,
                                     .beta = options.beta,
                                     .eps = options.eps});
}

}  // namespace ferrule
