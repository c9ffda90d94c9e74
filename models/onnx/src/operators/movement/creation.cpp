#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor constant_of_shape(const Call& call) {
  const Shape shape(call.ints(0));
  return broadcast(call.has(1) ? reshape(call[1], {}) : call.context().full({}, 0), shape);
}

Tensor range(const Call& call) {
  const DType dtype = call.dtype(0);
  const auto count_of = [&](double steps) {
    if (!(steps <= static_cast<double>(kLargestExtent))) refuse("its steps never reach its limit");
    return call.table_size({static_cast<int64_t>(std::max(std::ceil(steps), 0.0))});
  };
  if (is_float(dtype)) {
    const double start = call.real(0);
    const double step = call.real(2);
    const int64_t count = count_of((call.real(1) - start) / step);
    return cast(arange(call.context(), 0, static_cast<double>(count)) * step + start, dtype);
  }
  // A difference of two i64 is exact in a long double.
  const auto span = static_cast<long double>(call.integer(1)) - call.integer(0);
  const int64_t count = count_of(static_cast<double>(span / call.integer(2)));
  const Tensor steps = arange(call.context(), 0, static_cast<double>(count), 1, dtype);
  return steps * reshape(call[2], {}) + reshape(call[0], {});
}

Tensor eye_like(const Call& call) {
  const Shape& shape = call.shape(0);
  if (shape.rank() != 2) refuse("it needs a matrix, but got the shape {}", shape);
  const int64_t diagonal = call.integer("k", 0);
  const Tensor ones = uniform(call.context(), shape, 1, call.dtype("dtype", call.dtype(0)));
  return tril(triu(ones, diagonal), diagonal);
}

Tensor one_hot(const Call& call) {
  const int64_t depth = call.table_size({call.integer(1)});
  const Tensor values = call.of_rank(2, 1);
  const Tensor given = cast(call.value(0).stored(), DType::i32).to(call.context());
  const int64_t dim = call.axis(given.rank() + 1, -1);
  const Tensor places = arange(call.context(), 0, static_cast<double>(depth), 1, DType::i32);
  const Tensor hot =
      eq(unsqueeze(given + lt(given, 0) * depth, dim), along(places, dim, given.rank() + 1));
  return where(hot, select(values, 0, 1), select(values, 0, 0));
}

constexpr auto kCreation = std::to_array<Operator>({
    // Loading takes the place of running a Constant, and turns the other `value` into an input.
    {"Constant", 1, "", "value value_float value_floats value_int value_ints",
     [](const Call&) { return Tensor(); }},
    {"ConstantOfShape", 9, "Sd", "value", constant_of_shape},
    {"Range", 11, "SSS", "", range},
    {"EyeLike", 9, "M", "dtype=dtype k", eye_like},
    {"OneHot", 9, "ISD", "axis", one_hot},
});

}  // namespace

Operators creation_operators() { return kCreation; }

}  // namespace ferrule::onnx
