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
    refuse("{}: index {} must match {} outside dimension {}", call.op.name, index, x, dim);
  }
}

/// The upstream gradient, added up at the places of input 0 that it was read from.
Tensor scattered(const Backward& b, const Tensor& index) {
  const TensorSpec& x = b.input_spec(0);
  const Tensor zeros = broadcast(scalar(b.upstream().context(), 0, x.dtype), x.shape);
  return run(scatter_add_op, {zeros, index, b.upstream()}, b.attrs());
}

/// How far each element of x's matrices is below the main diagonal.
Tensor distances_below(std::string_view op, const Tensor& x) {
  if (x.dtype() != DType::bool_) require_plain(op, x);
  if (x.rank() < 2) refuse("{}: it needs a matrix, but got {}", op, x);
  return row_less_column(x.context(), x.shape(-2), x.shape(-1));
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
    .gradient = [](const Backward& b, size_t) { return scattered(b, b.input(1)); },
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
            refuse("scatter_add: values {} and index {} differ in shape", values, call.inputs[1]);
          }
          return like_float_input(call);
        },
    .saves = {0, 0, kInput1},
    .gradient =
        [](const Backward& b, size_t input) {
          return input == 0 ? b.upstream() : run(gather_op, {b.upstream(), b.input(1)}, b.attrs());
        },
};

constexpr OpDefinition index_select_op{
    .name = "index_select",
    .slot = FERRULE_OP_INDEX_SELECT,
    .min_inputs = 2,
    .attributes = kDimFields,
    .infer =
        [](const OpCall& call) {
          const int64_t dim = checked_dim(call);
          const Tensor& x = call.inputs[0];
          require_indices("index_select", call.inputs[1]);
          require_rank("index_select", "the index", call.inputs[1], 1);
          if (block_elements(x.dtype()) > 1 && dim == x.rank() - 1) {
            refuse("index_select: the last dimension of {} is packed in blocks", x);
          }
          TensorSpec result = spec_of(x);
          result.shape[dim] = call.inputs[1].shape(0);
          return result;
        },
    .saves = {kInput1},
    .gradient =
        [](const Backward& b, size_t) {
          const Tensor& upstream = b.upstream();
          Shape along = upstream.shape();
          for (int dim = 0; dim < along.rank(); ++dim) {
            if (dim != b.attrs().as<FerruleDimAttrs>().dim) along[dim] = 1;
          }
          return scattered(b, broadcast(reshape(b.input(1), along), upstream.shape()));
        },
    .flops = no_flops,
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
  return keeping_bool(source, [&](const Tensor& values) {
    return run(gather_op, {values, narrowed(index)}, FerruleDimAttrs{.dim = dim});
  });
}

Tensor index_select(const Tensor& x, const Tensor& index, int64_t dim) {
  if (x.rank() == 0 && index.element_count() == 1) return gather(x, reshape(index, {}), dim);
  return run(index_select_op, {x, narrowed(index.rank() == 0 ? reshape(index, {1}) : index)},
             FerruleDimAttrs{.dim = wrap_dim("index_select", dim, x)});
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return where(ge(distances_below("tril", x), -static_cast<double>(diagonal)), x, 0);
}

Tensor triu(const Tensor& x, int64_t diagonal) {
  return where(lt(distances_below("triu", x), 1 - static_cast<double>(diagonal)), x, 0);
}

Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& values, int64_t dim) {
  return run(scatter_add_op, {x, narrowed(index), values},
             FerruleDimAttrs{.dim = wrap_dim("scatter_add", dim, x)});
}

}  // namespace ferrule
