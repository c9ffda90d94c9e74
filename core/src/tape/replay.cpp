#include "support/refuse.hpp"
#include "tape/recording.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr size_t kNever = SIZE_MAX;

class Replay {
 public:
  Replay(Recording& recording, const Context& context)
      : recording_(recording),
        context_(context),
        was_suspended_(recording.set_suspended(true)),
        tensors_(recording.values().size()),
        last_use_(recording.values().size(), kNever) {}
  ~Replay() { recording_.set_suspended(was_suspended_); }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void bind(const Tape::Binding& binding) {
    const std::optional<size_t> index = recording_.first_value(binding.recorded);
    if (!index) refuse("replay", "no recorded op used the input {}", binding.recorded);
    const TensorSpec& spec = recording_.values()[*index].spec;
    if (spec_of(binding.value) != spec) {
      refuse("replay", "the recorded input was {}{}, but its new value is {}", spec.dtype,
             spec.shape, binding.value);
    }
    tensors_[*index] = binding.value.to(context_);
  }

  std::vector<Tensor> run(const std::vector<Tensor>& outputs) {
    std::vector<size_t> wanted;
    for (const Tensor& output : outputs) {
      const std::optional<size_t> index = recording_.latest_value(output);
      if (!index) refuse("replay", "no recorded op made the output {}", output);
      wanted.push_back(*index);
      last_use_[*index] = recording_.nodes().size();
    }
    for (const size_t position : needed_nodes()) run_node(position);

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

  void run_node(size_t position) {
    const Node& node = recording_.nodes()[position];
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const size_t input : node.inputs) inputs.push_back(tensor(input));
    tensors_[node.output] =
        detail::run({*node.op, inputs, node.attrs, &recording_.values()[node.output].spec,
                     &context_, node.in_place});
    for (const size_t input : node.inputs) {
      if (last_use_[input] == position) tensors_[input] = {};
    }
  }

  const Tensor& tensor(size_t index) {
    if (!tensors_[index].defined()) {
      tensors_[index] = recording_.values()[index].external.to(context_);
    }
    return tensors_[index];
  }

  Recording& recording_;
  const Context& context_;
  bool was_suspended_;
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
