#include "dispatch/thread_state.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/tape.hpp"
#include "support/refuse.hpp"
#include "tensor/state.hpp"

namespace ferrule::nn {

using detail::refuse;

Layer::Layer(std::shared_ptr<Module> module) : module_(std::move(module)) {
  if (!module_) refuse("layer", "its module is null");
}

Tensor Layer::operator()(const Tensor& x) const {
  if (!module_->built_) {
    // What build() computes is kept, so it must be real even while shapes are being inferred.
    const detail::ShapesOnly compute_values(false);
    const Tape::Pause pause;
    const size_t parameter_count = module_->parameters_.size();
    const auto child_count = std::ssize(module_->children_);
    try {
      module_->build(x);
    } catch (...) {
      // The next attempt declares the same names again.
      module_->parameters_.resize(parameter_count);
      module_->children_.erase(module_->children_.begin() + child_count, module_->children_.end());
      throw;
    }
    module_->built_ = true;
  }
  return module_->forward(x);
}

Layer Layer::build(const Context& context, const Input& sample) const {
  // Batch statistics need more than one sample.
  Shape shape{2};
  for (const int64_t extent : sample.shape) shape.push_back(extent);
  const Tensor x = detail::deferred(context, {shape, sample.dtype}, []() -> Tensor {
    refuse("build", "the input holds no values while a network's shapes are inferred");
  });
  const detail::ShapesOnly shapes_only(true);
  const Tape::Pause pause;
  (*this)(x);
  return *this;
}

Layer Layer::named(std::string name) const {
  Layer renamed = *this;
  renamed.name_ = std::move(name);
  return renamed;
}

std::vector<NamedParameter> Layer::named_parameters() const {
  std::vector<NamedParameter> found;
  module_->collect("", found);
  if (found.empty() && !module_->built_) {
    refuse(module_->kind_, "it has no parameters before it knows its input; call build() first");
  }
  // A new head on a built network would otherwise be left out, and never trained or saved.
  std::vector<Layer> unchecked{*this};
  while (!unchecked.empty()) {
    const Layer layer = unchecked.back();
    unchecked.pop_back();
    const Module& part = layer.module();
    if (part.built_) continue;
    if (part.parameters_.empty() && part.children_.empty()) {
      refuse(module_->kind_, "its {} layer '{}' does not know its input yet; call build() first",
             part.kind_, layer.name());
    }
    unchecked.insert(unchecked.end(), part.children_.begin(), part.children_.end());
  }
  return found;
}

std::vector<Parameter> Layer::parameters() const {
  std::vector<Parameter> unique;
  for (const auto& [path, found] : named_parameters()) {
    if (!found.is_buffer() && std::ranges::find(unique, found) == unique.end()) {
      unique.push_back(found);
    }
  }
  return unique;
}

Parameter Layer::parameter(const std::string& path) const {
  constexpr size_t kListedLength = 200;
  std::string known;
  for (const auto& [candidate, found] : named_parameters()) {
    if (candidate == path) return found;
    if (known.size() < kListedLength) known += (known.empty() ? "" : ", ") + candidate;
  }
  refuse(module_->kind_, "it has no parameter '{}'; it has {}{}", path,
         known.empty() ? "none" : known, known.size() < kListedLength ? "" : ", ...");
}

int64_t Layer::parameter_count() const {
  int64_t count = 0;
  for (const Parameter& found : parameters()) count += found.value().element_count();
  return count;
}

Layer Module::child(const std::string& name, const Layer& layer) {
  require_new_name(name);
  return children_.emplace_back(layer.named(name));
}

Parameter Module::parameter(const std::string& name, const Context& context, const Shape& shape,
                            const Initializer& initializer) {
  require_new_name(name);
  parameters_.push_back({name, Parameter(lazy_values(name, context, shape, initializer))});
  return parameters_.back().parameter;
}

Parameter Module::buffer(const std::string& name, const Context& context, const Shape& shape,
                         const Initializer& initializer) {
  require_new_name(name);
  parameters_.push_back({name, Parameter::buffer(lazy_values(name, context, shape, initializer))});
  return parameters_.back().parameter;
}

Tensor Module::lazy_values(const std::string& name, const Context& context, const Shape& shape,
                           const Initializer& initializer) const {
  if (!initializer) refuse(kind_, "parameter '{}' has no initializer", name);
  // The seed is drawn now, so that the values do not depend on the order of first reads.
  return context.placeholder(shape, DType::f32, [=, seed = context.next_seed()] {
    return initializer(context, shape, seed);
  });
}

void Module::collect(const std::string& prefix, std::vector<NamedParameter>& found) const {
  for (const auto& [name, own] : parameters_) found.push_back({prefix + name, own});
  for (const Layer& layer : children_) layer.module().collect(prefix + layer.name() + ".", found);
}

void Module::require_new_name(const std::string& name) const {
  if (name.empty()) refuse(kind_, "a child or a parameter has an empty name");
  if (std::ranges::count(children_, name, &Layer::name) != 0 ||
      std::ranges::count(parameters_, name, &NamedParameter::name) != 0) {
    refuse(kind_, "the name '{}' is used twice", name);
  }
}

}  // namespace ferrule::nn
