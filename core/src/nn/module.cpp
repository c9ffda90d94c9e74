#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "ferrule/tape.hpp"
#include "nn/internal.hpp"
#include "tensor/state.hpp"

namespace ferrule::nn {

Tensor without_values(const Context& context, const Shape& shape, DType dtype) {
  return detail::deferred(context, {shape, dtype}, []() -> Tensor {
    refuse("build: the input holds no values while a network's shapes are inferred");
  });
}

void infer_shapes(const std::function<void()>& calls) {
  const detail::ShapesOnly shapes_only(true);
  const Tape::Pause pause;
  calls();
}

void compute_values(const std::function<void()>& calls) {
  const detail::ShapesOnly shapes_only(false);
  calls();
}

std::vector<Tensor> Module::forward_all(const std::vector<Tensor>& inputs) {
  if (inputs.size() != 1) refuse("{}: it takes one tensor, but got {}", kind_, inputs.size());
  return {forward(inputs.front())};
}

Tensor Module::forward(const Tensor& /*x*/) {
  refuse("{}: it has no forward(); reach its own methods through Layer::as", kind_);
}

void Module::build_once(const Tensor& x) {
  if (built_) return;
  // What build() computes is kept, so it must be real even while shapes are being inferred.
  const detail::ShapesOnly shapes_only(false);
  const detail::Unrecorded unrecorded;
  std::vector<NamedParameter> parameters = parameters_;
  std::vector<Layer> children = children_;
  try {
    build(x);
    for (const Tie& tie : ties_) {
      if (std::ranges::count(parameters_, tie.name, &NamedParameter::name) == 0) {
        refuse("{}: it has no parameter {} of its own to tie", kind_, in_quotes(tie.name));
      }
    }
  } catch (...) {
    // The next attempt declares the same names again.
    parameters_ = std::move(parameters);
    children_ = std::move(children);
    throw;
  }
  ties_.clear();
  built_ = true;
}

Layer Module::child(const std::string& name, const Layer& layer) {
  require_new_name(name);
  Layer placed = layer.named(name);
  placed.output_shape_ = std::make_shared<std::optional<Shape>>(*layer.output_shape_);
  // build() may add children after eval().
  if (!training_) placed.eval();
  return children_.emplace_back(std::move(placed));
}

Parameter Module::parameter(const std::string& name, const Context& context, const Shape& shape,
                            const Initializer& initializer) {
  return declare(name, context, shape, initializer, false);
}

Parameter Module::buffer(const std::string& name, const Context& context, const Shape& shape,
                         const Initializer& initializer) {
  return declare(name, context, shape, initializer, true);
}

Parameter Module::declare(const std::string& name, const Context& context, const Shape& shape,
                          const Initializer& initializer, bool is_buffer) {
  require_new_name(name);
  if (!initializer) refuse("{}: parameter {} has no initializer", kind_, in_quotes(name));
  Parameter declared;
  if (const auto tie = std::ranges::find(ties_, name, &Tie::name); tie != ties_.end()) {
    declared = tie->find();
    if (declared.value().shape() != shape) {
      refuse("{}: its {} is {}, so it cannot be tied to {}", kind_, in_quotes(name), shape,
             declared.value());
    }
  } else {
    // The seed is drawn now, so that the values do not depend on the order of first reads.
    const Tensor values = context.placeholder(shape, DType::f32, [=, seed = context.next_seed()] {
      return initializer(context, shape, seed);
    });
    declared = is_buffer ? Parameter::buffer(values) : Parameter(values);
  }
  parameters_.push_back({name, declared});
  return declared;
}

void Module::set_members(const std::vector<Layer>& children,
                         const std::vector<NamedParameter>& parameters) {
  Module next(kind_);
  for (const Layer& layer : children) {
    for (const Layer::Descendant& part : layer.descendants()) {
      if (&part.layer.module() != this) continue;
      refuse("{}: its child {} would contain it", kind_, in_quotes(layer.name()));
    }
    next.require_new_name(layer.name());
    next.children_.push_back(layer);
  }
  for (const NamedParameter& named : parameters) {
    next.require_new_name(named.name);
    next.parameters_.push_back(named);
  }
  for (const Layer& layer : children) {
    const bool is_new = std::ranges::count(children_, layer.module_, &Layer::module_) == 0;
    if (is_new && !training_) layer.eval();
  }
  children_ = std::move(next.children_);
  parameters_ = std::move(next.parameters_);
}

void Module::require_new_name(const std::string& name) const {
  if (name.empty()) refuse("{}: a child or a parameter has an empty name", kind_);
  if (std::ranges::count(children_, name, &Layer::name) != 0 ||
      std::ranges::count(parameters_, name, &NamedParameter::name) != 0) {
    refuse("{}: the name {} is used twice", kind_, in_quotes(name));
  }
}

}  // namespace ferrule::nn
