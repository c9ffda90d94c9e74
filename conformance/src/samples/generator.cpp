#include "samples/generator.hpp"

#include <cmath>

#include "ferrule/ops.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::conformance {
namespace {

using detail::TensorSpec;

struct FloatFormat {
  int precision;
  int min_exponent;
  int max_exponent;

  double spacing_at(double value) const {
    const int exponent = value == 0 ? min_exponent : std::max(std::ilogb(value), min_exponent);
    return std::ldexp(1, exponent + 1 - precision);
  }
};

FloatFormat format_of(DType dtype) {
  if (dtype == DType::f16) return {11, -14, 15};
  return {dtype == DType::bf16 ? 8 : 24, -126, 127};
}

Range limits_of(DType integer) {
  const double count = std::ldexp(1, 8 * static_cast<int>(block_bytes(integer)));
  return integer == DType::u8 ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1};
}

/// The byte offsets of a block's f16 scales.
std::vector<size_t> scale_offsets(DType dtype) {
  using enum DType;
  if (dtype == bits) return {};
  if (dtype == q4_1 || dtype == q5_1 || dtype == q4_k || dtype == q5_k) return {0, 2};
  if (dtype == q2_k) return {80, 82};
  if (dtype == q3_k) return {108};
  if (dtype == q6_k) return {208};
  if (dtype == tq1_0) return {52};
  if (dtype == tq2_0) return {64};
  return {0};
}

/// The high byte of an f16: either sign, and an exponent from -10 to -7, or now and then a
/// denormal.
std::byte scale_byte(Generator& generator, std::byte random) {
  const int64_t exponent = generator.below(16) != 0 ? 5 + generator.below(4) : 0;
  return (random & std::byte{0x83}) | static_cast<std::byte>(exponent << 2);
}

/// Gives a block of random bytes scales such as a model has.
void draw_scales(Generator& generator, std::byte* block) {
  const DType dtype = generator.dtype();
  if (dtype == DType::mxfp4) {
    // A power of two from -10 to -3, or now and then one of the two least.
    block[0] = static_cast<std::byte>(generator.below(16) != 0 ? 117 + generator.below(8)
                                                               : generator.below(2));
  } else if (dtype == DType::nvfp4) {
    for (int group = 0; group < 4; ++group) block[group] &= std::byte{0x7f};  // They have no sign.
  } else if (dtype == DType::iq1_m) {
    // The f16's high byte lies in the high nibbles of two bytes.
    constexpr std::byte kLow{0x0f};
    const std::byte high = scale_byte(generator, (block[55] & ~kLow) | block[53] >> 4);
    block[55] = (block[55] & kLow) | (high & ~kLow);
    block[53] = (block[53] & kLow) | high << 4;
  } else {
    for (const size_t at : scale_offsets(dtype))
      block[at + 1] = scale_byte(generator, block[at + 1]);
  }
}

/// The shape without the dimensions that a layout repeats.
Shape stored_shape(const TensorSpec& spec, Layout layout) {
  Shape shape = spec.shape;
  const int repeatable = shape.rank() - (block_elements(spec.dtype) > 1 ? 1 : 0);
  for (int dim = 0; dim < repeatable; ++dim) {
    if ((layout == Layout::broadcast && dim % 2 == 0) ||
        (layout == Layout::repeated && dim == repeatable - 1)) {
      shape[dim] = std::min<int64_t>(shape[dim], 1);
    }
  }
  return shape;
}

/// `stored` has the stored_shape().
Tensor arranged(const Tensor& stored, const Shape& shape, Layout layout) {
  const DType dtype = stored.dtype();
  if (layout == Layout::contiguous) return stored;
  if (layout == Layout::broadcast || layout == Layout::repeated) {
    return detail::strided_view(stored, shape,
                                detail::broadcast_strides(detail::state_of(stored), shape));
  }
  const Dims strides = strides_of({shape, dtype}, layout);
  const Shape extents = detail::shape_in_blocks({shape, dtype});
  const int64_t offset = layout == Layout::offset ? 1 : 0;
  int64_t blocks = offset + 1;
  for (int dim = 0; dim < shape.rank(); ++dim) {
    blocks += std::max<int64_t>(extents[dim] - 1, 0) * strides[dim];
  }
  // The gaps read as NaN in every float format, and as an invalid index.
  const std::vector gaps(blocks * block_bytes(dtype), std::byte{0xFF});
  const Tensor buffer =
      detail::from_bytes(stored.context(), {{blocks * block_elements(dtype)}, dtype}, gaps);
  Tensor view = detail::strided_view(buffer, shape, strides, offset);
  detail::copy_through_host(view, stored);
  return view;
}

}  // namespace

Dims strides_of(const TensorSpec& spec, Layout layout) {
  const Shape extents = detail::shape_in_blocks(spec);
  const int rank = extents.rank();
  const bool has_blocks = block_elements(spec.dtype) > 1;
  const bool has_gaps = layout == Layout::padded || layout == Layout::strided;
  Dims strides = extents;
  int64_t stride = layout == Layout::strided && !has_blocks ? 2 : 1;
  for (int step = 0; step < rank; ++step) {
    int dim = rank - 1 - step;
    if (layout == Layout::transposed) dim = has_blocks ? (step + rank - 1) % rank : step;
    strides[dim] = stride;
    stride = stride * std::max<int64_t>(extents[dim], 1) + (has_gaps ? 3 : 0);
  }
  for (int dim = 0; layout == Layout::far && dim < rank; ++dim) {
    if (extents[dim] < 2) continue;
    strides[dim] += int64_t{1} << 16;
    break;
  }
  return strides;
}

Values special_values(DType dtype) {
  if (is_integer(dtype)) {
    const auto [low, high] = limits_of(dtype);
    Values values{low, high, 0, -1, 1, low + 1, high - 1, 2, -2, 7, -7, 127, 128};
    values.insert(values.end(), {0x1p24 + 1, -0x1p24 - 1, 46341, 65536, 0x1p31, -0x1p32});
    std::erase_if(values, [limits = limits_of(dtype)](double value) {
      return value < limits.low || value > limits.high;
    });
    return values;
  }
  const FloatFormat format = format_of(dtype);
  const double denormal = format.spacing_at(0);
  const double normal = std::ldexp(1, format.min_exponent);
  const double largest = std::ldexp(2 - format.spacing_at(1), format.max_exponent);
  Values values{kNaN, -0.0, kInfinite, -kInfinite, normal / 2, -denormal, largest, 0.0, -kNaN};
  values.insert(values.end(), {-largest, denormal, denormal - normal, normal, -normal});
  values.insert(values.end(), {1, -1, 0.5, -0.5, 2, -2, 3, -3, 1 + format.spacing_at(1)});
  return values;
}

Values around(const Values& values, DType dtype) {
  Values result;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const double step = is_integer(dtype) ? 1 : format_of(dtype).spacing_at(value);
    // Half a step, since floats are twice as dense just below a power of two.
    for (const double steps : {-1.0, -0.5, 0.0, 0.5, 1.0}) result.push_back(value + steps * step);
  }
  return result;
}

Values values_of(const Tensor& tensor) {
  if (is_integer(tensor.dtype()) || tensor.dtype() == DType::bool_) {
    const auto integers = tensor.cast(DType::i64).to_vector<int64_t>();
    return {integers.begin(), integers.end()};
  }
  const std::vector<float> floats =
      (tensor.dtype() == DType::bits ? unpack_bits(tensor) : tensor).to_vector();
  return {floats.begin(), floats.end()};
}

Tensor tensor_of(const Context& context, const TensorSpec& spec, const Values& values) {
  const int64_t count = spec.shape.element_count();
  if (std::ssize(values) < count) throw Error("a sample has too few values for its shape");
  if (is_float(spec.dtype)) {
    return context.from_data(spec.shape, std::vector<float>(values.begin(), values.begin() + count))
        .cast(spec.dtype);
  }
  std::vector<int64_t> integers(count);
  for (int64_t i = 0; i < count; ++i) {
    integers[i] =
        values[i] >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(values[i], -0x1p63));
  }
  return context.from_data(spec.shape, integers).cast(spec.dtype);
}

Generator::Generator(Context reference, DType dtype, std::string_view name, uint64_t seed)
    : reference_(std::move(reference)), dtype_(dtype), state_(seed) {
  for (const char letter : name) state_ = next() ^ static_cast<uint8_t>(letter);
}

// SplitMix64. The standard library's distributions differ between implementations.
uint64_t Generator::next() {
  state_ += 0x9E3779B97F4A7C15;
  uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

double Generator::uniform(Range range) {
  // An explicit fma, since a compiler may or may not fuse the plain expression.
  return std::fma(static_cast<double>(next() >> 11) * 0x1p-53, range.high - range.low, range.low);
}

int64_t Generator::below(int64_t count) {
  return static_cast<int64_t>(next() % static_cast<uint64_t>(count));
}

Values Generator::ordinary(int64_t count, Range range) {
  Values values(count);
  if (is_float(dtype_)) {
    for (double& value : values) value = uniform(range);
    return values;
  }
  // Small integers meet thresholds and each other; large ones wrap.
  const Range limits = limits_of(dtype_);
  const Range small{std::max(limits.low, -9.0), 9};
  for (double& value : values) value = std::round(uniform(below(2) == 0 ? limits : small));
  return values;
}

Values Generator::whole(int64_t count, Range range) {
  Values values(count);
  const auto choices = static_cast<int64_t>(range.high - range.low) + 1;
  for (double& value : values) value = range.low + static_cast<double>(below(choices));
  return values;
}

Values Generator::any_magnitude(int64_t count) {
  const FloatFormat format = format_of(dtype_);
  const int lowest = format.min_exponent + 1 - format.precision;
  const int exponents = format.max_exponent + 1 - lowest;
  Values values(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto exponent = static_cast<int>(lowest + i * exponents / count);
    values[i] = std::ldexp(uniform({1, 2}), exponent) * (i % 2 == 0 ? 1 : -1);
  }
  return values;
}

Values Generator::smooth(int64_t count, bool positive) {
  Values values(count);
  for (double& value : values) {
    if (unused_smooth_.empty()) {
      for (int odd = 9; odd < 72; odd += 2) unused_smooth_.push_back(odd / 32.0);
    }
    const auto chosen = unused_smooth_.begin() + below(std::ssize(unused_smooth_));
    value = positive || below(2) == 0 ? *chosen : -*chosen;
    unused_smooth_.erase(chosen);
  }
  return values;
}

Tensor Generator::tensor(const Shape& shape, const Values& values, Layout layout) const {
  const Shape stored = stored_shape({shape, dtype_}, layout);
  return arranged(tensor_of(reference_, {stored, dtype_}, values), shape, layout);
}

Tensor Generator::random(const Shape& shape, Layout layout, Range range) {
  if (block_elements(dtype_) == 1) {
    return tensor(shape, ordinary(shape.element_count(), range), layout);
  }
  return arranged(random_blocks(stored_shape({shape, dtype_}, layout)), shape, layout);
}

Tensor Generator::factor(const Shape& shape, Layout layout, Content content) {
  if (block_elements(dtype_) > 1) return random(shape, layout);
  const int64_t count = shape.element_count();
  Values values = content == Content::whole ? whole(count, {-3, 4}) : ordinary(count);
  if (content == Content::special && count > 0) {
    const Values specials = special_values(dtype_);
    for (size_t i = 0; i < 8; ++i) {
      // Small tensors get few, since one NaN spoils every result that it meets.
      if (below(200) < count) values[below(count)] = specials[i];
    }
    values.back() = specials[2 + below(2)];
  }
  if (content == Content::tiny && is_float(dtype_) && tiny_tensors_++ % 2 == 0) {
    for (double& value : values) value = std::ldexp(value, format_of(dtype_).min_exponent - 3);
  }
  return tensor(shape, values, layout);
}

Tensor Generator::random_blocks(const Shape& shape) {
  std::vector<std::byte> bytes(byte_size(shape, dtype_));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(next());
  for (size_t block = 0; block < bytes.size(); block += block_bytes(dtype_)) {
    draw_scales(*this, &bytes[block]);
  }
  if (dtype_ == DType::bits && !bytes.empty()) {
    const int64_t width = shape[shape.size() - 1];
    const auto row_bits = static_cast<int64_t>(8 * byte_size({width}, dtype_));
    for (int64_t row = 0; row < 8 * std::ssize(bytes); row += row_bits) {
      for (int64_t bit = row + width; bit < row + row_bits; ++bit) {
        bytes[bit / 8] &= ~(std::byte{1} << (bit % 8));
      }
    }
  }
  return detail::from_bytes(reference_, {shape, dtype_}, bytes);
}

}  // namespace ferrule::conformance
