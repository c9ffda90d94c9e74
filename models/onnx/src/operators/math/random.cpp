// Each call draws new numbers. A node's seed takes the place of the context's.
#include <bit>

#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor key_for(const Call& call) {
  Seed seed = call.context().next_seed();
  if (call.has("seed")) {
    // Dropout's is an integer, and the others' are floats.
    seed.value = call.reals("seed").empty() ? call.integer("seed", 0)
                                            : std::bit_cast<uint64_t>(call.real("seed", 0));
  }
  return random_key(call.context(), seed);
}

template <bool kNormal>
Tensor draw(const Call& call) {
  const Distribution distribution =
      kNormal ? Distribution::normal(call.real("mean", 0), call.real("scale", 1))
              : Distribution::uniform(call.real("low", 0), call.real("high", 1));
  return random(key_for(call), call.has(0) ? call.shape(0) : Shape(call.ints("shape")),
                distribution, call.dtype("dtype", call.has(0) ? call.dtype(0) : DType::f32));
}

/// In the dtype that the node asks for.
Values drawn_as(const Tensor& numbers, DType dtype) {
  return {dtype == DType::i64 ? Value::positions(cast(numbers, DType::i32)) : cast(numbers, dtype)};
}

Values bernoulli(const Call& call) {
  return drawn_as(random(key_for(call), call.shape(0)) < widened(call[0]),
                  call.dtype("dtype", call.dtype(0)));
}

/// The largest of the logits plus Gumbel noise has their distribution.
Values multinomial(const Call& call) {
  const Tensor logits = unsqueeze(widened(call.of_rank(0, 2)), 1);
  const Shape shape{logits.shape(0), call.integer("sample_size", 1), logits.shape(2)};
  const Tensor noise = -log(-log(random(key_for(call), shape)));
  return drawn_as(argmax(logits + noise, 2), call.dtype("dtype", DType::i32));
}

Values drop(const Call& call) {
  const double ratio = call.has(1) ? call.real(1) : 0.5;
  if (!call.has(2) || call.integer(2) == 0 || ratio == 0) {
    return {call.value(0),
            call.wants(1) ? uniform(call.context(), call.shape(0), 1, DType::bool_) : Tensor()};
  }
  if (!(ratio > 0 && ratio < 1)) refuse("its ratio must be from 0 up to 1, but is {}", ratio);
  const Tensor kept = random(key_for(call), call.shape(0)) >= ratio;
  return {where(kept, call[0] / (1 - ratio), 0), kept};
}

constexpr auto kRandom = std::to_array<Operator>({
    {"RandomNormal", 1, "", "dtype=dtype mean scale seed shape!", draw<true>},
    {"RandomNormalLike", 1, "M", "dtype=dtype mean scale seed", draw<true>},
    {"RandomUniform", 1, "", "dtype=dtype high low seed shape!", draw<false>},
    {"RandomUniformLike", 1, "M", "dtype=dtype high low seed", draw<false>},
    {"Bernoulli", 15, "D", "dtype=dtype seed", bernoulli},
    {"Multinomial", 7, "D", "dtype=dtype sample_size seed", multinomial},
    {"Dropout", 10, "Dss", "ratio seed", drop, 2},
});

}  // namespace

Operators random_operators() { return kRandom; }

}  // namespace ferrule::onnx
