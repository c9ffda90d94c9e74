#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "ops/common.hpp"
#include "tape/recomputation.hpp"

namespace ferrule {
namespace detail {
namespace {

class NodeBackward final : public Backward {
 public:
  NodeBackward(const Node& node, const std::vector<Value>& values, const Recomputation& recomputed,
               Tensor upstream)
      : node_(node), values_(values), recomputed_(recomputed), upstream_(std::move(upstream)) {}

  const Tensor& upstream() const override { return upstream_; }
  const Attributes& attrs() const override { return node_.attrs; }
  size_t input_count() const override { return node_.inputs.size(); }
  const TensorSpec& input_spec(size_t index) const override {
    return values_[node_.inputs[index]].spec;
  }
  bool wants(size_t index) const override { return values_[node_.inputs[index]].tracked; }
  const Tensor& input(size_t index) const override { return saved(index); }
  const Tensor& output() const override { return saved(node_.inputs.size()); }

  /// One for each input; undefined where none flows.
  std::vector<Tensor> gradients() const {
    if (node_.custom_backward) return custom_gradients();
    if (node_.op->gradients != nullptr) return node_.op->gradients(*this);
    std::vector<Tensor> result(node_.inputs.size());
    for (size_t index = 0; index < result.size(); ++index) {
      if (!wants(index)) continue;
      result[index] = node_.op->gradient(*this, index);
      if (result[index].defined() && node_.op->elementwise) {
        result[index] = sum_to_shape(result[index], input_spec(index).shape);
      }
    }
    return result;
  }

 private:
  const Tensor& saved(size_t index) const {
    if (index < node_.saved.size() && node_.saved[index].tensor.defined()) {
      return node_.unchanged(index);
    }
    if (node_.checkpoint == 0) {
      throw Error(fmt::format("{}: its gradient reads a value that it does not save", name()));
    }
    return recomputed_.value(index < node_.inputs.size() ? node_.inputs[index] : node_.output);
  }

  // The last input is the forward function's result, which stands outside the user's list.
  std::vector<Tensor> custom_gradients() const {
    std::vector<Tensor> inputs(node_.inputs.size() - 1);
    for (size_t index = 0; index < inputs.size(); ++index) inputs[index] = input(index);
    std::vector<Tensor> result = node_.custom_backward(upstream_, inputs, output());
    if (result.size() != inputs.size()) {
      refuse("{}: backward returned {} gradients for {} inputs", name(), result.size(),
             inputs.size());
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (result[index].defined() && spec_of(result[index]) != input_spec(index)) {
        refuse("{}: backward returned {} for input {}, which is {}", name(), result[index], index,
               inputs[index]);
      }
    }
    result.emplace_back();
    return result;
  }

  const char* name() const { return node_.op->name; }

  const Node& node_;
  const std::vector<Value>& values_;
  const Recomputation& recomputed_;
  Tensor upstream_;
};

Tensor starting_gradient(const Tensor& loss, const Tensor& upstream) {
  if (upstream.defined()) {
    if (spec_of(upstream) != spec_of(loss)) {
      refuse("gradients: the upstream gradient is {}, but the result is {}", upstream, loss);
    }
    return upstream;
  }
  if (loss.element_count() != 1) {
    refuse("gradients: the loss is {}; reduce it to one element, or give an upstream gradient",
           loss);
  }
  return scalar(loss.context(), 1, loss.dtype()).reshape(loss.shape());
}

/// The gradient of each value so far.
class Flow {
 public:
  explicit Flow(const std::vector<Value>& values)
      : values_(values), sums_(values.size()), is_own_(values.size()) {}

  Tensor& operator[](size_t index) { return sums_[index]; }

  void add(size_t index, const Tensor& gradient) {
    if (!gradient.defined() || !wants(index)) return;
    const Tensor moved = gradient.to(values_[index].context);
    is_own_[index] = sums_[index].defined();
    sums_[index] = sums_[index].defined() ? sums_[index] + moved : moved;
  }

  void add_to_region(size_t index, const OpDefinition& op, const Backward& backward) {
    if (!wants(index)) return;
    Tensor& sum = sums_[index];
    const bool is_first = !sum.defined();
    if (!is_own_[index])
      sum = is_first ? filled(values_[index].context, values_[index].spec, 0) : copy(sum);
    is_own_[index] = true;
    (is_first ? copy_into : accumulate)(op.gradient_region(backward, sum), backward.upstream());
  }

 private:
  bool wants(size_t index) const {
    const Value& value = values_[index];
    if (!value.tracked || !value.untraceable) return value.tracked;
    refuse(
        "gradients: {}{} was changed in place through another view or while it required a "
        "gradient, which backward cannot follow; use slice_write, or write before the tape begins",
        value.spec.dtype, value.spec.shape);
  }

  const std::vector<Value>& values_;
  std::vector<Tensor> sums_;
  /// Whether nothing else can see the sum, so that it may be added to in place.
  std::vector<bool> is_own_;
};

// Ops such as add hand one tensor to several inputs, but callers may change a gradient in place.
Tensor unshared(const Tensor& gradient) {
  return is_sole_view(gradient) ? contiguous(gradient) : copy(gradient);
}

}  // namespace
}  // namespace detail

Gradients Tape::gradients(const Tensor& loss, const Tensor& upstream) const {
  const std::optional<size_t> root = recording_->latest_value(loss);
  if (!root) refuse("gradients: this tape did not record the op that made the loss");
  if (recording_->has_changed(loss)) {
    refuse("gradients: the loss {} has been changed in place since it was made; change a copy",
           loss);
  }

  // Gradients are functions of all that the loss came from, though no tape records how.
  detail::Handle<detail::Lineage> origins;
  if (!detail::thread_state.makes_constants()) {
    origins = detail::origins_of(detail::state_of(loss));
    if (upstream.defined())
      origins = merged(origins, detail::origins_of(detail::state_of(upstream)));
  }

  const Pause pause;
  const std::vector<detail::Value>& values = recording_->values();
  detail::Flow flowing(values);
  detail::Recomputation recomputed(*recording_);
  flowing.add(*root, detail::starting_gradient(loss, upstream));

  for (size_t position = recording_->nodes().size(); position-- > 0;) {
    const detail::Node& node = recording_->nodes()[position];
    if (!flowing[node.output].defined()) continue;
    Tensor gradient = std::exchange(flowing[node.output], Tensor());
    if (values[node.output].source.defined()) flowing[node.output] = gradient;
    if (!node.op->has_gradient()) continue;
    if (node.checkpoint != 0) recomputed.reach(position);
    const detail::NodeBackward backward(node, values, recomputed, std::move(gradient));
    if (node.op->gradient_region != nullptr) {
      flowing.add_to_region(node.inputs[0], *node.op, backward);
      continue;
    }
    const std::vector<Tensor> gradients = backward.gradients();
    for (size_t index = 0; index < gradients.size(); ++index) {
      flowing.add(node.inputs[index], gradients[index]);
    }
  }

  Gradients result;
  result.unrecorded_ = values[*root].unrecorded;
  for (size_t index = 0; index < values.size(); ++index) {
    const Tensor& source = values[index].source;
    if (!source.defined() || !flowing[index].defined()) continue;
    if (depends_on(result.unrecorded_, detail::state_of(source))) {
      result.partial_.push_back(source);
      continue;
    }
    result.entries_.push_back({source, detail::unshared(std::exchange(flowing[index], {}))});
    set_origins(result.entries_.back().gradient, origins);
  }
  if (!result.entries_.empty()) return result;
  if (!result.partial_.empty()) Gradients::refuse_partial(result.partial_.front());
  refuse("gradients: the loss reaches no parameter, nor any tensor that requires a gradient; {}",
         result.unrecorded_ ? "compute it from them inside the tape and on its thread, and list "
                              "those of a custom_gradient with its inputs"
                            : "ops such as sign, lt, ge and argmax have none");
}

}  // namespace ferrule
