#include <cmath>

#include "dispatch/elementwise_call.hpp"
#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kRangeFields{FERRULE_FIELD(FerruleRangeAttrs, min),
                                  FERRULE_FIELD(FerruleRangeAttrs, max)};

[[gnu::noinline]] void check_unusual_range(const OpCall& call) {
  const auto [size, min, max] = call.attrs.as<FerruleRangeAttrs>();
  if (std::isnan(min) || std::isnan(max)) {
    refuse("{}: a bound is NaN: min is {} and max is {}", call.op.name, min, max);
  }
  if (min > max) refuse("{}: min {} is greater than max {}", call.op.name, min, max);
  if (is_integer(spec_of(call.inputs[0]).dtype) && std::ceil(min) > std::floor(max)) {
    refuse("{}: no integer lies between min {} and max {}, but the input is {}", call.op.name, min,
           max, call.inputs[0]);
  }
}

[[gnu::always_inline]] inline void check_range(const OpCall& call) {
  const auto range = call.attrs.as<FerruleRangeAttrs>();
  const bool is_usual = range.min <= range.max && is_float(spec_of(call.inputs[0]).dtype);
  if (!is_usual) check_unusual_range(call);
}

Tensor upstream_within_range(const Backward& backward, size_t input) {
  const auto range = backward.attrs().as<FerruleRangeAttrs>();
  return clamp_grad(backward.upstream(), backward.input(input), range.min, range.max);
}

}  // namespace

constexpr OpDefinition abs_op{
    .name = "abs",
    .slot = FERRULE_OP_ABS,
    .elementwise = true,
    .infer = like_plain_input,
    .saves = {kInput0},
    .gradient = [](const Backward& b, size_t) { return b.upstream() * sign(b.input(0)); },
};

constexpr OpDefinition sign_op{
    .name = "sign", .slot = FERRULE_OP_SIGN, .elementwise = true, .infer = like_plain_input};

constexpr OpDefinition clamp_op{
    .name = "clamp",
    .slot = FERRULE_OP_CLAMP,
    .attributes = kRangeFields,
    .elementwise = true,
    .infer =
        [](const OpCall& call) {
          check_range(call);
          return like_plain_input(call);
        },
    .saves = {kInput0},
    .gradient = upstream_within_range,
};

constexpr OpDefinition clamp_grad_op{
    .name = "clamp_grad",
    .slot = FERRULE_OP_CLAMP_GRAD,
    .min_inputs = 2,
    .attributes = kRangeFields,
    .elementwise = true,
    .infer =
        [](const OpCall& call) {
          check_range(call);
          return broadcast_float_inputs(call);
        },
    .saves = {kInput1},
    .gradient = [](const Backward& b,
                   size_t input) { return input == 0 ? upstream_within_range(b, 1) : Tensor(); },
};

constexpr OpDefinition lt_op{.name = "lt",
                             .slot = FERRULE_OP_LT,
                             .attributes = kValueFields,
                             .elementwise = true,
                             .infer = like_plain_input};

constexpr OpDefinition ge_op{.name = "ge",
                             .slot = FERRULE_OP_GE,
                             .attributes = kValueFields,
                             .elementwise = true,
                             .infer = like_plain_input};

Tensor clamp_grad(const Tensor& upstream, const Tensor& x, double min, double max) {
  return run(clamp_grad_op, {upstream, x}, FerruleRangeAttrs{.min = min, .max = max});
}

}  // namespace detail

using namespace detail;

Tensor abs(const Tensor& x) { return run_unary(abs_op, x); }
Tensor sign(const Tensor& x) { return run_unary(sign_op, x); }

Tensor clamp(const Tensor& x, double min, double max) {
  return run_unary(clamp_op, x, FerruleRangeAttrs{.min = min, .max = max});
}

void clamp_in_place(const Tensor& x, double min, double max) {
  run({.op = clamp_op,
       .inputs = {&x, 1},
       .attrs = FerruleRangeAttrs{.min = min, .max = max},
       .in_place = true});
}

Tensor lt(const Tensor& x, double value) {
  return run_unary(lt_op, x, FerruleValueAttrs{.value = value});
}

Tensor ge(const Tensor& x, double value) {
  return run_unary(ge_op, x, FerruleValueAttrs{.value = value});
}

}  // namespace ferrule
