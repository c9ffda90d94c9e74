#include "ferrule/optim.hpp"
#include "optim/checks.hpp"

namespace ferrule::optim {

using detail::widened;

Tensor global_norm(const Gradients& gradients) {
  if (gradients.entries().empty()) refuse("global_norm: there are no gradients");
  const Tape::Pause pause;
  Tensor total;
  for (const Gradients::Entry& entry : gradients.entries()) {
    const Tensor wide = widened(entry.gradient);
    const Tensor squares = sum(wide * wide);
    total = total.defined() ? total + squares.to(total.context()) : squares;
  }
  return sqrt(total);
}

Gradients clip_by_norm(const Gradients& gradients, double max_norm) {
  // As in PyTorch, this keeps a norm of zero from dividing.
  constexpr double kNormOffset = 1e-6;
  require_between("clip_by_norm", "max_norm", max_norm);
  const Tape::Pause pause;
  const Tensor factor = clamp(max_norm / (global_norm(gradients) + kNormOffset), 0, 1);
  std::vector<Gradients::Entry> entries = gradients.entries();
  for (auto& [source, gradient] : entries) {
    gradient = cast(widened(gradient) * factor.to(gradient.context()), gradient.dtype());
  }
  return Gradients(std::move(entries));
}

Gradients clip_by_value(const Gradients& gradients, double limit) {
  require_between("clip_by_value", "limit", limit);
  const Tape::Pause pause;
  std::vector<Gradients::Entry> entries = gradients.entries();
  for (auto& [source, gradient] : entries) gradient = clamp(gradient, -limit, limit);
  return Gradients(std::move(entries));
}

}  // namespace ferrule::optim
