#pragma once

#include <limits>

#include "sample.hpp"

namespace ferrule::conformance {

/// Row-major elements. A double holds every value of every plain dtype, but rounds a large i64.
using Values = std::vector<double>;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kLargestF32 = std::numeric_limits<float>::max();
constexpr double kSmallestNormal = std::numeric_limits<float>::min();
constexpr double kSmallestDenormal = std::numeric_limits<float>::denorm_min();

enum class Layout : uint8_t {
  contiguous,
  offset,      ///< contiguous, one block past an aligned address
  padded,      ///< gaps between contiguous rows
  strided,     ///< gaps between elements too
  transposed,  ///< column-major
  broadcast,   ///< stride 0 in every other dimension, from the first
  repeated,    ///< stride 0 in the last dimension
  far,         ///< an outermost stride that does not fit in 16 bits
};

/// What the factors of a sum of products hold.
enum class Content : uint8_t {
  ordinary,
  whole,    ///< small whole numbers, whose sums are exact in any order
  special,  ///< a few NaN, infinities and zeros, so that most results stay finite
  tiny,     ///< denormals in every other tensor, from a generator's first
};

/// Where ordinary floats are drawn from. Integers always span their dtype.
struct Range {
  double low = -4;
  double high = 4;
};

Dims strides_of(const detail::TensorSpec& spec, Layout layout);
/// NaN, infinities, zeros, denormals and limits, the most telling first.
Values special_values(DType dtype);
/// Each value, and its closest neighbours in the dtype.
Values around(const Values& values, DType dtype);
Values values_of(const Tensor& tensor);
/// Rounds to the nearest float, or toward zero and saturating to an integer.
Tensor tensor_of(const Context& context, const detail::TensorSpec& spec, const Values& values);

/// Makes one case's inputs, the same on every platform. Draw in separate statements or within
/// braces: the order in which a function's arguments are evaluated differs between compilers.
class Generator {
 public:
  Generator(Context reference, DType dtype, std::string_view name, uint64_t seed);

  DType dtype() const { return dtype_; }
  /// A generator of another dtype, seeded from this one.
  Generator as(DType other) { return {reference_, other, "", next()}; }

  double uniform(Range range);
  /// In [0, count).
  int64_t below(int64_t count);

  Values ordinary(int64_t count, Range range = {});
  /// Whole numbers in [low, high].
  Values whole(int64_t count, Range range);
  /// Floats of both signs, spread evenly over all of the dtype's exponents.
  Values any_magnitude(int64_t count);
  /// Odd multiples of 1/32, between 1/4 and 9/4 in magnitude, so they avoid kinks at round numbers.
  /// No value repeats among a case's first 32.
  Values smooth(int64_t count, bool positive = false);

  /// A broadcast layout uses only the first of the values.
  Tensor tensor(const Shape& shape, const Values& values, Layout layout = Layout::contiguous) const;
  /// Ordinary values, or random blocks with finite scales.
  Tensor random(const Shape& shape, Layout layout = Layout::contiguous, Range range = {});
  /// Block types ignore the content.
  Tensor factor(const Shape& shape, Layout layout, Content content);

 private:
  uint64_t next();
  Tensor random_blocks(const Shape& shape);

  Context reference_;
  DType dtype_;
  uint64_t state_;
  Values unused_smooth_;
  int64_t tiny_tensors_ = 0;
};

}  // namespace ferrule::conformance
