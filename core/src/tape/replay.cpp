#include "base/refuse.hpp"
#include "tape/recording.hpp"
#include "tensor/transfer.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr size_t kNever = SIZE_MAX;

/// Outside tensors that had to be copied into another memory. An in-place op on such a copy must
/// reach the original and its other views, as it does where the memory is shared.
class Mirrors {
 public:
  void add(const Tensor& original, const Tensor& copy) {
    const Storage& storage = storage_of(copy);
    if (&storage == &storage_of(original) || !storage.memory().holds_bytes()) return;
    mirrors_.push_back({original, copy, storage_of(original).version(), storage.version()});
  }

  void propagate_writes() {
    for (const Mirror& mirror : mirrors_) {
      if (storage_of(mirror.copy).version() != mirror.copy_version) {
        overwrite(mirror.original, mirror.copy);
      }
    }
    for (Mirror& mirror : mirrors_) {
      if (storage_of(mirror.original).version() == mirror.original_version) continue;
      overwrite(mirror.copy, mirror.original);
      mirror.original_version = storage_of(mirror.original).version();
      mirror.copy_version = storage_of(mirror.copy).version();
    }
  }

 private:
  struct Mirror {
    Tensor original;
    Tensor copy;
    uint64_t original_version;
    uint64_t copy_version;
  };

  static void overwrite(const Tensor& destination, const Tensor& source) {
    storage_of(destination).begin_write();
    copy_between(destination, source);
  }

  std::vector<Mirror> mirrors_;
};

class Replay {
 public:
  Replay(Recording& recording, const Context& context)
      : recording_(recording),
        context_(context),
        was_suspended_(recording.set_suspended(true)),
        writes_in_place_(std::ranges::any_of(recording.nodes(), &Node::writes_in_place)),
        tensors_(recording.values().size()),
        last_use_(recording.values().size(), kNever) {}
  ~Replay() { recording_.set_suspended(was_suspended_); }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void bind(const Tape::Binding& binding) {
    const std::optional<size_t> index = recording_.first_value(binding.recorded);
    if (!index) refuse("replay: no recorded op used the input {}", binding.recorded);
    if (tensors_[*index].defined()) refuse("replay: {} is bound twice", binding.recorded);
    const TensorSpec& spec = recording_.values()[*index].spec;
    if (spec_of(binding.value) != spec) {
      refuse("replay: the recorded input was {}{}, but its new value is {}", spec.dtype, spec.shape,
             binding.value);
    }
    tensors_[*index] = brought_in(binding.value);
  }

  std::vector<Tensor> run(const std::vector<Tensor>& outputs) {
    std::vector<size_t> wanted;
    for (const Tensor& output : outputs) {
      const std::optional<size_t> index = recording_.latest_value(output);
      if (!index) refuse("replay: no recorded op made the output {}", output);
      wanted.push_back(*index);
      last_use_[*index] = recording_.nodes().size();
    }
    const std::vector<size_t> needed = needed_nodes();
    if (!needed.empty()) check_reads_before(needed.back());
    for (const size_t position : needed) run_node(position);

    std::vector<Tensor> results;
    results.reserve(wanted.size());
    for (const size_t index : wanted) results.push_back(tensor(index));
    return results;
  }

 private:
  /// Those that the outputs depend on, and all that write in place, since any view may see that.
  std::vector<size_t> needed_nodes() {
    std::vector<size_t> needed;
    for (size_t position = recording_.nodes().size(); position-- > 0;) {
      const Node& node = recording_.nodes()[position];
      const bool is_used = last_use_[node.output] != kNever && !tensors_[node.output].defined();
      if (!is_used && !node.writes_in_place()) continue;
      needed.push_back(position);
      for (const size_t input : node.inputs) {
        if (last_use_[input] == kNever) last_use_[input] = position;
      }
    }
    std::ranges::reverse(needed);
    return needed;
  }

  /// Whatever the program made of a value that it read was recorded as a constant.
  void check_reads_before(size_t position) const {
    const std::vector<Value>& values = recording_.values();
    std::vector<bool> may_differ(values.size());
    for (size_t index = 0; index < values.size(); ++index) {
      may_differ[index] = tensors_[index].defined() || values[index].source.defined();
    }
    for (const Node& node : recording_.nodes()) {
      for (const size_t input : node.inputs) {
        if (may_differ[input]) may_differ[node.output] = true;
      }
    }
    for (const auto& [identity, nodes_before] : recording_.reads()) {
      const std::optional<size_t> index = recording_.latest_value(identity);
      if (!index || !may_differ[*index] || nodes_before > position) continue;
      refuse(
          "replay: the program read the values of {}{} before it ran {}, and may have used them "
          "there. Compute with ops or in a custom_gradient, or read under a Tape::Pause if that "
          "was only to look",
          values[*index].spec.dtype, values[*index].spec.shape,
          recording_.nodes()[position].op->name);
    }
  }

  void run_node(size_t position) {
    const Node& node = recording_.nodes()[position];
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const size_t input : node.inputs) inputs.push_back(tensor(input));
    if (node.custom_forward) {
      inputs.pop_back();  // the old result
      tensors_[node.output] =
          custom_gradient(inputs, node.custom_forward, node.custom_backward).to(context_);
    } else {
      tensors_[node.output] =
          detail::run({*node.op, inputs, node.attrs, &recording_.values()[node.output].spec,
                       &context_, node.in_place});
    }
    if (node.writes_in_place()) mirrors_.propagate_writes();
    for (const size_t input : node.inputs) {
      if (last_use_[input] == position) tensors_[input] = {};
    }
  }

  const Tensor& tensor(size_t index) {
    if (!tensors_[index].defined()) {
      tensors_[index] = brought_in(recording_.values()[index].external);
    }
    return tensors_[index];
  }

  Tensor brought_in(const Tensor& outside) {
    Tensor moved = outside.to(context_);
    if (writes_in_place_) mirrors_.add(outside, moved);
    return moved;
  }

  Recording& recording_;
  const Context& context_;
  bool was_suspended_;
  bool writes_in_place_;
  Mirrors mirrors_;
  std::vector<Tensor> tensors_;
  std::vector<size_t> last_use_;
};

}  // namespace
}  // namespace detail

std::vector<Tensor> Tape::replay(const Context& context, const std::vector<Binding>& inputs,
                                 const std::vector<Tensor>& outputs) const {
  detail::Replay replaying(*recording_, context);
  for (const Binding& binding : inputs) replaying.bind(binding);
  return replaying.run(outputs);
}

}  // namespace ferrule
