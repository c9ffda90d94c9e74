// Bitwise operators, in terms of arithmetic that wraps.
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor integer_input(const Call& call, size_t input) {
  if (!is_integer(call.dtype(input))) refuse("it needs integers, but got {}", call[input]);
  return call[input];
}

/// A bit at a time, from the lowest.
Tensor bitwise_and(Tensor a, Tensor b) {
  const auto take_bit = [](Tensor& x) {
    Tensor bit = abs(x - x / 2 * 2);
    x = (x - bit) / 2;
    return bit;
  };
  Tensor place = a.context().ones({}, a.dtype());
  Tensor result = place * 0;
  for (int64_t bit = 0; bit < 8 * block_bytes(a.dtype()); ++bit) {
    result = result + take_bit(a) * take_bit(b) * place;
    place = place * 2;
  }
  return result;
}

/// a + b counts their common bits twice, so OR takes them away once, and XOR twice.
template <int kTimes>
Tensor sum_less_common_bits(const Call& call) {
  const Tensor a = integer_input(call, 0);
  return a + call[1] - bitwise_and(a, call[1]) * kTimes;
}

Tensor bit_shift(const Call& call) {
  if (call.dtype(0) != DType::u8) refuse("it needs u8, but got {}", call[0]);
  const bool is_left = call.text("direction", "") == "LEFT";
  Tensor x = call[0];
  for (int bit = 1; bit <= 8; ++bit) x = where(ge(call[1], bit), is_left ? x * 2 : x / 2, x);
  return x;
}

constexpr auto kIntegers = std::to_array<Operator>({
    {"BitwiseAnd", 18, "DD", "",
     [](const Call& call) { return bitwise_and(integer_input(call, 0), call[1]); }},
    {"BitwiseOr", 18, "DD", "", sum_less_common_bits<1>},
    {"BitwiseXor", 18, "DD", "", sum_less_common_bits<2>},
    {"BitwiseNot", 18, "D", "", [](const Call& call) { return -integer_input(call, 0) - 1; }},
    {"BitShift", 11, "DD", "direction!=LEFT|RIGHT", bit_shift},
});

}  // namespace

Operators integers_operators() { return kIntegers; }

}  // namespace ferrule::onnx
