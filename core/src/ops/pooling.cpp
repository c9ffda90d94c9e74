#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kPoolFields{FERRULE_FIELD(FerrulePoolAttrs, kernel_size),
                                 FERRULE_FIELD(FerrulePoolAttrs, stride),
                                 FERRULE_FIELD(FerrulePoolAttrs, padding),
                                 FERRULE_FIELD(FerrulePoolAttrs, dilation),
                                 FERRULE_FIELD(FerrulePoolAttrs, ceil_mode),
                                 FERRULE_FIELD(FerrulePoolAttrs, count_include_pad)};

Shape pooled_shape(const OpCall& call, const Shape& x) {
  const std::string_view op = call.op.name;
  const auto attrs = call.attrs.as<FerrulePoolAttrs>();
  const auto checked = [&](std::string_view role, const auto& pair, int64_t min) {
    return expand(op, role, {pair[0], pair[1]}, 2, min);
  };
  const Dims kernel = checked("kernel_size", attrs.kernel_size, 1);
  const Dims stride = checked("stride", attrs.stride, 1);
  const Dims padding = checked("padding", attrs.padding, 0);
  const Dims dilation = checked("dilation", attrs.dilation, 1);
  if (x.size() != 4)
    refuse("{}: the input must be [batch, channels, height, width], not {}", op, x);
  if (op.starts_with("avg") && dilation != Dims{1, 1}) refuse("{}: it takes no dilation", op);

  Shape result{x[0], x[1]};
  for (size_t axis = 0; axis < 2; ++axis) {
    if (2 * padding[axis] > kernel[axis]) {
      refuse("{}: padding {} is more than half of kernel_size {}", op, padding, kernel);
    }
    const int64_t extent = x[axis + 2];
    const int64_t room = extent + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1 +
                         (attrs.ceil_mode != 0 ? stride[axis] - 1 : 0);
    if (extent == 0 || room < 0) {
      refuse("{}: kernel_size {} with dilation {} does not fit input {} with padding {}", op,
             kernel, dilation, x, padding);
    }
    int64_t steps = room / stride[axis];
    // A window that ceil_mode adds must start before the input ends.
    if (attrs.ceil_mode != 0 && steps * stride[axis] >= extent + padding[axis]) --steps;
    result.push_back(steps + 1);
  }
  return result;
}

TensorSpec infer_pool(const OpCall& call) {
  return {pooled_shape(call, call.inputs[0].shape()), like_float_input(call).dtype};
}

TensorSpec infer_pool_gradient(const OpCall& call, const TensorSpec& x) {
  if (like_float_input(call) != TensorSpec{pooled_shape(call, x.shape), x.dtype}) {
    refuse("{}: {} is not the gradient of pooling {}{}", call.op.name, call.inputs[0], x.dtype,
           x.shape);
  }
  return x;
}

Tensor pool(const OpDefinition& op, const Tensor& x, const Extents& size,
            const PoolOptions& options) {
  if (x.rank() == 3) return squeeze(pool(op, unsqueeze(x, 0), size, options), 0);
  const Dims kernel = expand(op.name, "kernel_size", size, 2, 1);
  const Dims stride = expand(op.name, "stride", options.stride.value_or(size), 2, 1);
  const Dims padding = expand(op.name, "padding", options.padding, 2, 0);
  const Dims dilation = expand(op.name, "dilation", options.dilation, 2, 1);
  return run(op, {x},
             FerrulePoolAttrs{.kernel_size = {kernel[0], kernel[1]},
                              .stride = {stride[0], stride[1]},
                              .padding = {padding[0], padding[1]},
                              .dilation = {dilation[0], dilation[1]},
                              .ceil_mode = options.ceil_mode ? 1 : 0,
                              .count_include_pad = options.count_include_pad ? 1 : 0});
}

Tensor pool_lines(std::string_view name, const OpDefinition& op, const Tensor& x,
                  const Extents& size, PoolOptions options) {
  if (x.rank() != 2 && x.rank() != 3) {
    refuse("{}: the input must be [batch, channels, length], not {}", name, x.shape());
  }
  const auto planar = [&](std::string_view role, const Extents& given, int64_t neutral) {
    return Extents{neutral, expand(name, role, given, 1, neutral)[0]};
  };
  const Extents kernel = planar("kernel_size", size, 1);
  options.stride = planar("stride", options.stride.value_or(size), 1);
  options.padding = planar("padding", options.padding, 0);
  options.dilation = planar("dilation", options.dilation, 1);
  return composed(name, [&] { return squeeze(pool(op, unsqueeze(x, -2), kernel, options), -2); });
}

}  // namespace

constexpr OpDefinition max_pool2d_op{
    .name = "max_pool2d",
    .slot = FERRULE_OP_MAX_POOL2D,
    .attributes = kPoolFields,
    .infer = infer_pool,
    .saves = {kInput0},
    .gradient =
        [](const Backward& b, size_t) {
          return run(max_pool2d_grad_op, {b.upstream(), b.input(0)}, b.attrs());
        },
};

constexpr OpDefinition max_pool2d_grad_op{
    .name = "max_pool2d_grad",
    .slot = FERRULE_OP_MAX_POOL2D_GRAD,
    .min_inputs = 2,
    .attributes = kPoolFields,
    .infer = [](const OpCall& call) { return infer_pool_gradient(call, spec_of(call.inputs[1])); },
};

constexpr OpDefinition avg_pool2d_op{
    .name = "avg_pool2d",
    .slot = FERRULE_OP_AVG_POOL2D,
    .attributes = kPoolFields,
    .infer = infer_pool,
    .gradient =
        [](const Backward& b, size_t) {
          return run(avg_pool2d_grad_op, {b.upstream()}, b.attrs(), b.input_spec(0));
        },
};

constexpr OpDefinition avg_pool2d_grad_op{
    .name = "avg_pool2d_grad",
    .slot = FERRULE_OP_AVG_POOL2D_GRAD,
    .attributes = kPoolFields,
    .infer = [](const OpCall& call) { return infer_pool_gradient(call, requested(call)); },
};

}  // namespace detail

Tensor max_pool1d(const Tensor& x, const Extents& kernel, const PoolOptions& options) {
  return detail::pool_lines("max_pool1d", detail::max_pool2d_op, x, kernel, options);
}

Tensor avg_pool1d(const Tensor& x, const Extents& kernel, const PoolOptions& options) {
  return detail::pool_lines("avg_pool1d", detail::avg_pool2d_op, x, kernel, options);
}

Tensor max_pool2d(const Tensor& x, const Extents& kernel, const PoolOptions& options) {
  return detail::pool(detail::max_pool2d_op, x, kernel, options);
}

Tensor avg_pool2d(const Tensor& x, const Extents& kernel, const PoolOptions& options) {
  return detail::pool(detail::avg_pool2d_op, x, kernel, options);
}

}  // namespace ferrule
