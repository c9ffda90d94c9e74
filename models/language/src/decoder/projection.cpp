#include "decoder/projection.hpp"

#include <cmath>

namespace ferrule::language {

void Projection::build(const Tensor& x) {
  weight_ = parameter("weight", x.context(), {outputs_, x.shape(-1)}, nn::init::zeros());
  if (has_bias_) bias_ = parameter("bias", x.context(), {outputs_}, nn::init::zeros());
}

Projection::Lora Projection::add_lora(const LoraOptions& options) {
  const Context context = weight_.value().context();
  const int64_t inputs = weight_.value().shape(1);
  const double bound = 1 / std::sqrt(static_cast<double>(inputs));
  lora_ = {.a = parameter("lora_A.weight", context, {options.rank, inputs},
                          nn::init::uniform(-bound, bound)),
           .b = parameter("lora_B.weight", context, {outputs_, options.rank}, nn::init::zeros()),
           .options = options};
  return lora_;
}

Parameter Projection::untie() {
  const Tensor shared = weight_.value();
  weight_ = parameter("untied.weight", shared.context(), shared.shape(), nn::init::zeros());
  return weight_;
}

Tensor Projection::some_outputs(const Tensor& x, int64_t first, int64_t end) const {
  Tensor base = linear(x, slice(weight_, 0, first, end));
  return lora_.a.defined() ? base + linear(reduced(x), slice(lora_.b, 0, first, end)) : base;
}

Tensor Projection::reduced(const Tensor& x) const {
  return linear(x, lora_.a) * lora_.options.scale;
}

Tensor Projection::forward(const Tensor& x) {
  Tensor base = linear(x, weight_, bias_);
  if (!lora_.a.defined()) return base;
  const Tensor update = linear(reduced(x), lora_.b);
  const int64_t head_size = lora_.options.interleaved_head_size;
  if (head_size == 0) return base + update;
  return base + update.reshape({-1, 2, head_size / 2}).transpose().reshape(base.shape());
}

}  // namespace ferrule::language
