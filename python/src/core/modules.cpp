// Layers as objects, modules that are written in Python, and wiring.
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

using nn::Layer;
using LayerObject = nb::typed<nb::object, Layer>;
using Self = nb::pointer_and_handle<Layer>;

/// The C++ side of an nn.Module. Its functions refer to the Python object weakly.
class ScriptedModule : public nn::Module {
 public:
  using Forward = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;
  using Setup = std::function<void(const Tensor&)>;

  ScriptedModule(std::string kind, Forward forward, Setup setup)
      : Module(std::move(kind)), forward_(std::move(forward)), setup_(std::move(setup)) {
    if (!setup_) mark_built();
  }
  using Module::build_once, Module::set_members;

 private:
  void build(const Tensor& x) override { setup_(x); }
  std::vector<Tensor> forward_all(const std::vector<Tensor>& inputs) override {
    return forward_(inputs);
  }

  Forward forward_;
  Setup setup_;
};

/// A layer that keeps the Python objects of its parts alive, where the garbage collector sees them.
LayerObject holding(const Layer& layer, nb::handle parts) {
  nb::object object = nb::cast(layer);
  object.attr("_parts") = parts;
  return nb::borrow<LayerObject>(object);
}

std::vector<Layer> layers_in(const nb::args& arguments) {
  std::vector<Layer> layers;
  if (!nb::try_cast(arguments, layers)) throw nb::type_error("each argument must be a layer");
  return layers;
}

nb::any member_of(Self self, const std::string& name) {
  try {
    return nb::borrow<nb::any>(holding(self.p->child(name), self.h));
  } catch (const InputError&) {
    try {
      return nb::borrow<nb::any>(nb::cast(self.p->parameter(name)));
    } catch (const InputError& error) {
      throw nb::attribute_error(error.what());
    }
  }
}

template <class Work>
LayerObject chained(Self self, const Work& work) {
  {
    const Stoppable stoppable;
    work(*self.p);
  }
  return nb::borrow<LayerObject>(self.h);
}

void bind_wiring(nb::module_& module) {
  module.def(
      "sequential",
      [](const nb::args& layers) { return holding(nn::sequential(layers_in(layers)), layers); },
      nb::sig("def sequential(*layers: Layer) -> Layer"),
      "Gives each layer the output of the one before.");
  module.def(
      "residual",
      [](const nb::args& layers) {
        const std::vector<Layer> parts = layers_in(layers);
        if (parts.empty() || parts.size() > 2)
          throw nb::type_error("residual takes one layer or two");
        return holding(
            parts.size() == 1 ? nn::residual(parts[0]) : nn::residual(parts[0], parts[1]), layers);
      },
      nb::sig("def residual(body: Layer, shortcut: Layer = ..., /) -> Layer"),
      "body(x) + x, or body(x) + shortcut(x).");
  module.def(
      "parallel_sum",
      [](const nb::args& branches) {
        return holding(nn::parallel_sum(layers_in(branches)), branches);
      },
      nb::sig("def parallel_sum(*branches: Layer) -> Layer"), "Adds the branches' outputs.");
  module.def(
      "parallel_concat",
      [](const nb::args& branches, int64_t dim) {
        return holding(nn::parallel_concat(layers_in(branches), dim), branches);
      },
      "branches"_a, "dim"_a = 1,
      nb::sig("def parallel_concat(*branches: Layer, dim: int = 1) -> Layer"),
      "Joins the branches' outputs.");
  module.def("function", nn::function, "apply"_a, "kind"_a = "function",
             "A layer without parameters.");
}

void bind_scripting(nb::class_<Layer>& type) {
  type.def(
          "__init__",
          [](Layer* self, std::string kind, ScriptedModule::Forward forward,
             ScriptedModule::Setup setup) {
            new (self) Layer(std::make_shared<ScriptedModule>(std::move(kind), std::move(forward),
                                                              std::move(setup)));
          },
          "kind"_a, "forward"_a, "setup"_a.none(), "For Module, which is the class to derive from.")
      .def("_set_members",
           [](const Layer& self, const std::vector<Layer>& children,
              const std::vector<NamedParameter>& parameters) {
             self.as<ScriptedModule>().set_members(children, parameters);
           })
      .def("_build_once",
           [](const Layer& self, const Tensor& x) { self.as<ScriptedModule>().build_once(x); });
}

}  // namespace

void bind_modules(nb::module_ module) {
  nb::class_<Layer> type(module, "Layer", nb::dynamic_attr(), nb::is_weak_referenceable(),
                         "A layer or a whole network. It learns its sizes from its first input.");
  bind_scripting(type);
  define(
      type, "__call__", [](const Layer& self, const Tensor& x) { return self(x); },
      "Its first output.", "x"_a);
  type.def(
      "__call__",
      [](const Layer& self, const nb::args& arguments) {
        std::vector<Tensor> inputs;
        if (!nb::try_cast(arguments, inputs)) {
          throw nb::type_error("a layer takes tensors; make one with ferrule.tensor");
        }
        const Stoppable stoppable;
        return self.call(inputs).front();
      },
      nb::sig("def __call__(self, *inputs: ferrule._core.Tensor) -> ferrule._core.Tensor"));
  define(type, "call", &Layer::call, "All of its outputs.", "inputs"_a);
  define(type, "parameters", &Layer::parameters, "Each parameter once, without buffers.");
  define(type, "named_parameters", &Layer::named_parameters,
         "Parameters and buffers by dotted path.");
  define(type, "parameter", &Layer::parameter, "The one at a dotted path.", "path"_a);
  define(type, "parameter_count", &Layer::parameter_count, "The elements of its parameters.");
  define(type, "summary", &Layer::summary, "A table of each layer's kind, output and parameters.");

  type.def(
          "build",
          [](Self self, const Shape& sample, DType dtype, const std::optional<Context>& context) {
            return chained(
                self, [&](const Layer& layer) { layer.build(chosen(context), {sample, dtype}); });
          },
          "sample"_a, "dtype"_a = DType::f32, "context"_a = nb::none(),
          "Declares every parameter for the shape of one sample, and allocates nothing.")
      .def(
          "train",
          [](Self self, bool on) {
            return chained(self, [=](const Layer& layer) { layer.train(on); });
          },
          "training"_a = true, "Sets the mode of every part.")
      .def(
          "eval", [](Self self) { return chained(self, std::mem_fn(&Layer::eval)); },
          "Leaves training mode.")
      .def(
          "freeze", [](Self self) { return chained(self, std::mem_fn(&Layer::freeze)); },
          "Stops the training of its parameters.")
      .def(
          "unfreeze", [](Self self) { return chained(self, std::mem_fn(&Layer::unfreeze)); },
          "Lets its parameters be trained.")
      .def(
          "tie",
          [](Self self, const std::string& name, const std::variant<Parameter, Layer>& shared) {
            return chained(self, [&](const Layer& layer) {
              std::visit([&](const auto& other) { layer.tie(name, other); }, shared);
            });
          },
          "name"_a, "shared"_a, "Before it is built: it will use this parameter, or that layer's.")
      .def(
          "named",
          [](Self self, const std::string& name) { return holding(self.p->named(name), self.h); },
          "name"_a, "The same layer, under a name that its container uses.")
      .def(
          "child",
          [](Self self, const std::string& path) { return holding(self.p->child(path), self.h); },
          "path"_a, "The part at a dotted path.")
      .def(
          "__getitem__",
          [](Self self, uint64_t position) {
            try {
              return holding(self.p->child(std::to_string(position)), self.h);
            } catch (const InputError& error) {
              throw nb::index_error(error.what());
            }
          },
          "position"_a, "The child without a name at this position.")
      .def("__getattr__", member_of, "name"_a, "The child or the parameter of this name.")
      .def_prop_ro("training", [](const Layer& self) { return self.module().training(); })
      .def("__repr__", [](const Layer& self) {
        try {
          const Released released;
          return self.summary();
        } catch (const InputError&) {
          return "<" + self.module().kind() + ", not built>";
        }
      });
  bind_wiring(module);
}

}  // namespace ferrule::python
