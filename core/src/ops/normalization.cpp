#include <cmath>

#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kNormFields{FERRULE_FIELD(FerruleNormAttrs, eps)};

void check_eps(std::string_view op, double eps) {
  if (!std::isfinite(eps) || eps < 0)
    refuse("{}: eps must be finite and not negative, not {}", op, eps);
}

TensorSpec infer_norm(const OpCall& call) {
  const Tensor& x = call.inputs[0];
  check_eps(call.op.name, call.attrs.as<FerruleNormAttrs>().eps);
  if (x.rank() == 0) refuse("{}: the input needs a dimension, but is {}", call.op.name, x);
  for (const Tensor& affine : call.inputs.subspan(1)) {
    require_same_dtype(call.op.name, x, affine);
    if (affine.shape() != Shape{x.shape(-1)}) {
      refuse("{}: weight or bias {} does not match the end of {}", call.op.name, affine.shape(), x);
    }
  }
  return like_float_input(call);
}

Tensor row_mean(const Tensor& x) { return mean(x, {-1}, true); }

/// Rows in f32 before the weight and the bias, and the factor that scaled each of them.
template <bool kCentered>
std::pair<Tensor, Tensor> standardized(const Tensor& input, const Attributes& attrs) {
  Tensor x = widened(input);
  if (kCentered) x = x - row_mean(x);
  const Tensor factor = rsqrt(row_mean(x * x) + attrs.as<FerruleNormAttrs>().eps);
  return {x * factor, factor};
}

template <bool kCentered>
Tensor norm_gradient(const Backward& b, size_t input) {
  const TensorSpec& spec = b.input_spec(input);
  Tensor upstream = widened(b.upstream());
  if (input == 2) return cast(sum_to_shape(upstream, spec.shape), spec.dtype);
  const auto [unit, factor] = standardized<kCentered>(b.input(0), b.attrs());
  if (input == 1) return cast(sum_to_shape(upstream * unit, spec.shape), spec.dtype);
  if (b.input_count() > 1) upstream = upstream * widened(b.input(1));
  Tensor gradient = upstream - unit * row_mean(upstream * unit);
  if (kCentered) gradient = gradient - row_mean(upstream);
  return cast(gradient * factor, spec.dtype);
}

template <bool kCentered>
constexpr OpDefinition norm(const char* name, int slot) {
  return {.name = name,
          .slot = slot,
          .max_inputs = kCentered ? 3 : 2,
          .attributes = kNormFields,
          .infer = infer_norm,
          .saves = {kInput0 | kInput1, kInput0},
          .gradient = norm_gradient<kCentered>,
          .compose = [](const OpCall& call, const TensorSpec& result) {
            Tensor y = standardized<kCentered>(call.inputs[0], call.attrs).first;
            if (call.inputs.size() > 1) y = y * widened(call.inputs[1]);
            if (call.inputs.size() > 2) y = y + widened(call.inputs[2]);
            return cast(y, result.dtype);
          }};
}

Tensor run_norm(const OpDefinition& op, const Tensor& x, Tensor weight, const Tensor& bias,
                double eps) {
  const FerruleNormAttrs attrs{.eps = eps};
  if (!weight.defined() && !bias.defined()) return run(op, {x}, attrs);
  if (!weight.defined()) weight = filled(bias.context(), spec_of(bias), 1);
  const Shape& shape = weight.shape();
  if (shape.empty() || shape.rank() > x.rank() ||
      !std::equal(shape.begin(), shape.end(), x.shape().end() - shape.rank()) ||
      (bias.defined() && bias.shape() != shape)) {
    refuse("{}: weight {} and bias {} must match the last dimensions of {}", op.name, weight, bias,
           x);
  }
  if (shape.rank() == 1)
    return bias.defined() ? run(op, {x, weight, bias}, attrs) : run(op, {x, weight}, attrs);
  std::vector<Tensor> inputs{flatten(x, -shape.rank()), flatten(weight)};
  if (bias.defined()) inputs.push_back(flatten(bias));
  return reshape(run({op, inputs, attrs}), x.shape());
}

/// f32 values [channels], in a shape that broadcasts along dimension 1 of x.
Tensor per_channel(std::string_view op, std::string_view role, const Tensor& values,
                   const Tensor& x) {
  require_same_dtype(op, x, values);
  if (values.shape() != Shape{x.shape(1)}) {
    refuse("{}: {} is {} but the input has {} channels", op, role, values, x.shape(1));
  }
  Shape shape;
  for (int dim = 0; dim < x.rank(); ++dim) shape.push_back(dim == 1 ? x.shape(1) : 1);
  return reshape(widened(values), shape);
}

}  // namespace

constexpr OpDefinition layer_norm_op = norm<true>("layer_norm", FERRULE_OP_LAYER_NORM);
constexpr OpDefinition rms_norm_op = norm<false>("rms_norm", FERRULE_OP_RMS_NORM);

}  // namespace detail

using namespace detail;

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  return run_norm(layer_norm_op, x, weight, bias, eps);
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double eps) {
  return run_norm(rms_norm_op, x, weight, {}, eps);
}

Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                  const Tensor& given_mean, const Tensor& given_variance, double eps) {
  require_float("batch_norm", x);
  check_eps("batch_norm", eps);
  if (x.rank() < 2) refuse("batch_norm: the input needs a batch and channels, but is {}", x);
  if (given_mean.defined() != given_variance.defined()) {
    refuse("batch_norm: give both a mean and a variance, or neither");
  }
  Dims others{0};
  for (int dim = 2; dim < x.rank(); ++dim) others.push_back(dim);
  const auto spread = [&](std::string_view role, const Tensor& values) {
    return per_channel("batch_norm", role, values, x);
  };

  const Tensor wide = widened(x);
  const bool given = given_mean.defined();
  const Tensor centered =
      wide - (given ? spread("the mean", given_mean) : mean(wide, others, true));
  const Tensor variance =
      given ? spread("the variance", given_variance) : mean(centered * centered, others, true);
  Tensor factor = rsqrt(variance + eps);
  if (weight.defined()) factor = factor * spread("the weight", weight);
  const Tensor y = centered * factor;
  return cast(bias.defined() ? y + spread("the bias", bias) : y, x.dtype());
}

Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                  double eps) {
  require_float("group_norm", x);
  check_eps("group_norm", eps);
  if (x.rank() < 2 || groups < 1 || x.shape(1) % groups != 0) {
    refuse("group_norm: {} is not [batch, channels, ...] with channels in {} groups", x, groups);
  }
  const int64_t size = Shape(std::span(x.shape().begin() + 1, x.shape().end())).element_count();
  const Tensor rows = reshape(widened(x), {x.shape(0), groups, size / groups});
  Tensor y = reshape(layer_norm(rows, {}, {}, eps), x.shape());
  if (weight.defined()) y = y * per_channel("group_norm", "the weight", weight, x);
  if (bias.defined()) y = y + per_channel("group_norm", "the bias", bias, x);
  return cast(y, x.dtype());
}

Tensor instance_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  if (x.rank() < 3) {
    refuse("instance_norm: the input needs a batch, channels and positions, but is {}", x);
  }
  return composed("instance_norm", [&] { return group_norm(x, x.shape(1), weight, bias, eps); });
}

Tensor dropout(const Tensor& x, double p, const Tensor& key) {
  require_float("dropout", x);
  if (std::isnan(p) || p < 0 || p > 1) refuse("dropout: p must be between 0 and 1, not {}", p);
  if (p == 0) return x;
  const Context& context = x.context();
  const Tensor draws =
      random(key.defined() ? key : random_key(context, context.next_seed()), x.shape());
  return cast(widened(x) * (ge(draws, p) * (p == 1 ? 0 : 1 / (1 - p))), x.dtype());
}

}  // namespace ferrule
