// Rounding, saturation and wrapping, with expected values worked out from the formats.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>

#include "raw_plugin.hpp"

namespace reference_numbers_test {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int32_t kIntMin = std::numeric_limits<int32_t>::min();
constexpr int32_t kIntMax = std::numeric_limits<int32_t>::max();

/// Runs an elementwise op on scalars.
template <typename Result, typename Operand>
Result apply(uint32_t op, std::vector<Operand> operands, int32_t operand_dtype,
             int32_t result_dtype) {
  std::vector<FerruleTensor> inputs;
  inputs.reserve(operands.size());
  for (Operand& operand : operands) inputs.push_back(raw::tensor(&operand, operand_dtype, {}));
  Result result{};
  const raw::Outcome outcome =
      raw::run(raw::load("reference"), op, inputs, {raw::tensor(&result, result_dtype, {})});
  BOOST_TEST_REQUIRE(outcome.status == FERRULE_OK);
  return result;
}

template <typename Result = uint16_t>
Result narrow(float value, int32_t dtype) {
  return apply<Result, float>(FERRULE_OP_CAST, {value}, FERRULE_F32, dtype);
}

float widen(uint16_t bits, int32_t dtype) {
  return apply<float, uint16_t>(FERRULE_OP_CAST, {bits}, dtype, FERRULE_F32);
}

int32_t on_i32(uint32_t op, const std::vector<int32_t>& operands) {
  return apply<int32_t>(op, operands, FERRULE_I32, FERRULE_I32);
}

struct Rounding {
  float value;
  uint16_t bits;
};

void check_both_signs(int32_t dtype, const std::vector<Rounding>& cases) {
  for (const Rounding& rounding : cases) {
    BOOST_TEST_CONTEXT("value " << rounding.value) {
      BOOST_TEST(narrow(rounding.value, dtype) == rounding.bits);
      BOOST_TEST(narrow(-rounding.value, dtype) == (rounding.bits | 0x8000));
    }
  }
}

}  // namespace reference_numbers_test

BOOST_AUTO_TEST_SUITE(reference_numbers_test)

BOOST_AUTO_TEST_CASE(f16_rounds_to_nearest_even) {
  check_both_signs(FERRULE_F16, {
                                    {0, 0x0000},
                                    {1, 0x3c00},
                                    {0x1.002p0F, 0x3c00},     // a tie, down to even
                                    {0x1.002002p0F, 0x3c01},  // just above that tie
                                    {0x1.006p0F, 0x3c02},     // a tie, up to even
                                    {0x1.ffep0F, 0x4000},     // a carry into the exponent
                                    {65504, 0x7bff},          // the largest number
                                    {65519.996F, 0x7bff},
                                    {65520, 0x7c00},  // a tie with infinity
                                    {1e38F, 0x7c00},
                                    {kInfinity, 0x7c00},
                                    {0x1p-24F, 0x0001},  // the smallest denormal
                                    {0x1p-25F, 0x0000},  // a tie with zero
                                    {0x1.000002p-25F, 0x0001},
                                    {0x1.8p-24F, 0x0002},
                                    {0x1.ffcp-15F, 0x0400},  // a carry out of the denormals
                                    {0x1p-149F, 0x0000},
                                });
}

BOOST_AUTO_TEST_CASE(bf16_rounds_to_nearest_even) {
  check_both_signs(FERRULE_BF16,
                   {
                       {0, 0x0000},
                       {1, 0x3f80},
                       {0x1.01p0F, 0x3f80},        // a tie, down to even
                       {0x1.010002p0F, 0x3f81},    // just above that tie
                       {0x1.03p0F, 0x3f82},        // a tie, up to even
                       {0x1.fefffep127F, 0x7f7f},  // the last to give the largest number
                       {0x1.ffp127F, 0x7f80},      // a tie with infinity
                       {kInfinity, 0x7f80},
                       {0x1p-133F, 0x0001},     // the smallest denormal
                       {0x1p-134F, 0x0000},     // a tie with zero
                       {0x1.fep-127F, 0x0080},  // a carry out of the denormals
                   });
}

BOOST_AUTO_TEST_CASE(halves_widen_exactly) {
  BOOST_TEST(widen(0x0001, FERRULE_F16) == 0x1p-24F);
  BOOST_TEST(widen(0x03ff, FERRULE_F16) == 0x1.ff8p-15F);
  BOOST_TEST(widen(0xfbff, FERRULE_F16) == -65504.0F);
  BOOST_TEST(widen(0x7c00, FERRULE_F16) == kInfinity);
  BOOST_TEST(std::signbit(widen(0x8000, FERRULE_F16)));
  BOOST_TEST(widen(0x0001, FERRULE_BF16) == 0x1p-133F);
  BOOST_TEST(widen(0xc049, FERRULE_BF16) == -3.140625F);
}

BOOST_AUTO_TEST_CASE(nan_stays_nan) {
  BOOST_TEST(std::isnan(widen(0x7c01, FERRULE_F16)));
  BOOST_TEST(std::isnan(widen(0x7f81, FERRULE_BF16)));
  // Cutting off the low bits would turn this NaN into infinity.
  constexpr uint32_t kLowPayload = 0x7f800001;
  BOOST_TEST((apply<uint16_t, uint32_t>(FERRULE_OP_CAST, {kLowPayload}, FERRULE_F32, FERRULE_F16) &
              0x7fff) > 0x7c00);
  BOOST_TEST((apply<uint16_t, uint32_t>(FERRULE_OP_CAST, {kLowPayload}, FERRULE_F32, FERRULE_BF16) &
              0x7fff) > 0x7f80);
}

BOOST_AUTO_TEST_CASE(i32_reaches_bf16_by_way_of_f32) {
  // Just above a tie in bf16, but f32 rounds it onto the tie, which then goes down to 2^30.
  constexpr int32_t kValue = (1 << 30) + (1 << 22) + 1;
  BOOST_TEST((apply<uint16_t, int32_t>(FERRULE_OP_CAST, {kValue}, FERRULE_I32, FERRULE_BF16)) ==
             0x4e80);
}

BOOST_AUTO_TEST_CASE(casts_to_integers_truncate_and_saturate) {
  BOOST_TEST(narrow<int32_t>(-2.9F, FERRULE_I32) == -2);
  BOOST_TEST(narrow<int32_t>(0x1p31F, FERRULE_I32) == kIntMax);
  BOOST_TEST(narrow<int32_t>(-kInfinity, FERRULE_I32) == kIntMin);
  BOOST_TEST(narrow<int32_t>(kNan, FERRULE_I32) == 0);
  BOOST_TEST(narrow<int8_t>(-200, FERRULE_I8) == -128);
  BOOST_TEST(narrow<uint8_t>(-1, FERRULE_U8) == 0);
  BOOST_TEST(narrow<uint8_t>(256, FERRULE_U8) == 255);
}

BOOST_AUTO_TEST_CASE(integer_arithmetic_wraps) {
  BOOST_TEST(on_i32(FERRULE_OP_ABS, {kIntMin}) == kIntMin);
  BOOST_TEST(on_i32(FERRULE_OP_NEG, {kIntMin}) == kIntMin);
  BOOST_TEST(on_i32(FERRULE_OP_ADD, {kIntMax, 1}) == kIntMin);
  BOOST_TEST(on_i32(FERRULE_OP_MUL, {kIntMax, kIntMax}) == 1);
  BOOST_TEST(on_i32(FERRULE_OP_DIV, {kIntMin, -1}) == kIntMin);
  BOOST_TEST(on_i32(FERRULE_OP_DIV, {-7, 2}) == -3);
}

BOOST_AUTO_TEST_SUITE_END()
