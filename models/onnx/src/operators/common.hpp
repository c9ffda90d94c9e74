#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "operators/call.hpp"

// What several operators share.
namespace ferrule::onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The most that a stride, a kernel or an amount of padding may be, so that no sum overflows.
inline constexpr int64_t kLargestExtent = std::numeric_limits<int32_t>::max();

int64_t wrap_axis(int64_t axis, int64_t rank);
/// Refuses one that is named twice.
Dims wrap_axes(const Ints& axes, int64_t rank);
/// An index that may count from the end.
int64_t wrap_index(int64_t index, int64_t extent);
/// first, first + 1, ... up to `end`.
Dims axes_from(int64_t first, int64_t end);
/// The extents from `first` up to `end`.
Shape part_of(const Shape& shape, int64_t first, int64_t end = FERRULE_MAX_RANK);
Shape joined(Shape first, const Shape& second);
Shape broadcast_together(const Shape& a, const Shape& b);
int64_t checked(std::string_view role, int64_t value, int64_t min, int64_t max = kLargestExtent);

/// f16 and bf16 as f32.
Tensor widened(const Tensor& x);
/// The slice at an index, without its dimension.
Tensor select(const Tensor& x, int64_t dim, int64_t index);
/// A vector in a shape that broadcasts along one of `rank` dimensions.
Tensor along(const Tensor& vector, int64_t dim, int64_t rank);
/// The number at every position, without the memory for that.
Tensor uniform(const Context& context, const Shape& shape, double value, DType dtype);
/// Consecutive slices, whose sizes must add up to the extent.
Values pieces_of(const Tensor& x, int64_t dim, const Ints& sizes);
/// Pads or crops one dimension.
Tensor pad_dim(const Tensor& x, int64_t dim, int64_t before, int64_t after, double value = 0);
/// A product that is exact for integers too.
Tensor any_matmul(const Tensor& a, const Tensor& b);
/// The remainder of integers, with the divisor's sign.
Tensor floor_mod(const Tensor& a, const Tensor& b);

Tensor log1p(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor hard_sigmoid(const Tensor& x, double alpha, double beta);

}  // namespace ferrule::onnx
