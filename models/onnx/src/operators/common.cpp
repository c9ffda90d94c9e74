#include "operators/common.hpp"

namespace ferrule::onnx {

int64_t wrap_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} is out of range for {} dimensions", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Dims wrap_axes(const Ints& axes, int64_t rank) {
  Dims dims;
  for (const int64_t axis : axes) {
    const int64_t dim = wrap_axis(axis, rank);
    if (std::ranges::count(dims, dim) != 0) refuse("axis {} is named twice", dim);
    dims.push_back(dim);
  }
  return dims;
}

int64_t wrap_index(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    refuse("index {} is out of range for an extent of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

Dims axes_from(int64_t first, int64_t end) {
  Dims dims;
  for (int64_t dim = first; dim < end; ++dim) dims.push_back(dim);
  return dims;
}

Shape part_of(const Shape& shape, int64_t first, int64_t end) {
  Shape part;
  for (int64_t dim = first; dim < std::min<int64_t>(end, shape.rank()); ++dim) {
    part.push_back(shape[dim]);
  }
  return part;
}

Shape joined(Shape first, const Shape& second) {
  for (const int64_t extent : second) first.push_back(extent);
  return first;
}

Shape broadcast_together(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast_together(b, a);
  Shape result = a;
  for (int dim = 0; dim < b.rank(); ++dim) {
    int64_t& extent = result[a.rank() - b.rank() + dim];
    if (extent != b[dim] && extent != 1 && b[dim] != 1) {
      refuse("shapes {} and {} do not broadcast", a, b);
    }
    if (extent == 1) extent = b[dim];
  }
  return result;
}

int64_t checked(std::string_view role, int64_t value, int64_t min, int64_t max) {
  if (value < min || value > max) {
    refuse("{} must be between {} and {}, but is {}", role, min, max, value);
  }
  return value;
}

Tensor widened(const Tensor& x) { return is_float(x.dtype()) ? cast(x, DType::f32) : x; }

Tensor select(const Tensor& x, int64_t dim, int64_t index) {
  return squeeze(slice(x, dim, index, index + 1), dim);
}

Tensor along(const Tensor& vector, int64_t dim, int64_t rank) {
  Shape shape;
  for (int64_t each = 0; each < rank; ++each) {
    shape.push_back(each == dim ? vector.element_count() : 1);
  }
  return reshape(vector, shape);
}

Tensor uniform(const Context& context, const Shape& shape, double value, DType dtype) {
  return broadcast(context.full({}, value, dtype), shape);
}

Values pieces_of(const Tensor& x, int64_t dim, const Ints& sizes) {
  Values pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > x.shape(dim) - start) break;
    pieces.emplace_back(slice(x, dim, start, start + size));
    start += size;
  }
  if (pieces.size() != sizes.size() || start != x.shape(dim)) {
    refuse("the sizes of its pieces do not add up to dimension {} of {}", dim, x);
  }
  return pieces;
}

Tensor pad_dim(const Tensor& x, int64_t dim, int64_t before, int64_t after, double value) {
  if (before == 0 && after == 0) return x;
  Ints amounts(2 * (x.rank() - 1 - wrap_axis(dim, x.rank())));
  amounts.insert(amounts.end(), {before, after});
  return pad(x, amounts, {.value = value});
}

Tensor any_matmul(const Tensor& a, const Tensor& b) {
  if (is_float(a.dtype())) return matmul(a, b);
  if (b.rank() == 1) return squeeze(any_matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(any_matmul(unsqueeze(a, 0), b), -2);
  if (a.shape(-1) != b.shape(-2)) refuse("{} cannot be multiplied by {}", a, b);
  Tensor total = sum(slice(a, -1, 0, 0), {-1}, true) + sum(slice(b, -2, 0, 0), {-2}, true);
  for (int64_t k = 0; k < a.shape(-1); ++k) {
    total = total + cast(slice(a, -1, k, k + 1) * slice(b, -2, k, k + 1), total.dtype());
  }
  return total;
}

Tensor floor_mod(const Tensor& a, const Tensor& b) {
  const Tensor remainder = a - a / b * b;
  const Tensor signs_differ = 1 - eq(lt(remainder, 0), lt(b, 0));
  return remainder + abs(sign(remainder)) * signs_differ * b;
}

// The second term puts back what rounding 1 + x took away.
Tensor log1p(const Tensor& x) {
  const Tensor rounded = x + 1;
  const Tensor lost = ((x - (rounded - 1)) / rounded).detach();
  return log(rounded) + where(lt(abs(lost), 1), lost, 0);
}

Tensor softplus(const Tensor& x) { return maximum(x, 0) + log1p(exp(-abs(x))); }

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return clamp(x * alpha + beta, 0, 1);
}

}  // namespace ferrule::onnx
