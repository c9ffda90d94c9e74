#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

template <Tensor (*kOp)(const Tensor&)>
Tensor unary(const Call& call) {
  return kOp(call[0]);
}

/// Of two inputs, or of any number from left to right.
template <Tensor (*kOp)(const Operand&, const Operand&)>
Tensor chain(const Call& call) {
  Tensor result = call[0];
  for (size_t input = 1; input < call.input_count(); ++input) result = kOp(result, call[input]);
  return result;
}

template <Tensor (*kOp)(const Tensor&, const Tensor&)>
Tensor logic(const Call& call) {
  return kOp(call[0], call[1]);
}

/// By squaring. Past 63, only a base of 0, 1 or -1 has a power that fits, so parity is enough.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  const Tensor size = abs(exponent);
  Tensor rest = where(ge(size, 64), size - size / 2 * 2 + 62, size);
  Tensor square = base;
  Tensor result = base * 0 + 1;
  for (int bit = 0; bit < 6; ++bit) {
    const Tensor half = rest / 2;
    result = where(rest - half * 2, result * square, result);
    square = square * square;
    rest = half;
  }
  return where(lt(exponent, 0), result * eq(abs(base), 1), result);
}

Tensor power(const Call& call) {
  const Tensor base = call[0];
  const Value& exponent = call.value(1);
  if (is_float(base.dtype()) && exponent.is_constant() && exponent.shape().empty()) {
    const float number = call.real(1);
    if (number == 2) return base * base;
    if (number == 3) return base * base * base;
    return pow(base, number);
  }
  Tensor given = exponent.stored();
  call.in(given.context(), [&] {
    given =
        cast(given, is_float(base.dtype()) || is_float(given.dtype()) ? DType::f32 : DType::i32);
  });
  given = given.to(call.context());
  if (is_float(base.dtype())) return pow(base, given);
  Tensor whole = integer_power(base, cast(given, DType::i32));
  if (!is_float(given.dtype())) return whole;
  return where(eq(given, trunc(given)), whole,
               cast(pow(cast(base, DType::f32), given), base.dtype()));
}

/// The largest power of two up to a positive x: Rump's "unit in the first place".
Tensor leading_power(const Tensor& x) {
  // The spread of a large x would overflow.
  const Tensor scale = ge(x, 1) * (0x1p24 - 1) + 1;
  const Tensor spread = x / scale * (0x1p23 + 1);
  return ((spread - spread * (1 - 0x1p-24)) * scale).detach();
}

/// Exact, by long division of the significands. The rounds suffice for any two f32, so no value is
/// read, and a device is not waited for.
Tensor float_mod(const Tensor& a, const Tensor& b) {
  constexpr int kDigitBits = 11;
  constexpr int kExponentRange = 127 + 149;
  const Tensor size_a = abs(a);
  const Tensor size_b = abs(b);
  const Tensor is_small = size_a < size_b;
  const Tensor dividend = where(is_small, size_b, size_a);
  const Tensor unit = leading_power(size_b);
  const Tensor divisor = size_b / unit;
  // A digit times either half is exact.
  const Tensor high = (divisor + 0x1p12 - 0x1p12).detach();
  const Tensor low = divisor - high;
  Tensor place = leading_power(dividend);
  Tensor rest = dividend / place;
  for (int bits = 0; bits < kExponentRange; bits += kDigitBits) {
    const Tensor shift = minimum(place / unit, 1 << kDigitBits);
    place = place / shift;
    rest = rest * shift;
    // The sum rounds it to a whole number, which may leave a negative rest.
    const Tensor digit = (rest / divisor + 0x1.8p23 - 0x1.8p23).detach();
    rest = rest - digit * high - digit * low;
  }
  rest = where(lt(rest, 0), rest + divisor, rest);
  return where(is_small, a, sign(a) * (rest * unit));
}

Tensor mod(const Call& call) {
  const Tensor a = call[0];
  const Tensor b = call[1];
  if (!is_float(a.dtype())) return call.flag("fmod") ? a - a / b * b : floor_mod(a, b);
  if (!call.flag("fmod")) refuse("floats need fmod = 1");
  return float_mod(a, b);
}

Tensor clip(const Call& call) {
  Tensor x = call[0];
  const auto is_number = [&](size_t input) {
    return !call.has(input) || (call.value(input).is_constant() && !std::isnan(call.real(input)));
  };
  if (is_float(x.dtype()) && is_number(1) && is_number(2)) {
    const double max = call.has(2) ? call.real(2) : kInfinity;
    return clamp(x, std::min(call.has(1) ? call.real(1) : -kInfinity, max), max);
  }
  if (call.has(1)) x = maximum(x, call[1]);
  return call.has(2) ? minimum(x, call[2]) : x;
}

Tensor is_infinite(const Call& call) {
  const Tensor x = call[0];
  Tensor found = isinf(x);
  if (!call.flag("detect_negative", true)) found = logical_and(found, x > 0);
  return call.flag("detect_positive", true) ? found : logical_and(found, x < 0);
}

/// Ferrule's cast saturates, and ONNX drops the high bits of an integer.
Tensor wrapping_cast(const Tensor& x, DType dtype) {
  if (!is_integer(x.dtype()) || !is_integer(dtype) || x.dtype() == dtype ||
      block_bytes(dtype) > block_bytes(x.dtype())) {
    return cast(x, dtype);
  }
  const Tensor wide = block_bytes(x.dtype()) == 1 ? cast(x, DType::i32) : x;
  const int64_t count = int64_t{1} << (8 * block_bytes(dtype));
  const int64_t lowest = dtype == DType::u8 ? 0 : -count / 2;
  const Tensor modulus = x.context().full({}, static_cast<double>(count), wide.dtype());
  return cast(floor_mod(wide - lowest, modulus) + lowest, dtype);
}

Values convert(const Call& call, DType dtype) {
  const Value& x = call.value(0);
  if (x.dtype() == dtype) return {x};
  const Tensor& stored = x.stored();
  if (dtype == DType::i64 && stored.context() != call.host()) {
    if (block_bytes(stored.dtype()) == 1) return {Value::positions(cast(stored, DType::i32))};
    if (call.has_values()) return {cast(x.in(call.host()), dtype)};
  }
  return {wrapping_cast(stored, dtype)};
}

constexpr auto kArithmetic = std::to_array<Operator>({
    {"Abs", 6, "D", "", unary<abs>},
    {"Neg", 6, "D", "", unary<neg>},
    {"Sign", 9, "D", "", unary<sign>},
    {"Floor", 6, "D", "", unary<floor>},
    {"Ceil", 6, "D", "", unary<ceil>},
    {"Round", 11, "D", "", unary<round>},
    {"Sqrt", 6, "D", "", unary<sqrt>},
    {"Exp", 6, "D", "", unary<exp>},
    {"Log", 6, "D", "", unary<log>},
    {"Erf", 9, "D", "", unary<erf>},
    {"Reciprocal", 6, "D", "", [](const Call& call) { return 1 / call[0]; }},
    {"Add", 7, "DD", "", chain<add>},
    {"Sub", 7, "DD", "", chain<sub>},
    {"Mul", 7, "DD", "", chain<mul>},
    {"Div", 7, "DD", "", chain<div>},
    {"Pow", 7, "FI", "", power},
    {"Mod", 10, "FF", "fmod", mod},
    {"Max", 6, "D*", "", chain<maximum>},
    {"Min", 6, "D*", "", chain<minimum>},
    {"Sum", 6, "F*", "", chain<add>},
    {"Mean", 6, "F*", "", [](const Call& call) { return chain<add>(call) / call.input_count(); }},
    {"Clip", 11, "Ddd", "", clip},
    {"Equal", 7, "DD", "", chain<equal>},
    {"Less", 7, "DD", "", chain<less>},
    {"LessOrEqual", 12, "DD", "", chain<less_equal>},
    {"Greater", 7, "DD", "", chain<greater>},
    {"GreaterOrEqual", 12, "DD", "", chain<greater_equal>},
    {"IsNaN", 9, "D", "", unary<isnan>},
    {"IsInf", 10, "D", "detect_negative detect_positive", is_infinite},
    {"Not", 1, "D", "", unary<logical_not>},
    {"And", 7, "DD", "", logic<logical_and>},
    {"Or", 7, "DD", "", logic<logical_or>},
    {"Xor", 7, "DD", "", logic<logical_xor>},
    {"Where", 9, "DDD", "", [](const Call& call) { return where(call[0], call[1], call[2]); }},
    // `saturate` and `round_mode` are for 8-bit floats alone.
    {"Cast", 6, "I", "to!=dtype saturate round_mode",
     [](const Call& call) { return convert(call, call.dtype("to", DType::f32)); }},
    {"CastLike", 15, "IM", "saturate round_mode",
     [](const Call& call) { return convert(call, call.dtype(1)); }},
});

}  // namespace

Operators arithmetic_operators() { return kArithmetic; }

}  // namespace ferrule::onnx
