#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor gemm(const Call& call) {
  const Tensor a = call.flag("transA") ? transpose(call.of_rank(0, 2)) : call.of_rank(0, 2);
  const Tensor b = call.flag("transB") ? transpose(call.of_rank(1, 2)) : call.of_rank(1, 2);
  const Tensor c = call[2];
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  if (is_float(a.dtype()) && alpha == 1 && beta == 1 && c.defined() &&
      c.shape() == Shape{b.shape(1)}) {
    return linear(a, transpose(b), c);
  }
  const auto scaled = [](const Tensor& x, double factor) {
    return factor == 1 ? x : cast(x * factor, x.dtype());
  };
  const Tensor y = scaled(any_matmul(a, b), alpha);
  return c.defined() && beta != 0 ? y + broadcast(scaled(c, beta), y.shape()) : y;
}

/// Gaussian elimination, which swaps the largest pivot to the top of each matrix.
Tensor determinant(const Call& call) {
  Tensor x = call[0];
  if (x.rank() < 2 || x.shape(-1) != x.shape(-2)) refuse("it needs square matrices, but got {}", x);
  const Shape batch = part_of(x.shape(), 0, x.rank() - 2);
  x = reshape(x, {batch.element_count(), x.shape(-1), x.shape(-1)});
  Tensor result = call.context().ones({x.shape(0), 1, 1});
  for (int64_t size = x.shape(-1); size > 0; --size) {
    const Tensor best = argmax(abs(slice(x, 2, 0, 1)), 1, true);
    const Tensor rows = along(arange(call.context(), 0, size, 1, DType::i32), 1, 3);
    const Tensor order = where(rows, where(eq(rows, best), 0, rows), best);
    x = gather(x, broadcast(order, x.shape()), 1);
    const Tensor top = slice(x, 1, 0, 1);
    const Tensor pivot = slice(top, 2, 0, 1);
    result = result * where(best, -pivot, pivot);
    const Tensor below = slice(x, 1, 1, size);
    x = slice(below - slice(below, 2, 0, 1) / where(pivot, pivot, 1) * top, 2, 1, size);
  }
  return reshape(result, batch);
}

constexpr auto kProducts = std::to_array<Operator>({
    {"MatMul", 1, "DD", "", [](const Call& call) { return any_matmul(call[0], call[1]); }},
    {"Gemm", 7, "FFf", "alpha beta transA transB", gemm},
    {"Det", 11, "F", "", determinant},
});

}  // namespace

Operators products_operators() { return kProducts; }

}  // namespace ferrule::onnx
