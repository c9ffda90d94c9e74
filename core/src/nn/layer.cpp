#include "base/refuse.hpp"
#include "base/text.hpp"
#include "dispatch/thread_state.hpp"
#include "nn/internal.hpp"

namespace ferrule::nn {

namespace {

[[noreturn]] void refuse_path(const std::string& kind, const char* role, const std::string& path,
                              const std::vector<std::string>& known) {
  constexpr size_t kListedLength = 200;
  refuse("{}: it has no {} {}; it has {}", kind, role, in_quotes(path),
         known.empty() ? "none" : shortened(join(known), kListedLength));
}

}  // namespace

Layer::Layer(std::shared_ptr<Module> module, bool built)
    : module_(std::move(module)), output_shape_(std::make_shared<std::optional<Shape>>()) {
  if (!module_) refuse("layer: its module is null");
  if (built) module_->mark_built();
}

Tensor Layer::operator()(const Tensor& x) const { return call({x}).front(); }

std::vector<Tensor> Layer::call(const std::vector<Tensor>& inputs) const {
  module_->build_once(inputs.empty() ? Tensor() : inputs.front());
  std::vector<Tensor> outputs = module_->forward_all(inputs);
  if (outputs.empty()) refuse("{}: its forward_all() returned no tensor", module_->kind_);
  // Later calls write nothing here, so threads may share a built network.
  if (outputs.front().defined() && (!*output_shape_ || detail::thread_state.shapes_only)) {
    *output_shape_ = outputs.front().shape();
  }
  return outputs;
}

Layer Layer::build(const Context& context, const Input& sample) const {
  // Batch statistics need more than one sample.
  Shape shape{2};
  for (const int64_t extent : sample.shape) shape.push_back(extent);
  infer_shapes([&] { (*this)(without_values(context, shape, sample.dtype)); });
  return *this;
}

Layer Layer::named(std::string name) const {
  Layer renamed = *this;
  renamed.name_ = std::move(name);
  return renamed;
}

std::vector<Layer::Descendant> Layer::descendants() const {
  std::vector<Descendant> found;
  std::vector<Descendant> pending{{"", *this}};
  while (!pending.empty()) {
    const Descendant& parent = found.emplace_back(std::move(pending.back()));
    pending.pop_back();
    const std::vector<Layer>& children = parent.layer.module_->children_;
    for (size_t index = children.size(); index-- > 0;) {
      pending.push_back({joined(parent.path, children[index].name_), children[index]});
    }
  }
  return found;
}

Layer Layer::child(const std::string& path) const {
  std::vector<std::string> known;
  for (const auto& [candidate, layer] : descendants()) {
    if (candidate.empty()) continue;
    if (candidate == path) return layer;
    known.push_back(candidate);
  }
  refuse_path(module_->kind_, "child", path, known);
}

std::vector<NamedParameter> Layer::named_parameters() const {
  if (!module_->built_) {
    refuse("{}: its parameters are unknown until it knows its input; call build() first",
           module_->kind_);
  }
  std::vector<NamedParameter> found;
  for (const auto& [path, layer] : descendants()) {
    const Module& part = layer.module();
    // A new head on a built network would otherwise be left out, and never trained or saved.
    if (!part.built_) {
      refuse("{}: its {} layer {} does not know its input yet; call build() first", module_->kind_,
             part.kind_, in_quotes(path));
    }
    for (const auto& [own_name, own] : part.parameters_)
      found.push_back({joined(path, own_name), own});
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
  std::vector<std::string> known;
  for (const auto& [candidate, found] : named_parameters()) {
    if (candidate == path) return found;
    known.push_back(candidate);
  }
  refuse_path(module_->kind_, "parameter", path, known);
}

int64_t Layer::parameter_count() const {
  int64_t count = 0;
  for (const Parameter& found : parameters()) count += found.value().element_count();
  return count;
}

Layer Layer::tie(const std::string& name, const Parameter& shared) const {
  if (!shared.defined())
    refuse("{}: {} cannot be tied to an undefined parameter", module_->kind_, in_quotes(name));
  return tie_to(name, [shared] { return shared; });
}

Layer Layer::tie(const std::string& name, const Layer& earlier) const {
  return tie_to(name, [earlier, name] { return earlier.parameter(name); });
}

Layer Layer::tie_to(const std::string& name, std::function<Parameter()> find) const {
  if (module_->built_ ||
      std::ranges::count(module_->parameters_, name, &NamedParameter::name) != 0) {
    refuse("{}: {} can be tied only on the layer that declares it, before that is built",
           module_->kind_, in_quotes(name));
  }
  if (std::ranges::count(module_->ties_, name, &Module::Tie::name) != 0) {
    refuse("{}: its {} is tied already", module_->kind_, in_quotes(name));
  }
  module_->ties_.push_back({name, std::move(find)});
  return *this;
}

Layer Layer::train(bool training) const {
  for (const Descendant& part : descendants()) part.layer.module_->training_ = training;
  return *this;
}

Layer Layer::freeze() const {
  for (const Parameter& found : parameters()) found.freeze();
  return *this;
}

Layer Layer::unfreeze() const {
  for (const Parameter& found : parameters()) found.unfreeze();
  return *this;
}

void Layer::refuse_type() const {
  refuse("{}: its module is not of the type that as() asked for", module_->kind_);
}

}  // namespace ferrule::nn
