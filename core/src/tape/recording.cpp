#include "tape/recording.hpp"

#include "dispatch/thread_state.hpp"

namespace ferrule::detail {
namespace {

Saved save(const Tensor& tensor) {
  const Handle<Storage>& storage = state_of(tensor).storage;
  return {tensor, storage, storage->version()};
}

uint8_t needed_by_gradients(const Node& node, const std::vector<Value>& values) {
  uint8_t needed = 0;
  for (size_t index = 0; index < std::min(node.inputs.size(), node.op->saves.size()); ++index) {
    if (values[node.inputs[index]].tracked) needed |= node.op->saves[index];
  }
  return needed;
}

}  // namespace

Recording::Recording()
    : older_(std::exchange(thread_state.recordings, this)),
      pause_depth_(thread_state.pause_depth) {}

void Recording::stop() {
  for (Recording** link = &thread_state.recordings; *link != nullptr; link = &(*link)->older_) {
    if (*link == this) {
      *link = older_;
      return;
    }
  }
}

std::vector<Recording*> active_recordings() {
  std::vector<Recording*> active;
  for (Recording* tape = thread_state.recordings; tape != nullptr; tape = tape->older_) {
    if (tape->pause_depth_ == thread_state.pause_depth && !tape->suspended_) active.push_back(tape);
  }
  return active;
}

Recording::SeenTensor& Recording::define(const Tensor& tensor, Value value) {
  const size_t index = values_.size();
  values_.push_back(std::move(value));
  const TensorState& state = state_of(tensor);
  SeenTensor& seen = seen_.try_emplace(state.identity.get(), SeenTensor{index}).first->second;
  seen.latest = index;
  seen.version = state.storage->version();
  return seen;
}

size_t Recording::use(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  const uint64_t version = state.storage->version();
  const auto write = written_.find(state.storage->identity());
  const bool holds_tracked = write != written_.end() && write->second.holds_tracked;

  const auto found = seen_.find(state.identity.get());
  SeenTensor* seen = found != seen_.end() ? &found->second : nullptr;
  if (seen == nullptr) {
    seen = &define(tensor, {.spec = state.spec,
                            .context = state.context,
                            .external = tensor,
                            .tracked = holds_tracked,
                            .untraceable = holds_tracked});
  } else if (seen->version != version) {
    // The tensor has changed, but not as the result of a recorded op.
    Value& value = values_[seen->latest];
    const bool computed = !value.external.defined();
    const bool untraceable = holds_tracked || (computed && value.tracked);
    const bool replay_repeats_it = write != written_.end() && write->second.version == version;
    if (untraceable || (computed && !replay_repeats_it)) {
      Value changed{.spec = state.spec,
                    .context = state.context,
                    .tracked = untraceable,
                    .untraceable = untraceable};
      if (replay_repeats_it) {
        nodes_.push_back({.op = &detach_op, .inputs = {seen->latest}, .output = values_.size()});
      } else {
        changed.external = tensor;
      }
      define(tensor, std::move(changed));
    }
    seen->version = version;
  }

  if (state.requires_grad && !seen->is_source) {
    seen->is_source = true;
    values_[seen->latest].source = tensor;
    values_[seen->latest].tracked = true;
  }
  return seen->latest;
}

Node Recording::prepare(const OpCall& call) {
  Node node{.op = &call.op, .attrs = call.attrs, .in_place = call.in_place};
  for (const Tensor& input : call.inputs) node.inputs.push_back(use(input));
  const uint8_t needed = needed_by_gradients(node, values_);
  if (needed == 0) return node;
  node.saved.resize(call.inputs.size() + 1);
  for (size_t index = 0; index < std::min(call.inputs.size(), call.op.saves.size()); ++index) {
    if (((needed >> index) & 1) != 0) node.saved[index] = save(call.inputs[index]);
  }
  return node;
}

void Recording::commit(Node node, const OpCall& call, const Tensor& output) {
  const bool tracked =
      call.op.gradient != nullptr && is_float(output.dtype()) &&
      std::ranges::any_of(node.inputs, [&](size_t input) { return values_[input].tracked; });
  if (!tracked) {
    node.saved.clear();
  } else if ((needed_by_gradients(node, values_) & kOutput) != 0) {
    node.saved.back() = save(output);
  }
  for (size_t index = 0; index < std::min(call.inputs.size(), size_t{32}); ++index) {
    if (((call.updated_inputs() >> index) & 1) == 0) continue;
    const Handle<Storage>& storage = state_of(call.inputs[index]).storage;
    WrittenStorage& write = written_[storage->identity()];
    write = {storage->version(), write.holds_tracked || tracked};
  }
  const bool overwrites_source = node.writes_in_place() && output.requires_grad();
  node.output = define(output, {.spec = spec_of(output),
                                .context = output.context(),
                                .tracked = tracked || overwrites_source,
                                .untraceable = overwrites_source})
                    .latest;
  nodes_.push_back(std::move(node));
}

void Recording::override_gradient(BackwardFunction backward, std::span<const Tensor> inputs,
                                  const Tensor& output) {
  Node& node = nodes_.back();
  if (!values_[node.output].tracked) return;
  node.custom_backward = std::move(backward);
  for (const Tensor& input : inputs) node.saved.push_back(save(input));
  node.saved.push_back(save(output));
}

std::optional<size_t> Recording::first_value(const Tensor& tensor) const {
  const auto found = seen_.find(state_of(tensor).identity.get());
  return found != seen_.end() ? std::optional(found->second.first) : std::nullopt;
}

std::optional<size_t> Recording::latest_value(const Tensor& tensor) const {
  const auto found = seen_.find(state_of(tensor).identity.get());
  return found != seen_.end() ? std::optional(found->second.latest) : std::nullopt;
}

bool Recording::has_changed(const Tensor& tensor) const {
  return seen_.at(state_of(tensor).identity.get()).version != storage_of(tensor).version();
}

}  // namespace ferrule::detail
