#include "numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace reference {
namespace {

template <typename Number>
Number load(const std::byte* address) {
  Number value{};
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename Number>
void store(std::byte* address, Number value) {
  std::memcpy(address, &value, sizeof value);
}

/// A 16-bit float: a sign bit, an exponent and a fraction.
struct HalfFormat {
  int fraction_bits;
  int min_exponent;  // of a normal number; denormals share it
  uint16_t infinity;
};
constexpr HalfFormat kF16 = {.fraction_bits = 10, .min_exponent = -14, .infinity = 0x7c00};
constexpr HalfFormat kBf16 = {.fraction_bits = 7, .min_exponent = -126, .infinity = 0x7f80};
constexpr uint16_t kHalfSign = 0x8000;

uint16_t encode_magnitude(double magnitude, HalfFormat format) {
  if (std::isnan(magnitude)) return format.infinity | (1 << (format.fraction_bits - 1));
  if (std::isinf(magnitude)) return format.infinity;
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent);
  // The magnitude in units of the last place. rint breaks ties toward even.
  const auto units =
      static_cast<int>(std::rint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  // Adding lets a normal number's leading one, and any carry from rounding, raise the exponent.
  const int bits = ((exponent - format.min_exponent) << format.fraction_bits) + units;
  return static_cast<uint16_t>(std::min<int>(bits, format.infinity));
}

uint16_t encode_half(double value, HalfFormat format) {
  return (std::signbit(value) ? kHalfSign : 0) | encode_magnitude(std::fabs(value), format);
}

float decode_f16(uint16_t bits) {
  const uint32_t exponent = (bits >> 10) & 0x1f;
  const uint32_t fraction = bits & 0x3ff;
  // f32's exponent has a bias of 127 where f16's has 15, and all ones mean infinity or NaN.
  const uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + 127 - 15;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return (bits & kHalfSign) != 0 ? -magnitude : magnitude;
}

float decode_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <typename Integer, typename Number>
Integer saturate(Number value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  return static_cast<Integer>(std::clamp<Number>(value, Limits::min(), Limits::max()));
}

}  // namespace

double read_number(const std::byte* address, int32_t dtype) {
  switch (dtype) {
    case FERRULE_F32:
      return load<float>(address);
    case FERRULE_F16:
      return decode_f16(load<uint16_t>(address));
    case FERRULE_BF16:
      return decode_bf16(load<uint16_t>(address));
    case FERRULE_I64:
      return static_cast<double>(load<int64_t>(address));
    case FERRULE_I32:
      return load<int32_t>(address);
    case FERRULE_I8:
      return load<int8_t>(address);
    case FERRULE_U8:
      return load<uint8_t>(address);
    default:
      throw std::invalid_argument("an input is not of a float or integer dtype");
  }
}

Exact read_exact(const std::byte* address, int32_t dtype) {
  return dtype == FERRULE_I64 ? static_cast<Exact>(load<int64_t>(address))
                              : read_number(address, dtype);
}

void write_exact(std::byte* address, int32_t dtype, Exact value) {
  if (dtype == FERRULE_I64) {
    store(address, saturate<int64_t>(value));
  } else {
    // A double between would round twice.
    write_number(address, dtype,
                 is_integer(dtype) ? static_cast<double>(value) : static_cast<float>(value));
  }
}

void write_number(std::byte* address, int32_t dtype, double value) {
  switch (dtype) {
    case FERRULE_F32:
      store(address, static_cast<float>(value));
      break;
    case FERRULE_F16:
      store(address, encode_half(value, kF16));
      break;
    case FERRULE_BF16:
      store(address, encode_half(value, kBf16));
      break;
    case FERRULE_I32:
      store(address, saturate<int32_t>(value));
      break;
    case FERRULE_I8:
      store(address, saturate<int8_t>(value));
      break;
    case FERRULE_U8:
      store(address, saturate<uint8_t>(value));
      break;
    default:
      throw std::invalid_argument("an output is not of a float or integer dtype");
  }
}

void write_wrapped(std::byte* address, int32_t dtype, uint64_t value) {
  if (dtype == FERRULE_I64) {
    store(address, value);
  } else if (dtype == FERRULE_I32) {
    store(address, static_cast<uint32_t>(value));
  } else {
    store(address, static_cast<uint8_t>(value));
  }
}

}  // namespace reference
