#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

void check_index(const OpCall& call) {
  const int64_t dim = checked_dim(call);
  const Tensor& x = call.inputs[0];
  const Tensor& index = call.inputs[1];
  require_indices(call.op.name, index);
  Shape expected = x.shape();
  if (index.rank() == x.rank()) expected[dim] = index.shape(dim);
  if (index.shape() != expected) {
    refuse(call.op.name, "index {} must match {} outside dimension {}", index, x, dim);
  }
}

}  // namespace

constexpr OpDefinition gather_op{
    .name = "gather",
    .slot = FERRULE_OP_GATHER,
    .min_inputs = 2,
    .attributes = kDimFields,
    .infer =
        [](const OpCall& call) {
          check_index(call);
          return TensorSpec{call.inputs[1].shape(), like_plain_input(call).dtype};
        },
    .saves = {kInput1},
    .gradient =
        [](const Backward& b, size_t) {
          const TensorSpec& x = b.input_spec(0);
          const Tensor zeros = broadcast(scalar(b.upstream().context(), 0, x.dtype), x.shape);
          return run(scatter_add_op, {zeros, b.input(1), b.upstream()}, b.attrs());
        },
    .flops = no_flops,
};

constexpr OpDefinition scatter_add_op{
    .name = "scatter_add",
    .slot = FERRULE_OP_SCATTER_ADD,
    .min_inputs = 3,
    .attributes = kDimFields,
    .infer =
        [](const OpCall& call) {
          check_index(call);
          const Tensor& values = call.inputs[2];
          require_same_dtype("scatter_add", call.inputs[0], values);
          if (values.shape() != call.inputs[1].shape()) {
            refuse("scatter_add", "values {} and index {} differ in shape", values, call.inputs[1]);
          }
          return like_float_input(call);
        },
    .saves = {0, 0, kInput1},
    .gradient =
        [](const Backward& b, size_t input) {
          return input == 0 ? b.upstream() : run(gather_op, {b.upstream(), b.input(1)}, b.attrs());
        },
};

}  // namespace detail

using namespace detail;

Tensor gather(const Tensor& x, const Tensor& index, int64_t dim) {
  if (x.rank() == 0 && index.rank() == 0) {
    return reshape(gather(reshape(x, {1}), reshape(index, {1}), dim), {});
  }
  dim = wrap_dim("gather", dim, x);
  // As in PyTorch, a smaller index reads from the leading corner of x.
  Tensor source = x;
  for (int other = 0; other < x.rank() && index.rank() == x.rank(); ++other) {
    if (other != dim && index.shape(other) < x.shape(other)) {
      source = slice(source, other, 0, index.shape(other));
    }
  }
  return run(gather_op, {source, index}, FerruleDimAttrs{.dim = dim});
}

Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& values, int64_t dim) {
  return run(scatter_add_op, {x, index, values},
             FerruleDimAttrs{.dim = wrap_dim("scatter_add", dim, x)});
}

}  // namespace ferrule
