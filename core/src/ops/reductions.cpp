#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kReduceFields{FERRULE_FIELD(FerruleReduceAttrs, dim_mask)};

bool is_reduced(int64_t mask, size_t dim) { return ((mask >> dim) & 1) != 0; }

int64_t mask_of(std::string_view op, const Tensor& x, const Dims& dims) {
  const int64_t all = (int64_t{1} << x.rank()) - 1;
  int64_t mask = 0;
  for (const int64_t dim : dims) {
    // As in PyTorch, a scalar can be reduced along dimension 0.
    const int64_t wrapped = wrap_dim(op, dim, x, std::max(x.rank(), 1));
    if (is_reduced(mask, wrapped)) refuse("{}: dimension {} is in {} twice", op, wrapped, dims);
    mask |= int64_t{1} << wrapped;
  }
  return dims.empty() ? all : mask & all;
}

int64_t reduced_count(const Shape& shape, int64_t mask) {
  int64_t count = 1;
  for (size_t dim = 0; dim < shape.size(); ++dim) count *= is_reduced(mask, dim) ? shape[dim] : 1;
  return count;
}

Shape reduced_shape(const Shape& shape, int64_t mask, bool keepdim) {
  Shape result;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (keepdim || !is_reduced(mask, dim)) result.push_back(is_reduced(mask, dim) ? 1 : shape[dim]);
  }
  return result;
}

int64_t mask_in(const Attributes& attrs) { return attrs.as<FerruleReduceAttrs>().dim_mask; }

TensorSpec reduced(const OpCall& call) {
  const TensorSpec input = like_plain_input(call);
  const int64_t mask = mask_in(call.attrs);
  if (mask < 0 || (mask >> input.shape.rank()) != 0) {
    refuse("{}: dim_mask {} names a dimension that {} lacks", call.op.name, mask, call.inputs[0]);
  }
  return {reduced_shape(input.shape, mask, true), input.dtype};
}

void require_candidates(const OpCall& call, int64_t mask) {
  if (reduced_count(call.inputs[0].shape(), mask) == 0) {
    refuse("{}: {} has no elements along the reduced dimensions", call.op.name, call.inputs[0]);
  }
}

Tensor reduce(const OpDefinition& op, const Tensor& x, const Dims& dims, bool keepdim) {
  const int64_t mask = mask_of(op.name, x, dims);
  return reshape(run(op, {x}, FerruleReduceAttrs{.dim_mask = mask}),
                 reduced_shape(x.shape(), mask, keepdim));
}

/// Reverses the order of values, and is its own inverse. Negating the lowest integer would wrap.
Tensor mirrored(const Tensor& x) {
  if (x.dtype() == DType::bool_) return logical_not(x);
  if (!is_integer(x.dtype())) return -x;
  return (x.dtype() == DType::u8 ? UINT8_MAX : -1) - x;
}

/// Running totals in log2(n) passes, each of which joins totals that lie `reach` apart.
Tensor scanned(std::string_view op, Tensor (*join)(const Operand&, const Operand&), const Tensor& x,
               int64_t dim) {
  Tensor y = widened(summable(x));
  require_plain(op, y);
  dim = wrap_dim(op, dim, x, std::max(x.rank(), 1));
  const int64_t extent = x.rank() == 0 ? 1 : x.shape(dim);
  for (int64_t reach = 1; reach < extent; reach *= 2) {
    const Tensor joined = join(slice(y, dim, 0, extent - reach), slice(y, dim, reach, extent));
    y = concat({slice(y, dim, 0, reach), joined}, dim);
  }
  if (same_tensor(y, x)) return copy(x);
  return is_float(x.dtype()) ? cast(y, x.dtype()) : y;
}

}  // namespace

constexpr OpDefinition sum_op{
    .name = "sum",
    .slot = FERRULE_OP_SUM,
    .attributes = kReduceFields,
    .infer = reduced,
    .gradient = [](const Backward& b,
                   size_t) { return broadcast(b.upstream(), b.input_spec(0).shape); },
};

constexpr OpDefinition mean_op{
    .name = "mean",
    .slot = FERRULE_OP_MEAN,
    .attributes = kReduceFields,
    .infer =
        [](const OpCall& call) {
          require_float("mean", call.inputs[0]);
          return reduced(call);
        },
    .gradient =
        [](const Backward& b, size_t) {
          const Shape& shape = b.input_spec(0).shape;
          const auto count = static_cast<double>(reduced_count(shape, mask_in(b.attrs())));
          return broadcast(b.upstream() / count, shape);
        },
};

constexpr OpDefinition amax_op{
    .name = "amax",
    .slot = FERRULE_OP_AMAX,
    .attributes = kReduceFields,
    .infer =
        [](const OpCall& call) {
          require_candidates(call, mask_in(call.attrs));
          return reduced(call);
        },
    .saves = {kInput0 | kOutput},
    .gradient =
        [](const Backward& b, size_t) {
          // Equal maxima share the gradient.
          const Tensor chosen = eq(b.input(0), b.output());
          return chosen * (b.upstream() / run(sum_op, {chosen}, b.attrs()));
        },
};

constexpr OpDefinition argmax_op{
    .name = "argmax",
    .slot = FERRULE_OP_ARGMAX,
    .attributes = kDimFields,
    .infer =
        [](const OpCall& call) {
          const Shape shape = like_plain_input(call).shape;
          const int64_t dim = checked_dim(call);
          require_candidates(call, int64_t{1} << dim);
          if (shape[dim] > std::numeric_limits<int32_t>::max()) {
            refuse("argmax: an i32 cannot index dimension {} of {}", dim, call.inputs[0]);
          }
          return TensorSpec{reduced_shape(shape, int64_t{1} << dim, true), DType::i32};
        },
};

}  // namespace detail

using namespace detail;

Tensor sum(const Tensor& x, const Dims& dims, bool keepdim) {
  return reduce(sum_op, summable(x), dims, keepdim);
}

Tensor mean(const Tensor& x, const Dims& dims, bool keepdim) {
  return reduce(mean_op, x, dims, keepdim);
}

Tensor amax(const Tensor& x, const Dims& dims, bool keepdim) {
  return keeping_bool(x, [&](const Tensor& y) { return reduce(amax_op, y, dims, keepdim); });
}

Tensor amin(const Tensor& x, const Dims& dims, bool keepdim) {
  return composed("amin", [&] { return mirrored(amax(mirrored(x), dims, keepdim)); });
}

Tensor argmin(const Tensor& x, int64_t dim, bool keepdim) {
  return composed("argmin", [&] { return argmax(mirrored(x), dim, keepdim); });
}

Tensor logsumexp(const Tensor& x, const Dims& dims, bool keepdim) {
  require_float("logsumexp", x);
  const int64_t mask = mask_of("logsumexp", x, dims);
  const Tensor wide = widened(x);
  Tensor peak = scalar(x.context(), 0, DType::f32);
  if (reduced_count(x.shape(), mask) != 0) {
    peak = amax(wide.detach(), dims, true);
    peak = where(lt(abs(peak), kInfinity), peak, 0);
  }
  const Tensor result = log(sum(exp(wide - peak), dims, true)) + peak;
  return cast(reshape(result, reduced_shape(x.shape(), mask, keepdim)), x.dtype());
}

// Halves are multiplied together, so the gradient is right where a factor is zero.
Tensor prod(const Tensor& x, const Dims& dims, bool keepdim) {
  Tensor y = widened(summable(x));
  require_plain("prod", y);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : y.dtype();
  const int64_t mask = mask_of("prod", x, dims);
  const Shape shape = reduced_shape(x.shape(), mask, keepdim);
  if (x.element_count() == 0) return filled(x.context(), {shape, dtype}, 1);
  for (int dim = 0; dim < x.rank(); ++dim) {
    while (is_reduced(mask, dim) && y.shape(dim) > 1) {
      const std::vector<Tensor> parts = split(y, y.shape(dim) / 2, dim);
      y = parts[0] * parts[1];
      if (parts.size() > 2) y = concat({y, parts[2]}, dim);
    }
  }
  return cast(reshape(same_tensor(y, x) ? copy(y) : y, shape), dtype);
}

Tensor cumsum(const Tensor& x, int64_t dim) { return scanned("cumsum", add, x, dim); }
Tensor cumprod(const Tensor& x, int64_t dim) { return scanned("cumprod", mul, x, dim); }

Tensor var(const Tensor& x, const Dims& dims, const VarOptions& options) {
  require_float("var", x);
  const auto count = static_cast<double>(reduced_count(x.shape(), mask_of("var", x, dims)));
  // Two passes: the mean of squares less the squared mean would cancel.
  const Tensor wide = widened(x);
  const Tensor deviation = wide - mean(wide, dims, true);
  const double divisor = std::max(count - options.correction, 0.0);
  return cast(sum(deviation * deviation, dims, options.keepdim) / divisor, x.dtype());
}

Tensor argmax(const Tensor& x, int64_t dim, bool keepdim) {
  if (x.rank() == 0) return argmax(reshape(x, {1}), dim, false);
  const int64_t wrapped = wrap_dim("argmax", dim, x);
  return reshape(run(argmax_op, {numeric(x)}, FerruleDimAttrs{.dim = wrapped}),
                 reduced_shape(x.shape(), int64_t{1} << wrapped, keepdim));
}

}  // namespace ferrule
