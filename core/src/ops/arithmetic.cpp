#include "dispatch/elementwise_call.hpp"
#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr OpDefinition binary(const char* name, int slot, std::array<uint8_t, 5> saves,
                              Tensor (*gradient)(const Backward&, size_t),
                              TensorSpec (*rule)(const OpCall&) = broadcast_plain_inputs) {
  return {.name = name,
          .slot = slot,
          .min_inputs = 2,
          .elementwise = true,
          .infer = rule,
          .saves = saves,
          .gradient = gradient};
}

// Equal inputs share the gradient.
Tensor extremum_gradient(const Backward& b, size_t input) {
  const Tensor chosen = eq(b.input(input), b.output());
  return b.upstream() * chosen / (chosen + eq(b.input(1 - input), b.output()));
}

Tensor pow_gradient(const Backward& b, size_t input) {
  const Tensor& base = b.input(0);
  const Tensor& exponent = b.input(1);
  // The two `where`s replace 0 * infinity with the limit, which is 0.
  if (input == 0) return b.upstream() * where(exponent, exponent * pow(base, exponent - 1), 0);
  return b.upstream() * where(eq(base, 0) * ge(exponent, 0), 0, b.output() * log(base));
}

Tensor as_tensor(std::string_view op, const Operand& operand, const Context& context, DType dtype) {
  if (operand.tensor() != nullptr) return *operand.tensor();
  return composed(op, [&] { return scalar(context, operand.number(), dtype); });
}

bool becomes_f32(const Tensor& x, const Operand& other) {
  return other.is_real() && is_integer(x.dtype());
}

[[gnu::always_inline]] inline Tensor run_operands(const OpDefinition& op, const Operand& a,
                                                  const Operand& b) {
  if (a.tensor() != nullptr && b.tensor() != nullptr)
    return run_binary(op, *a.tensor(), *b.tensor());
  const size_t number_input = a.tensor() != nullptr ? 1 : 0;
  const Tensor* x = number_input == 1 ? a.tensor() : b.tensor();
  const Operand& number = number_input == 1 ? b : a;
  if (x == nullptr) refuse("{}: at least one operand must be a tensor", op.name);
  // eq is no arithmetic, and f32 would make large integers equal.
  if (&op != &eq_op && becomes_f32(*x, number)) {
    return run_with_number(op, cast(*x, DType::f32), number.number(), number_input);
  }
  return run_with_number(op, *x, number.number(), number_input);
}

Tensor assigned(std::string_view op, const Tensor& x, const Tensor& result) {
  if (spec_of(result) != spec_of(x)) {
    refuse("{}: its result, {}, cannot be written over {}", op, result, x);
  }
  slice_write_in_place(x, result);
  return x;
}

}  // namespace

constexpr OpDefinition neg_op{
    .name = "neg",
    .slot = FERRULE_OP_NEG,
    .elementwise = true,
    .infer = like_plain_input,
    .gradient = [](const Backward& b, size_t) { return -b.upstream(); },
};

constexpr OpDefinition add_op =
    binary("add", FERRULE_OP_ADD, {}, [](const Backward& b, size_t) { return b.upstream(); });

constexpr OpDefinition sub_op = binary(
    "sub", FERRULE_OP_SUB, {},
    [](const Backward& b, size_t input) { return input == 0 ? b.upstream() : -b.upstream(); });

constexpr OpDefinition mul_op =
    binary("mul", FERRULE_OP_MUL, {kInput1, kInput0},
           [](const Backward& b, size_t input) { return b.upstream() * b.input(1 - input); });

constexpr OpDefinition div_op = binary("div", FERRULE_OP_DIV, {kInput1, kInput1 | kOutput},
                                       [](const Backward& b, size_t input) {
                                         const Tensor quotient = b.upstream() / b.input(1);
                                         return input == 0 ? quotient : -quotient * b.output();
                                       });

constexpr uint8_t kEverything = kInput0 | kInput1 | kOutput;
constexpr OpDefinition pow_op = binary("pow", FERRULE_OP_POW, {kInput0 | kInput1, kEverything},
                                       pow_gradient, broadcast_float_inputs);
constexpr OpDefinition maximum_op =
    binary("maximum", FERRULE_OP_MAXIMUM, {kEverything, kEverything}, extremum_gradient);
constexpr OpDefinition minimum_op =
    binary("minimum", FERRULE_OP_MINIMUM, {kEverything, kEverything}, extremum_gradient);
constexpr OpDefinition eq_op = binary("eq", FERRULE_OP_EQ, {}, nullptr);

constexpr OpDefinition where_op{
    .name = "where",
    .slot = FERRULE_OP_WHERE,
    .min_inputs = 3,
    .elementwise = true,
    .infer =
        [](const OpCall& call) {
          require_plain("where", call.inputs[0]);
          TensorSpec result = broadcast_plain_inputs({call.op, call.inputs.subspan(1), call.attrs});
          result.shape = broadcast_shapes("where", call.inputs[0].shape(), result.shape);
          return result;
        },
    .saves = {0, kInput0, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 0) return Tensor();
          return input == 1 ? where(b.input(0), b.upstream(), 0)
                            : where(b.input(0), 0, b.upstream());
        },
};

}  // namespace detail

using namespace detail;

Tensor neg(const Tensor& x) { return run_unary(neg_op, x); }
Tensor add(const Operand& a, const Operand& b) { return run_operands(add_op, a, b); }
Tensor sub(const Operand& a, const Operand& b) { return run_operands(sub_op, a, b); }
Tensor mul(const Operand& a, const Operand& b) { return run_operands(mul_op, a, b); }
Tensor div(const Operand& a, const Operand& b) { return run_operands(div_op, a, b); }
Tensor maximum(const Operand& a, const Operand& b) { return run_operands(maximum_op, a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return run_operands(minimum_op, a, b); }
Tensor eq(const Operand& a, const Operand& b) { return run_operands(eq_op, a, b); }

Tensor pow(const Operand& base, const Operand& exponent) {
  return run_operands(pow_op, base, exponent);
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  if (a.tensor() != nullptr && becomes_f32(*a.tensor(), b))
    return where(condition, cast(*a.tensor(), DType::f32), b);
  if (b.tensor() != nullptr && becomes_f32(*b.tensor(), a))
    return where(condition, a, cast(*b.tensor(), DType::f32));
  const Tensor* given = a.tensor() != nullptr ? a.tensor() : b.tensor();
  const DType dtype = given != nullptr ? given->dtype() : DType::f32;
  const Tensor first = as_tensor("where", a, condition.context(), dtype);
  const Tensor second = as_tensor("where", b, condition.context(), dtype);
  require_same_dtype("where", first, second);
  return keeping_bool(first, [&](const Tensor& chosen) {
    return run(where_op, {numeric(condition), chosen, numeric(second)});
  });
}

Tensor operator+=(const Tensor& x, const Operand& other) { return assigned("+=", x, x + other); }
Tensor operator-=(const Tensor& x, const Operand& other) { return assigned("-=", x, x - other); }

// The other factor's gradient needs the old x.
Tensor operator*=(const Tensor& x, const Operand& other) {
  if (other.tensor() == nullptr) return assigned("*=", x, x * other);
  const Tensor old = copy(x);
  return assigned("*=", x, old * (same_tensor(*other.tensor(), x) ? old : *other.tensor()));
}

Tensor operator/=(const Tensor& x, const Operand& other) { return assigned("/=", x, x / other); }

}  // namespace ferrule
