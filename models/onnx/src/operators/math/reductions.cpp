#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Dims&, bool);

template <Reduction kOp>
Tensor reduce(const Call& call) {
  const Tensor x = call[0];
  const Dims dims = wrap_axes(call.ints(1, "axes"), x.rank());
  // Over no axis, a reduction still squares or takes the logarithm.
  const bool is_noop = dims.empty() && call.flag("noop_with_empty_axes");
  const Tensor y = is_noop ? reshape(kOp(reshape(x, {x.element_count(), 1}), {1}, false), x.shape())
                           : kOp(x, dims, call.flag("keepdims", true));
  return cast(y, x.dtype());
}

Tensor any_mean(const Tensor& x, const Dims& dims, bool keep) {
  if (is_float(x.dtype())) return mean(x, dims, keep);
  const Tensor total = sum(x, dims, keep);
  return total /
         std::max<int64_t>(x.element_count() / std::max<int64_t>(total.element_count(), 1), 1);
}

/// Of no elements, it is the dtype's other extreme.
template <bool kLargest>
Tensor extremum(const Tensor& x, const Dims& dims, bool keep) {
  if (x.element_count() != 0) return kLargest ? amax(x, dims, keep) : amin(x, dims, keep);
  const bool is_bool = x.dtype() == DType::bool_;
  const double other = !kLargest ? kInfinity : is_bool ? 0 : -kInfinity;
  return broadcast(cast(x.context().full({}, other), x.dtype()), sum(x, dims, keep).shape());
}

Tensor norm1(const Tensor& x, const Dims& dims, bool keep) { return sum(abs(x), dims, keep); }
Tensor sum_of_squares(const Tensor& x, const Dims& dims, bool keep) {
  return sum(x * x, dims, keep);
}

Tensor norm2(const Tensor& x, const Dims& dims, bool keep) {
  return sqrt(sum_of_squares(cast(x, DType::f32), dims, keep));
}

Tensor log_of_sum(const Tensor& x, const Dims& dims, bool keep) {
  return log(sum(cast(x, DType::f32), dims, keep));
}

Tensor log_sum_exp(const Tensor& x, const Dims& dims, bool keep) {
  return logsumexp(cast(x, DType::f32), dims, keep);
}

template <Tensor (*kOp)(const Tensor&, int64_t, bool)>
Values position_of(const Call& call) {
  const Tensor x = call[0];
  const int64_t dim = call.axis(x.rank(), 0);
  const bool keep = call.flag("keepdims", true);
  if (!call.flag("select_last_index")) return {Value::positions(kOp(x, dim, keep))};
  return {Value::positions(x.shape(dim) - 1 - kOp(flip(x, {dim}), dim, keep))};
}

template <Tensor (*kOp)(const Tensor&, int64_t), int kNeutral>
Tensor running_total(const Call& call) {
  Tensor x = call[0];
  const int64_t dim = wrap_axis(call.integer(1), x.rank());
  if (x.element_count() == 0) return x;
  if (call.flag("reverse")) x = flip(x, {dim});
  if (call.flag("exclusive")) x = pad_dim(x, dim, 1, -1, kNeutral);
  x = kOp(x, dim);
  return call.flag("reverse") ? flip(x, {dim}) : x;
}

constexpr std::string_view kReduceAttributes = "axes keepdims noop_with_empty_axes";

constexpr auto kReductions = std::to_array<Operator>({
    {"ReduceSum", 1, "Ds", kReduceAttributes, reduce<sum>},
    {"ReduceMean", 1, "Ds", kReduceAttributes, reduce<any_mean>},
    {"ReduceProd", 1, "Ds", kReduceAttributes, reduce<prod>},
    {"ReduceMax", 1, "Ds", kReduceAttributes, reduce<extremum<true>>},
    {"ReduceMin", 1, "Ds", kReduceAttributes, reduce<extremum<false>>},
    {"ReduceL1", 1, "Ds", kReduceAttributes, reduce<norm1>},
    {"ReduceL2", 1, "Ds", kReduceAttributes, reduce<norm2>},
    {"ReduceSumSquare", 1, "Fs", kReduceAttributes, reduce<sum_of_squares>},
    {"ReduceLogSum", 1, "Ds", kReduceAttributes, reduce<log_of_sum>},
    {"ReduceLogSumExp", 1, "Ds", kReduceAttributes, reduce<log_sum_exp>},
    {"ArgMax", 1, "D", "axis keepdims select_last_index", position_of<argmax>},
    {"ArgMin", 1, "D", "axis keepdims select_last_index", position_of<argmin>},
    {"CumSum", 11, "DS", "exclusive reverse", running_total<cumsum, 0>},
    {"CumProd", 26, "DS", "exclusive reverse", running_total<cumprod, 1>},
});

}  // namespace

Operators reductions_operators() { return kReductions; }

}  // namespace ferrule::onnx
