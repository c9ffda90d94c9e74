#include "training/trainer.hpp"

#include <utility>

namespace ferrule::language {

Trainer::Trainer(const Model& model, const FinetuneOptions& options)
    : model_(model),
      adapter_(model, {.rank = options.rank, .alpha = options.alpha, .seed = options.seed}),
      adam_(adapter_.parameters()) {}

Trainer::Slope Trainer::measure(const std::vector<Pass>& passes, int64_t recomputed_blocks,
                                const std::function<void()>& on_pass) const {
  const Tape::Pause hidden_from_callers;
  int64_t count = 0;
  for (const Pass& pass : passes) count += counted_tokens(pass);
  Slope slope;
  for (const Pass& pass : passes) {
    if (on_pass) on_pass();
    Tape tape;
    const Tensor share = summed_loss(model_, pass, recomputed_blocks) / count;
    tape.stop();
    const Gradients gradients = tape.gradients(share);
    if (!slope.loss.defined()) {
      slope = {gradients, share.detach()};
      continue;
    }
    slope.loss = slope.loss + share.detach();
    for (const auto& [source, total] : slope.gradients.entries()) total += gradients[source];
  }
  slope.norm = optim::global_norm(slope.gradients);
  return slope;
}

void Trainer::update(const Slope& slope, double learning_rate) {
  const Tape::Pause pause;
  // As optim::clip_by_norm, but in place, and with the norm that is known.
  const Tensor factor = clamp(1 / (slope.norm + 1e-6), 0, 1);
  for (const auto& [source, gradient] : slope.gradients.entries()) {
    slice_write_in_place(gradient, gradient * factor.to(gradient.context()));
  }
  previous_.clear();
  for (const auto& [name, parameter] : adapter_.named_parameters())
    previous_.push_back(copy(parameter));
  adam_.set_learning_rate(learning_rate);
  adam_.step(slope.gradients);
}

bool Trainer::undo() {
  for (size_t index = 0; index < previous_.size(); ++index) {
    adapter_.named_parameters()[index].parameter.assign(previous_[index]);
  }
  return !std::exchange(previous_, {}).empty();
}

std::vector<NamedParameter> Trainer::state() const {
  std::vector<NamedParameter> all = adapter_.named_parameters();
  for (const auto& [name, moment] : adam_.state()) all.push_back({"adam." + name, moment});
  return all;
}

}  // namespace ferrule::language
