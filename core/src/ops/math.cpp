#include <numbers>

#include "dispatch/elementwise_call.hpp"
#include "ops/common.hpp"

namespace ferrule {
namespace detail {

constexpr OpDefinition sqrt_op =
    float_function("sqrt", FERRULE_OP_SQRT, kOutput,
                   [](const Backward& b, size_t) { return b.upstream() / (2 * b.output()); });

constexpr OpDefinition rsqrt_op =
    float_function("rsqrt", FERRULE_OP_RSQRT, kOutput, [](const Backward& b, size_t) {
      return -0.5 * b.upstream() * b.output() * b.output() * b.output();
    });

constexpr OpDefinition exp_op =
    float_function("exp", FERRULE_OP_EXP, kOutput,
                   [](const Backward& b, size_t) { return b.upstream() * b.output(); });

constexpr OpDefinition expm1_op =
    float_function("expm1", FERRULE_OP_EXPM1, kInput0,
                   [](const Backward& b, size_t) { return b.upstream() * exp(b.input(0)); });

constexpr OpDefinition log_op =
    float_function("log", FERRULE_OP_LOG, kInput0,
                   [](const Backward& b, size_t) { return b.upstream() / b.input(0); });

constexpr OpDefinition log2_op = float_function(
    "log2", FERRULE_OP_LOG2, kInput0,
    [](const Backward& b, size_t) { return b.upstream() / (b.input(0) * std::numbers::ln2); });

constexpr OpDefinition log10_op = float_function(
    "log10", FERRULE_OP_LOG10, kInput0,
    [](const Backward& b, size_t) { return b.upstream() / (b.input(0) * std::numbers::ln10); });

constexpr OpDefinition sin_op =
    float_function("sin", FERRULE_OP_SIN, kInput0,
                   [](const Backward& b, size_t) { return b.upstream() * cos(b.input(0)); });

constexpr OpDefinition cos_op =
    float_function("cos", FERRULE_OP_COS, kInput0,
                   [](const Backward& b, size_t) { return -b.upstream() * sin(b.input(0)); });

constexpr OpDefinition tanh_op = float_function(
    "tanh", FERRULE_OP_TANH, kOutput,
    [](const Backward& b, size_t) { return b.upstream() * (1 - b.output() * b.output()); });

constexpr OpDefinition erf_op =
    float_function("erf", FERRULE_OP_ERF, kInput0, [](const Backward& b, size_t) {
      return b.upstream() * (2 * std::numbers::inv_sqrtpi * exp(-b.input(0) * b.input(0)));
    });

}  // namespace detail

using namespace detail;

Tensor sqrt(const Tensor& x) { return run_unary(sqrt_op, x); }
Tensor rsqrt(const Tensor& x) { return run_unary(rsqrt_op, x); }
Tensor exp(const Tensor& x) { return run_unary(exp_op, x); }
Tensor expm1(const Tensor& x) { return run_unary(expm1_op, x); }
Tensor log(const Tensor& x) { return run_unary(log_op, x); }
Tensor log2(const Tensor& x) { return run_unary(log2_op, x); }
Tensor log10(const Tensor& x) { return run_unary(log10_op, x); }
Tensor sin(const Tensor& x) { return run_unary(sin_op, x); }
Tensor cos(const Tensor& x) { return run_unary(cos_op, x); }
Tensor tanh(const Tensor& x) { return run_unary(tanh_op, x); }
Tensor erf(const Tensor& x) { return run_unary(erf_op, x); }

}  // namespace ferrule
