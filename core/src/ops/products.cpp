#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

Shape without_last(const Shape& shape, size_t count) {
  return Shape(std::span(shape.begin(), shape.size() - count));
}

Shape followed_by(Shape shape, std::initializer_list<int64_t> extents) {
  for (const int64_t extent : extents) shape.push_back(extent);
  return shape;
}

double product_flops(const FerruleCall& call) {
  const FerruleTensor& left = call.inputs[0];
  return 2 * static_cast<double>(ferrule_element_count(call.outputs)) *
         static_cast<double>(left.shape[left.rank - 1]);
}

TensorSpec infer_matmul(const OpCall& call) {
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  require_float("matmul", a);
  require_same_dtype("matmul", a, b);
  if (a.rank() < 2 || a.rank() != b.rank() || a.shape(-1) != b.shape(-2) ||
      without_last(a.shape(), 2) != without_last(b.shape(), 2)) {
    refuse("matmul: {} and {} are not [..., m, k] and [..., k, n]", a, b);
  }
  return {followed_by(without_last(a.shape(), 1), {b.shape(-1)}), a.dtype()};
}

TensorSpec infer_linear(const OpCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& weight = call.inputs[1];
  const bool multiplies_bits = x.dtype() == DType::bits && weight.dtype() == DType::bits;
  if (!multiplies_bits) require_float("linear", x);
  const DType dtype = multiplies_bits ? DType::f32 : x.dtype();
  require_rank("linear", "the input", x, 2);
  require_rank("linear", "the weight", weight, 2);
  if (is_integer(weight.dtype()) || weight.dtype() == DType::bool_ || dtype != DType::f32)
    require_same_dtype("linear", x, weight);
  if (x.shape(1) != weight.shape(1)) {
    refuse("linear: input has {} features but weight {} expects {}", x.shape(1), weight.shape(),
           weight.shape(1));
  }
  if (call.inputs.size() == 3) {
    const Tensor& bias = call.inputs[2];
    if (bias.dtype() != dtype) refuse("linear: bias is {}; cast it to {}", bias, dtype);
    if (bias.shape() != Shape{weight.shape(0)}) {
      refuse("linear: bias is {} but weight {} expects [{}]", bias.shape(), weight.shape(),
             weight.shape(0));
    }
  }
  return {{x.shape(0), weight.shape(0)}, dtype};
}

/// x [m, n] * weight [n, k], or x [m, k] * weight^T, in x's dtype. A weight of another dtype is
/// decoded a tile at a time, since the whole may be many times larger than its file.
Tensor times_weight(const Tensor& x, const Tensor& weight, bool transposed) {
  // Each is a multiple of every block's length.
  constexpr int64_t kTileDepth = 2048;
  constexpr int64_t kTileWidth = 768;
  const auto product = [&](const Tensor& left, const Tensor& stored) {
    const Tensor right = stored.dtype() == DType::bits ? unpack_bits(stored, -1, 1, x.dtype())
                                                       : cast(stored, x.dtype());
    return matmul(left, transposed ? transpose(right) : right);
  };
  if (weight.dtype() == x.dtype() || weight.element_count() <= kTileDepth * kTileWidth) {
    return product(x, weight);
  }
  const int depth_dim = transposed ? 1 : 0;
  const std::vector<Tensor> lefts = split(x, kTileDepth, 1);
  std::vector<Tensor> strips;
  for (const Tensor& strip : split(weight, kTileWidth, 1 - depth_dim)) {
    const std::vector<Tensor> tiles = split(strip, kTileDepth, depth_dim);
    Tensor total = widened(product(lefts[0], tiles[0]));
    for (size_t next = 1; next < tiles.size(); ++next) {
      accumulate(total, widened(product(lefts[next], tiles[next])));
    }
    strips.push_back(cast(total, x.dtype()));
  }
  return strips.size() == 1 ? strips[0] : concat(strips, 1);
}

}  // namespace

constexpr OpDefinition matmul_op{
    .name = "matmul",
    .slot = FERRULE_OP_MATMUL,
    .min_inputs = 2,
    .infer = infer_matmul,
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          return input == 0 ? matmul(b.upstream(), transpose(b.input(1)))
                            : matmul(transpose(b.input(0)), b.upstream());
        },
    .flops = product_flops,
};

constexpr OpDefinition linear_op{
    .name = "linear",
    .slot = FERRULE_OP_LINEAR,
    .min_inputs = 2,
    .max_inputs = 3,
    .infer = infer_linear,
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          const Tensor& upstream = b.upstream();
          if (input == 0) return times_weight(upstream, b.input(1), false);
          if (input == 2) return sum(upstream, {0});
          return cast(matmul(transpose(upstream), b.input(0)), b.input_spec(1).dtype);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const Tensor& x = call.inputs[0];
          Tensor y = times_weight(x.dtype() == DType::bits ? unpack_bits(x) : widened(x),
                                  call.inputs[1], true);
          if (call.inputs.size() == 3) y = y + widened(call.inputs[2]);
          return cast(y, result.dtype);
        },
    .flops = product_flops,
};

}  // namespace detail

using namespace detail;

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    refuse("matmul: both operands need a dimension, but they are {} and {}; use mul", a, b);
  }
  const int64_t rows_of_b = b.shape(b.rank() == 1 ? 0 : -2);
  if (a.shape(-1) != rows_of_b) {
    refuse("matmul: {} has {} columns but {} has {} rows", a, a.shape(-1), b, rows_of_b);
  }
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);
  if (a.rank() > 2 && b.rank() == 2) {
    // One large product is faster than a batch, and b's gradient then needs no copy per batch.
    return reshape(matmul(flatten(a, 0, -2), b),
                   followed_by(without_last(a.shape(), 1), {b.shape(1)}));
  }
  const Shape batch =
      broadcast_shapes("matmul", without_last(a.shape(), 2), without_last(b.shape(), 2));
  return run(matmul_op, {broadcast(a, followed_by(batch, {a.shape(-2), a.shape(-1)})),
                         broadcast(b, followed_by(batch, {b.shape(-2), b.shape(-1)}))});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (x.rank() == 0) refuse("linear: the input needs a dimension of features, but is {}", x);
  const Shape batch = without_last(x.shape(), 1);
  const Tensor rows = reshape(x, {batch.element_count(), x.shape(-1)});
  const Tensor y =
      bias.defined() ? run(linear_op, {rows, weight, bias}) : run(linear_op, {rows, weight});
  return reshape(y, followed_by(batch, {y.shape(1)}));
}

}  // namespace ferrule
