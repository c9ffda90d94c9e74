// Integer products run in f32, in pieces that are short enough to be exact.
#include "operators/common.hpp"
#include "operators/layers/window.hpp"

namespace ferrule::onnx {
namespace {

/// 256 products of differences of bytes add up to less than 2^24.
constexpr int64_t kExactDepth = 256;

/// A scale or a zero point for the whole tensor, for each slice along a dimension, or for blocks.
Tensor spread(const Tensor& given, const Shape& shape, int64_t axis, int64_t block = 0) {
  const Tensor values = cast(given, DType::f32);
  if (values.element_count() == 1) return reshape(values, {});
  const int64_t dim = wrap_axis(axis, shape.rank());
  if (block == 0) return values.rank() == 1 ? along(values, dim, shape.rank()) : values;
  const Tensor places = arange(given.context(), 0, static_cast<double>(shape[dim]), 1, DType::i32);
  return index_select(values, places / checked("block_size", block, 1), dim);
}

Tensor centered(const Tensor& x, const Tensor& zero_point, int64_t axis, int64_t block = 0) {
  const Tensor values = cast(x, DType::f32);
  return zero_point.defined() ? values - spread(zero_point, x.shape(), axis, block) : values;
}

Tensor quantize(const Call& call) {
  const Tensor x = cast(call[0], DType::f32);
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  // The quotient is rounded to the precision of the division.
  const Tensor quotient = x / spread(call[1], x.shape(), axis, block);
  const DType precision = call.dtype("precision", call.dtype(1));
  const Tensor steps = round(is_float(precision) ? widened(cast(quotient, precision)) : quotient);
  if (!call.has(2)) return cast(steps, call.dtype("output_dtype", DType::u8));
  return cast(steps + spread(call[2], x.shape(), axis, block), call.dtype(2));
}

Tensor dequantize(const Call& call) {
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  const Tensor y =
      centered(call[0], call[2], axis, block) * spread(call[1], call.shape(0), axis, block);
  return cast(y, call.dtype("output_dtype", call.dtype(1)));
}

Values quantize_dynamically(const Call& call) {
  const Tensor x = call[0];
  const Tensor low = minimum(amin(x), 0);
  const Tensor range = maximum(amax(x), 0) - low;
  const Tensor scale = where(range, range / 255, 1);
  const Tensor zero_point = round(clamp(-low / scale, 0, 255));
  return {cast(round(x / scale) + zero_point, DType::u8), scale, cast(zero_point, DType::u8)};
}

/// The sum, in i32, of the products that `piece` gives for each range of the depth.
Tensor exact_sum(int64_t depth, int64_t length,
                 const std::function<Tensor(int64_t, int64_t)>& piece) {
  Tensor total = cast(piece(0, length), DType::i32);
  for (int64_t start = length; start < depth; start += length)
    total = total + cast(piece(start, start + length), DType::i32);
  return total;
}

Tensor integer_matmul(const Tensor& a, const Tensor& a_zero, const Tensor& b,
                      const Tensor& b_zero) {
  const Tensor left = centered(a, a_zero, -2);
  const int64_t depth_dim = b.rank() == 1 ? 0 : -2;
  if (a.shape(-1) != b.shape(depth_dim)) refuse("{} cannot be multiplied by {}", a, b);
  return exact_sum(a.shape(-1), kExactDepth, [&](int64_t start, int64_t stop) {
    return matmul(slice(left, -1, start, stop),
                  centered(slice(b, depth_dim, start, stop), b_zero, -1));
  });
}

Tensor integer_conv(const Call& call, const Tensor& x, const Tensor& x_zero, const Tensor& w,
                    const Tensor& w_zero) {
  const int64_t groups = checked("group", call.integer("group", 1), 1);
  const Tensor weight = centered(w, w_zero, 0);
  const Tensor images = reshape(centered(x, x_zero, 1),
                                joined({x.shape(0), groups, w.shape(1)}, part_of(x.shape(), 2)));
  const int64_t taps = checked("the count of the kernel's taps",
                               part_of(w.shape(), 2).element_count(), 1, 16 * kExactDepth);
  return exact_sum(
      w.shape(1), std::max<int64_t>(kExactDepth / taps, 1), [&](int64_t start, int64_t stop) {
        const auto with = [&](const Tensor& kernel) {
          return cast(convolve(call, flatten(slice(images, 2, start, stop), 1, 2), kernel, {}),
                      DType::i32);
        };
        const Tensor kernel = slice(weight, 1, start, stop);
        if (taps <= kExactDepth) return with(kernel);
        const Tensor high = trunc(kernel / 16);
        return with(high) * 16 + with(kernel - high * 16);
      });
}

/// For the QLinear operators, whose inputs 6 and 7 are the result's scale and zero point.
Tensor requantized(const Call& call, const Tensor& sums, int64_t first_axis, int64_t second_axis) {
  const Shape& shape = sums.shape();
  const Tensor factor = spread(call[1], shape, first_axis) * spread(call[4], shape, second_axis) /
                        spread(call[6], shape, first_axis);
  return cast(round(cast(sums, DType::f32) * factor) + spread(call[7], shape, first_axis),
              call.dtype(7));
}

Tensor quantized_conv(const Call& call) {
  const Tensor sums = integer_conv(call, call[0], call[2], call[3], call[5]);
  return requantized(call, call.has(8) ? sums + along(call[8], 1, sums.rank()) : sums, 1, 1);
}

constexpr auto kQuantization = std::to_array<Operator>({
    {"QuantizeLinear", 10, "DDd", "axis block_size output_dtype=dtype precision=dtype saturate",
     quantize},
    {"DequantizeLinear", 10, "DDd", "axis block_size output_dtype=dtype", dequantize},
    {"DynamicQuantizeLinear", 11, "D", "", quantize_dynamically, 3},
    {"MatMulInteger", 10, "DDdd", "",
     [](const Call& call) { return integer_matmul(call[0], call[2], call[1], call[3]); }},
    {"ConvInteger", 10, "DDdd", kConvAttributes,
     [](const Call& call) { return integer_conv(call, call[0], call[2], call[1], call[3]); }},
    {"QLinearMatMul", 10, "DDDDDDDD", "",
     [](const Call& call) {
       return requantized(call, integer_matmul(call[0], call[2], call[3], call[5]), -2, -1);
     }},
    {"QLinearConv", 10, "DDDDDDDDd", kConvAttributes, quantized_conv},
});

}  // namespace

Operators quantization_operators() { return kQuantization; }

}  // namespace ferrule::onnx
