#include "ferrule/tape.hpp"

#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "tape/recording.hpp"

namespace ferrule {

Tape::Tape() : recording_(detail::Recording::start()) {}
Tape::~Tape() { stop(); }

void Tape::stop() { recording_->stop(); }

std::vector<std::string> Tape::ops() const {
  std::vector<std::string> names;
  for (const detail::Node& node : recording_->nodes()) names.emplace_back(node.op->name);
  return names;
}

Tape::Pause::Pause() { ++detail::thread_state.pause_depth; }
Tape::Pause::~Pause() { --detail::thread_state.pause_depth; }

Tape::Checkpoint::Checkpoint() : outer_(detail::thread_state.checkpoint) {
  static std::atomic<uint64_t> latest{0};
  if (outer_ == 0) detail::thread_state.checkpoint = ++latest;
}

Tape::Checkpoint::~Checkpoint() { detail::thread_state.checkpoint = outer_; }

void Gradients::refuse_partial(const Tensor& source) {
  refuse(
      "gradients: the gradient of {} would be partial: the loss also depends on it through a value "
      "that was computed before the tape, on another thread or by gradients(), through a view from "
      "before it was assigned, or in a custom_gradient that does not list it. Compute that value "
      "inside the tape, or detach() it to make it a constant",
      source);
}

const std::vector<Gradients::Entry>& Gradients::entries() const {
  if (!partial_.empty()) refuse_partial(partial_.front());
  return entries_;
}

Gradients Gradients::transformed(const std::function<Tensor(const Tensor&)>& change) const {
  Gradients result = *this;
  for (Entry& entry : result.entries_) entry.gradient = change(entry.gradient);
  return result;
}

Tensor Gradients::find(const Tensor& source) const {
  const auto is_source = [&](const Tensor& other) { return detail::same_tensor(other, source); };
  if (std::ranges::any_of(partial_, is_source)) refuse_partial(source);
  for (const Entry& entry : entries_) {
    if (is_source(entry.source)) return entry.gradient;
  }
  if (source.defined() && source.requires_grad() &&
      detail::depends_on(unrecorded_, detail::state_of(source)))
    refuse_partial(source);
  return {};
}

Tensor Gradients::operator[](const Tensor& source) const {
  Tensor gradient = find(source);
  if (!gradient.defined()) {
    refuse("gradients: {} has none: {}", source,
           source.requires_grad() ? "the loss does not depend on it"
                                  : "call set_requires_grad() before using it");
  }
  return gradient;
}

}  // namespace ferrule
