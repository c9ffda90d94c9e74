#include "ferrule/tape.hpp"

#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "tape/recording.hpp"

namespace ferrule {

Tape::Tape() : recording_(std::make_unique<detail::Recording>()) {}
Tape::~Tape() = default;

void Tape::stop() { recording_->stop(); }

std::vector<std::string> Tape::ops() const {
  std::vector<std::string> names;
  for (const detail::Node& node : recording_->nodes()) names.emplace_back(node.op->name);
  return names;
}

Tape::Pause::Pause() { ++detail::thread_state.pause_depth; }
Tape::Pause::~Pause() { --detail::thread_state.pause_depth; }

Tensor Gradients::find(const Tensor& source) const {
  for (const Entry& entry : entries_) {
    if (detail::same_tensor(entry.source, source)) return entry.gradient;
  }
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
