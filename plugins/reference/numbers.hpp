#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "ferrule/plugin.h"

// Single numbers of the plain dtypes. A double holds each of them exactly, but for i64.
namespace reference {

inline bool is_integer(int32_t dtype) {
  return dtype == FERRULE_I64 || dtype == FERRULE_I32 || dtype == FERRULE_I8 || dtype == FERRULE_U8;
}

/// What an attribute becomes before it meets a float tensor.
inline double round_to_f32(double value) {
  // Without volatile, GCC 12's vectorizer drops two neighbouring round trips through float.
  const volatile auto rounded = static_cast<float>(value);
  return rounded;
}

/// -1, +0 or 1, and NaN for NaN.
template <typename Number>
Number sign_of(Number value) {
  if (value > 0) return 1;
  if (value < 0) return -1;
  return value == 0 ? 0 : value;
}

/// Holds every number of every plain dtype, but is slow.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// Holds every sum, product and quotient of two integers.
using WideInteger = __int128_t;

double read_number(const std::byte* address, int32_t dtype);
Exact read_exact(const std::byte* address, int32_t dtype);

/// Floats round to nearest even. Integers round toward zero and saturate, and NaN gives 0.
void write_number(std::byte* address, int32_t dtype, double value);
void write_exact(std::byte* address, int32_t dtype, Exact value);

/// Keeps as many of the value's low bits as the integer dtype has.
void write_wrapped(std::byte* address, int32_t dtype, uint64_t value);

}  // namespace reference
