#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "ferrule/optim.hpp"
#include "optim/checks.hpp"

namespace ferrule::optim {

namespace {

using detail::widened;

/// The norm as a product, since squares overflow f32 from 2e19 on, and vanish below 1e-23.
struct ScaledNorm {
  Tensor scale;
  Tensor norm;
};

ScaledNorm scaled_norm(const Gradients& gradients) {
  if (gradients.entries().empty()) refuse("global_norm: there are no gradients");
  const Context& context = gradients.entries().front().gradient.context();
  Tensor scale = detail::scalar(context, std::numeric_limits<float>::min(), DType::f32);
  for (const auto& [source, gradient] : gradients.entries()) {
    if (gradient.element_count() == 0) continue;
    scale = maximum(scale, widened(amax(abs(gradient))).to(context));
  }
  scale = clamp(scale, 0, std::numeric_limits<float>::max());
  Tensor total = detail::scalar(context, 0, DType::f32);
  for (const auto& [source, gradient] : gradients.entries()) {
    const Tensor scaled = widened(gradient) / scale.to(gradient.context());
    total = total + sum(scaled * scaled).to(context);
  }
  return {scale, sqrt(total)};
}

}  // namespace

Tensor global_norm(const Gradients& gradients) {
  const detail::Unrecorded unrecorded;
  const auto [scale, norm] = scaled_norm(gradients);
  return scale * norm;
}

Gradients clip_by_norm(const Gradients& gradients, double max_norm) {
  // As in PyTorch, this keeps a norm of zero from dividing.
  constexpr double kNormOffset = 1e-6;
  require_between("clip_by_norm", "max_norm", max_norm);
  const detail::Unrecorded unrecorded;
  const auto [scale, norm] = scaled_norm(gradients);
  // The norm is scale * norm, which may itself be beyond f32.
  const Tensor factor = clamp(max_norm / (norm + kNormOffset / scale) / scale, 0, 1);
  return gradients.transformed([&](const Tensor& gradient) {
    return cast(widened(gradient) * factor.to(gradient.context()), gradient.dtype());
  });
}

Gradients clip_by_value(const Gradients& gradients, double limit) {
  require_between("clip_by_value", "limit", limit);
  const detail::Unrecorded unrecorded;
  return gradients.transformed(
      [&](const Tensor& gradient) { return clamp(gradient, -limit, limit); });
}

}  // namespace ferrule::optim
