#include "ferrule/onnx.hpp"

#include "base/ranges.hpp"
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

struct OnnxLayer : nn::Layer {
  onnx::Model& model() const { return as<onnx::Model>(); }

  Context context;
};

std::vector<NamedTensor> run_graph(const OnnxLayer& self,
                                   const nb::typed<nb::mapping, nb::str, ArrayLike>& given) {
  const std::vector<onnx::ValueInfo>& declared = self.model().description().inputs;
  std::vector<NamedTensor> inputs;
  for (const nb::handle item : given.items()) {
    const auto name = nb::cast<std::string>(item[0]);
    const nb::object values = item[1];
    const auto input = std::ranges::find(declared, name, &onnx::ValueInfo::name);
    // Python's own numbers have no dtype, and so take the graph's.
    const bool is_untyped = input != declared.end() && !nb::hasattr(values, "dtype");
    inputs.push_back({name, nb::isinstance<Tensor>(values)
                                ? nb::cast<Tensor>(values)
                                : as_tensor(values, host_context(self.context),
                                            is_untyped ? input->dtype : std::nullopt)});
  }
  const Stoppable stoppable;
  return self.model().run(inputs);
}

void bind_description(nb::module_& module) {
  using onnx::ValueInfo;
  using Extent = std::optional<std::variant<int64_t, std::string>>;
  nb::class_<ValueInfo>(module, "ValueInfo", "An input or an output, as the graph declares it.")
      .def_ro("name", &ValueInfo::name)
      .def_ro("dtype", &ValueInfo::dtype)
      .def_prop_ro(
          "shape",
          [](const ValueInfo& self) -> std::optional<std::vector<Extent>> {
            if (!self.shape) return {};
            return map_to_vector(*self.shape, [](const onnx::Dimension& dimension) -> Extent {
              if (dimension.extent) return *dimension.extent;
              return dimension.name.empty() ? Extent() : dimension.name;
            });
          },
          "An extent that each run may choose is its name, or None.")
      .def("__repr__", [](const ValueInfo& self) { return self.name + ": " + to_string(self); });
  using D = onnx::Description;
  record<D>(module, "Description", "What a file holds, and what would keep it from loading.",
            key("inputs", &D::inputs), key("outputs", &D::outputs), key("opsets", &D::opsets),
            key("producer", &D::producer), key("operators", &D::operators),
            key("unsupported", &D::unsupported));
  define(
      module, "describe",
      [](const Path& path) {
        return onnx::describe(Planner().context(), model_path(path, "onnx"));
      },
      "Reads no weights.", "path"_a);
}

}  // namespace

void bind_onnx(nb::module_ module) {
  bind_description(module);
  using O = InContext<onnx::LoadOptions>;
  nb::class_<OnnxLayer, nn::Layer> type(
      module, "Model", "An ONNX file as a layer, whose parameters are its mapped initializers.");
  define_with(
      type, "__init__",
      +[](OnnxLayer* self, const Path& path, const O& options) {
        const Context context = chosen(options.context);
        new (self) OnnxLayer{onnx::load(context, model_path(path, "onnx"), options), context};
      },
      "From a file or a Hugging Face name. One error lists all that is unsupported.",
      std::tuple("path"_a), key("optimize", &O::optimize), key("context", &O::context));
  type.def("run", run_graph, "inputs"_a,
           "Takes tensors, arrays or lists by name, and gives every output by name.")
      .def_prop_ro("inputs",
                   [](const OnnxLayer& self) { return self.model().description().inputs; })
      .def_prop_ro("outputs",
                   [](const OnnxLayer& self) { return self.model().description().outputs; });
  show_fields(type, {"inputs", "outputs"});
}

}  // namespace ferrule::python
