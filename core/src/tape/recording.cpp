#include "tape/recording.hpp"

#include "base/refuse.hpp"
#include "tape/custom_gradient.hpp"

namespace ferrule::detail {
namespace {

size_t checksum_of(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  return state.storage->checksum(state.byte_offset, spanned_bytes(state));
}

Saved save(const Tensor& tensor) {
  const Handle<Storage>& storage = state_of(tensor).storage;
  storage->mark_saved();
  return {tensor, storage, storage->version(),
          storage->is_exported() ? std::optional(checksum_of(tensor)) : std::nullopt};
}

/// Whether a checkpoint may run the op again. One that writes in place would do so twice.
bool can_repeat(const Node& node, const std::vector<Value>& values) {
  return node.op->has_gradient() && !node.writes_in_place() && node.op != &custom_gradient_op &&
         std::ranges::any_of(node.inputs, [&](size_t input) { return values[input].tracked; });
}

}  // namespace

uint8_t Node::needed_by_gradients(const std::vector<Value>& values) const {
  uint8_t needed = 0;
  for (size_t index = 0; index < std::min(inputs.size(), op->saves.size()); ++index) {
    if (values[inputs[index]].tracked) needed |= op->saves[index];
  }
  return needed;
}

const Tensor& Node::unchanged(size_t index) const {
  if (saved[index].has_changed()) {
    refuse("gradients: {} needs {}, which has been changed in place since; change a copy", op->name,
           saved[index].tensor);
  }
  return saved[index].tensor;
}

bool Saved::has_changed() const {
  if (state_of(tensor).storage != storage || storage->version() != version) return true;
  if (checksum) return checksum != checksum_of(tensor);
  return storage->is_exported() && storage->has_changed_since_export();
}

Handle<Recording> Recording::start() {
  thread_local const struct Keeper {
    ~Keeper() { release(true); }
  } keeper;
  auto recording = Handle<Recording>::make();
  recording->kept_by_thread_ = recording;
  recording->older_ = std::exchange(thread_state.recordings, &*recording);
  recording->pause_depth_ = thread_state.pause_depth;
  return recording;
}

void Recording::stop() {
  stopped_.store(true);
  release(false);
}

void Recording::release(bool all) {
  // Freed last, since what a recording keeps may run ops as it goes.
  std::vector<Handle<Recording>> released;
  for (Recording** link = &thread_state.recordings; *link != nullptr;) {
    Recording& recording = **link;
    if (all || recording.stopped_.load()) {
      *link = recording.older_;
      released.push_back(std::move(recording.kept_by_thread_));
    } else {
      link = &recording.older_;
    }
  }
}

void note_host_read(const Tensor& tensor) {
  if (thread_state.custom_forward != nullptr) return thread_state.custom_forward->note_read(tensor);
  for (Recording* recording : active_recordings()) recording->note_read(tensor);
}

std::vector<Recording*> active_recordings() {
  Recording::release(false);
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

// A view of a source has no values of its own, so it can be recorded whenever it was made.
Recording::SeenTensor* Recording::rederive(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  const Lineage::View* view = live_view(state);
  if (view == nullptr) return nullptr;
  const size_t base = use(view->base);
  nodes_.push_back(
      {.op = view->op, .attrs = view->attrs, .inputs = {base}, .output = values_.size()});
  return &define(tensor, {.spec = state.spec,
                          .context = state.context,
                          .tracked = values_[base].tracked,
                          .unrecorded = values_[base].unrecorded});
}

size_t Recording::use(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  const uint64_t version = state.storage->version();
  const auto write = written_.find(state.storage->identity());
  const bool holds_tracked = write != written_.end() && write->second.holds_tracked;

  const auto found = seen_.find(state.identity.get());
  SeenTensor* seen = found != seen_.end() ? &found->second : nullptr;
  const bool is_current = seen != nullptr && seen->version == version;
  if (SeenTensor* view = is_current ? nullptr : rederive(tensor)) {
    seen = view;
  } else if (seen == nullptr) {
    seen = &define(tensor, {.spec = state.spec,
                            .context = state.context,
                            .external = tensor,
                            .tracked = holds_tracked,
                            .untraceable = holds_tracked,
                            .unrecorded = ancestors_of(state)});
  } else if (!is_current) {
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
    Handle<Lineage>& unrecorded = values_[seen->latest].unrecorded;
    unrecorded = merged(unrecorded, ancestors_of(state));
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
  if (thread_state.checkpoint != 0 && can_repeat(node, values_)) {
    node.checkpoint = thread_state.checkpoint;
    node.saved.resize(call.inputs.size() + 1);
    for (size_t index = 0; index < call.inputs.size(); ++index) {
      if (values_[node.inputs[index]].checkpoint == node.checkpoint) continue;
      node.saved[index] = save(call.inputs[index]);
    }
    return node;
  }
  const uint8_t needed = node.needed_by_gradients(values_);
  if (needed == 0) return node;
  node.saved.resize(call.inputs.size() + 1);
  for (size_t index = 0; index < std::min(call.inputs.size(), call.op.saves.size()); ++index) {
    if (((needed >> index) & 1) != 0) node.saved[index] = save(call.inputs[index]);
  }
  return node;
}

void Recording::commit(Node node, const OpCall& call, const Tensor& output) {
  bool tracked = false;
  Handle<Lineage> unrecorded;
  if (call.op.has_gradient() && is_float(output.dtype())) {
    for (const size_t input : node.inputs) {
      tracked = tracked || values_[input].tracked;
      unrecorded = merged(unrecorded, values_[input].unrecorded);
    }
  }
  if (!tracked) {
    node.saved.clear();
    node.checkpoint = 0;
  } else if (node.checkpoint == 0 && (node.needed_by_gradients(values_) & kOutput) != 0) {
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
                                .untraceable = overwrites_source,
                                .unrecorded = unrecorded,
                                .checkpoint = node.checkpoint})
                    .latest;
  nodes_.push_back(std::move(node));
}

void Recording::override_gradient(BackwardFunction backward, ForwardFunction forward,
                                  std::span<const Tensor> inputs, const Tensor& output,
                                  const Handle<Lineage>& captured) {
  Node& node = nodes_.back();
  values_[node.output].unrecorded = merged(values_[node.output].unrecorded, captured);
  node.custom_forward = std::move(forward);
  node.custom_backward = std::move(backward);
  if (!values_[node.output].tracked) return;
  for (const Tensor& input : inputs) node.saved.push_back(save(input));
  node.saved.push_back(save(output));
}

std::optional<size_t> Recording::first_value(const Tensor& tensor) const {
  const auto found = seen_.find(state_of(tensor).identity.get());
  return found != seen_.end() ? std::optional(found->second.first) : std::nullopt;
}

std::optional<size_t> Recording::latest_value(const Tensor& tensor) const {
  return latest_value(state_of(tensor).identity.get());
}

std::optional<size_t> Recording::latest_value(uint64_t identity) const {
  const auto found = seen_.find(identity);
  return found != seen_.end() ? std::optional(found->second.latest) : std::nullopt;
}

bool Recording::has_changed(const Tensor& tensor) const {
  return seen_.at(state_of(tensor).identity.get()).version != storage_of(tensor).version();
}

}  // namespace ferrule::detail
