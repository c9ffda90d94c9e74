#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

enum class Toward : uint8_t { nearest, zero, below, above };

Tensor rounded(const Tensor& input, Toward toward) {
  if (is_integer(input.dtype())) return copy(input);
  // From here on every f32 is whole, so adding it rounds to nearest even.
  constexpr double kWhole = 0x1p23;
  const Tensor x = widened(input);
  const Tensor size = abs(x);
  Tensor whole = where(lt(size, kWhole), (size + kWhole) - kWhole, size);
  if (toward != Toward::nearest) {
    const Tensor down = whole - lt(size - whole, 0);
    whole = toward == Toward::zero
                ? down
                : where(lt(toward == Toward::below ? x : -x, 0), whole + lt(whole - size, 0), down);
  }
  return cast(sign(x) * whole, input.dtype());
}

template <Toward kToward>
constexpr OpDefinition rounding(const char* name) {
  return {.name = name,
          .infer = like_plain_input,
          .gradient = [](const Backward& b,
                         size_t) { return filled(b.upstream().context(), b.input_spec(0), 0); },
          .compose = [](const OpCall& call,
                        const TensorSpec&) { return rounded(call.inputs[0], kToward); }};
}

constexpr OpDefinition kFloor = rounding<Toward::below>("floor");
constexpr OpDefinition kCeil = rounding<Toward::above>("ceil");
constexpr OpDefinition kTrunc = rounding<Toward::zero>("trunc");
constexpr OpDefinition kRound = rounding<Toward::nearest>("round");

}  // namespace
}  // namespace detail

Tensor floor(const Tensor& x) { return detail::run(detail::kFloor, {x}); }
Tensor ceil(const Tensor& x) { return detail::run(detail::kCeil, {x}); }
Tensor trunc(const Tensor& x) { return detail::run(detail::kTrunc, {x}); }
Tensor round(const Tensor& x) { return detail::run(detail::kRound, {x}); }

}  // namespace ferrule
