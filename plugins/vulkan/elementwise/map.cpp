#include "elementwise/map.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "shaders.hpp"

namespace vulkan {
namespace {

template <typename... Values>
Scalars floats(Values... values) {
  return {std::bit_cast<uint32_t>(static_cast<float>(values))...};
}

/// Whole numbers, saturated to the dtype.
template <typename... Values>
Scalars integers(int32_t dtype, Values... values) {
  const double low = dtype == FERRULE_I32 ? INT32_MIN : dtype == FERRULE_I8 ? INT8_MIN : 0;
  const double high = dtype == FERRULE_I32 ? INT32_MAX : dtype == FERRULE_I8 ? INT8_MAX : UINT8_MAX;
  return {static_cast<uint32_t>(static_cast<int32_t>(std::clamp<double>(values, low, high)))...};
}

/// For integers, lt and ge ask whether x lies in a closed range.
Scalars threshold_range(uint32_t op, double value) {
  const double low = op == FERRULE_OP_GE ? std::ceil(value) : -HUGE_VAL;
  const double high = op == FERRULE_OP_LT ? std::ceil(value) - 1 : HUGE_VAL;
  if (!(low <= INT32_MAX && high >= INT32_MIN)) return {1, 0};
  return integers(FERRULE_I32, low, high);
}

int64_t saturated_i64(double whole) {
  return whole >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(whole, -0x1p63));
}

/// A value, or the two ends of a closed range, which may be empty.
std::array<int64_t, 2> i64_scalars(const Encoder& encoder) {
  if (encoder.op() == FERRULE_OP_CLAMP) {
    const auto& range = encoder.attrs<FerruleRangeAttrs>();
    return {saturated_i64(std::ceil(range.min)), saturated_i64(std::floor(range.max))};
  }
  const double value = std::ceil(encoder.attrs<FerruleValueAttrs>().value);
  if (encoder.op() == FERRULE_OP_LT && value > -0x1p63) {
    return {INT64_MIN, value >= 0x1p63 ? INT64_MAX : saturated_i64(value) - 1};
  }
  if (encoder.op() != FERRULE_OP_LT && value < 0x1p63) return {saturated_i64(value), INT64_MAX};
  return {1, 0};
}

Scalars scalars_of(const Encoder& encoder) {
  const int32_t dtype = encoder.output().dtype;
  if (dtype == FERRULE_I64) return std::bit_cast<Scalars>(i64_scalars(encoder));
  switch (encoder.op()) {
    case FERRULE_OP_CLAMP:
    case FERRULE_OP_CLAMP_GRAD: {
      const auto& range = encoder.attrs<FerruleRangeAttrs>();
      return is_float(dtype) ? floats(range.min, range.max)
                             : integers(dtype, std::ceil(range.min), std::floor(range.max));
    }
    case FERRULE_OP_LT:
    case FERRULE_OP_GE: {
      const double value = encoder.attrs<FerruleValueAttrs>().value;
      return is_float(dtype) ? floats(value) : threshold_range(encoder.op(), value);
    }
    case FERRULE_OP_FILL: {
      const double value = encoder.attrs<FerruleValueAttrs>().value;
      return is_float(dtype) ? floats(value) : integers(dtype, value);
    }
    case FERRULE_OP_LEAKY_RELU:
      return floats(encoder.attrs<FerruleLeakyReluAttrs>().negative_slope);
    case FERRULE_OP_ELU:
      return floats(encoder.attrs<FerruleEluAttrs>().alpha);
    case FERRULE_OP_GELU:
      return floats(encoder.attrs<FerruleGeluAttrs>().approximate);
    case FERRULE_OP_XIELU: {
      const auto& attrs = encoder.attrs<FerruleXieluAttrs>();
      return floats(attrs.alpha_p, attrs.alpha_n, attrs.beta, attrs.eps);
    }
    default:
      return {};
  }
}

bool elementwise(Encoder& encoder) {
  const auto is_known = [](const FerruleTensor& x) {
    return is_plain(x.dtype) || x.dtype == FERRULE_I64;
  };
  if (!is_known(encoder.output()) || !std::ranges::all_of(encoder.inputs(), is_known)) return false;
  map(encoder, encoder.op(), encoder.output(), encoder.inputs(), scalars_of(encoder));
  return true;
}

const Slots kElementwiseSlots(
    {FERRULE_OP_ABS,        FERRULE_OP_SIGN,  FERRULE_OP_CLAMP,      FERRULE_OP_LT,
     FERRULE_OP_GE,         FERRULE_OP_NEG,   FERRULE_OP_ADD,        FERRULE_OP_SUB,
     FERRULE_OP_MUL,        FERRULE_OP_DIV,   FERRULE_OP_MAXIMUM,    FERRULE_OP_MINIMUM,
     FERRULE_OP_EQ,         FERRULE_OP_WHERE, FERRULE_OP_CAST,       FERRULE_OP_FILL,
     FERRULE_OP_CLAMP_GRAD, FERRULE_OP_POW,   FERRULE_OP_SQRT,       FERRULE_OP_RSQRT,
     FERRULE_OP_EXP,        FERRULE_OP_EXPM1, FERRULE_OP_LOG,        FERRULE_OP_LOG2,
     FERRULE_OP_LOG10,      FERRULE_OP_SIN,   FERRULE_OP_COS,        FERRULE_OP_TANH,
     FERRULE_OP_ERF,        FERRULE_OP_RELU,  FERRULE_OP_LEAKY_RELU, FERRULE_OP_ELU,
     FERRULE_OP_SIGMOID,    FERRULE_OP_SILU,  FERRULE_OP_GELU,       FERRULE_OP_XIELU},
    elementwise);

}  // namespace

void map(Encoder& encoder, uint32_t op, const FerruleTensor& y,
         std::span<const FerruleTensor> inputs, const Scalars& scalars) {
  Launch launch{.constants = {op, static_cast<uint32_t>(inputs.size()), dtype_of(y)}};
  std::array<const FerruleTensor*, kWalkOperands> operands{&y};
  std::array<Address, kWalkOperands> addresses{encoder.write(y)};
  for (size_t i = 0; i < inputs.size(); ++i) {
    launch.constants[3 + i] = dtype_of(inputs[i]);
    operands[1 + i] = &inputs[i];
    addresses[1 + i] = encoder.read(inputs[i]);
  }
  const struct {
    std::array<Address, kWalkOperands> addresses;
    Scalars scalars;
    Walk walk;
  } parameters{addresses, scalars,
               Walk(in_memory_order(dims_of(std::span(operands).first(1 + inputs.size()))))};
  launch.groups = ceil_div(parameters.walk.count, kThreads);
  const bool has_i64 =
      y.dtype == FERRULE_I64 || (!inputs.empty() && inputs[0].dtype == FERRULE_I64);
  encoder.dispatch(has_i64 ? shaders::map_i64 : shaders::map, launch, parameters);
}

}  // namespace vulkan
