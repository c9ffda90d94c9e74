#pragma once

#include <limits>

#include "base/refuse.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/op.hpp"
#include "ferrule/ops.hpp"

// What the op families share. Each check names the op in its message.
namespace ferrule::detail {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// For floats, x >= kSmallestPositive is x > 0.
constexpr double kSmallestPositive = std::numeric_limits<float>::denorm_min();

inline constexpr std::array kDimFields{FERRULE_FIELD(FerruleDimAttrs, dim)};
inline constexpr std::array kValueFields{FERRULE_FIELD(FerruleValueAttrs, value)};

// Checks

void require_float(std::string_view op, const Tensor& x);
/// A float or an integer.
void require_plain(std::string_view op, const Tensor& x);
void require_rank(std::string_view op, std::string_view role, const Tensor& x, int rank);
void require_same_dtype(std::string_view op, const Tensor& a, const Tensor& b);
void require_indices(std::string_view op, const Tensor& index);
/// The attribute of a FerruleDimAttrs call, which must be a dimension of input 0.
int64_t checked_dim(const OpCall& call);
/// The result that the caller asked for.
const TensorSpec& requested(const OpCall& call);

/// Turns a dimension that may count from the end into one in [0, rank).
int64_t wrap_dim(std::string_view op, int64_t dim, const Tensor& x);
int64_t wrap_dim(std::string_view op, int64_t dim, const Tensor& x, int rank);
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
/// One value for each of `count` dimensions, each at least `min`.
Dims expand(std::string_view op, std::string_view role, const Extents& extents, size_t count,
            int64_t min);

// Shape rules

TensorSpec like_float_input(const OpCall& call);
TensorSpec like_plain_input(const OpCall& call);
/// Inputs of one dtype, broadcast together.
TensorSpec broadcast_plain_inputs(const OpCall& call);
TensorSpec broadcast_float_inputs(const OpCall& call);

/// An elementwise function of one float, whose gradient reads `saved`.
constexpr OpDefinition float_function(const char* name, int slot, uint8_t saved,
                                      Tensor (*gradient)(const Backward&, size_t),
                                      std::span<const AttributeField> attributes = {},
                                      Tensor (*compose)(const OpCall&,
                                                        const TensorSpec&) = nullptr) {
  return {.name = name,
          .slot = slot,
          .attributes = attributes,
          .elementwise = true,
          .infer = like_float_input,
          .saves = {saved},
          .gradient = gradient,
          .compose = compose};
}

inline double no_flops(const FerruleCall& /*call*/) { return 0; }

// Building blocks

Tensor filled(const Context& context, const TensorSpec& spec, double value);
Tensor scalar(const Context& context, double value, DType dtype);
/// A list of indices or coefficients that an op works out from its arguments.
template <Element T>
Tensor table(const Context& context, const std::vector<T>& values) {
  return from_bytes(context, {{std::ssize(values)}, dtype_of<T>()},
                    std::as_bytes(std::span(values)));
}
/// f16 and bf16 become f32, so that a composed op rounds once. Other dtypes stay.
Tensor widened(const Tensor& x);
/// bool as u8, which is how every kernel computes on it. Other dtypes stay.
Tensor numeric(const Tensor& x);
/// The way back, for u8 that is 0 or 1.
Tensor as_bool(const Tensor& x);
/// `function(numeric(x))`, for one whose result holds elements of x or zeros.
template <class Function>
Tensor keeping_bool(const Tensor& x, const Function& function) {
  return x.dtype() == DType::bool_ ? as_bool(function(numeric(x))) : function(x);
}
/// i64 as i32. One that does not fit saturates, and so stays out of range.
Tensor narrowed(const Tensor& index);
/// 8-bit integers and bool become i32, so that their sums and products do not wrap.
Tensor summable(const Tensor& x);
/// Undoes a broadcast in a gradient.
Tensor sum_to_shape(const Tensor& gradient, const Shape& shape);
/// `upstream` where min <= x <= max, and 0 elsewhere.
Tensor clamp_grad(const Tensor& upstream, const Tensor& x, double min, double max);
/// i32 [rows, columns], with each element's row less its column.
Tensor row_less_column(const Context& context, int64_t rows, int64_t columns);
/// target += addend, out of sight of tapes.
void accumulate(const Tensor& target, const Tensor& addend);

/// Runs `body`, and puts the op's name before any complaint from the ops that it is composed of.
template <class Body>
Tensor composed(std::string_view op, const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    refuse("{}: {}", op, error.what());
  }
}

}  // namespace ferrule::detail
