#include "binding/parts.hpp"

NB_MODULE(_core, module) {
  using namespace ferrule::python;
  // A daemon thread, or a function that a layer holds, may rightly outlive the interpreter.
  nb::set_leak_warnings(false);

  nb::enum_<ferrule::DType> dtype(module, "DType", "The type of a tensor's elements.");
#define FERRULE_VALUE_(name, NAME, elements, bytes, alignment) \
  dtype.value(#name, ferrule::DType::name);
  FERRULE_DTYPES(FERRULE_VALUE_)
  dtype.export_values();
  dtype.def("__repr__",
            [](nb::handle self) { return nb::str("ferrule.{}").format(self.attr("name")); });
  dtype.def("__str__", [](ferrule::DType self) { return to_string(self); });

  TensorClass tensor(module, "Tensor", nb::is_weak_referenceable(),
                     "A strided view of storage in a context. Make one with `tensor` or `zeros`.");
  bind_errors(module);
  bind_registry(module);
  bind_contexts(module);
  bind_tensors(module, tensor);
  bind_operators(tensor);
  bind_arrays(module, tensor);
  bind_indexing(tensor);
  bind_ops(module, tensor);
  bind_network_ops(module);
  bind_tape(module);
  const nb::module_ nn = module.def_submodule("_nn");
  bind_modules(nn);
  bind_layers(nn);
  bind_optimizers(module.def_submodule("_optim"));
  bind_files(module);
  bind_planner(module);

  bind_data(module.def_submodule("_data"));
  bind_tinyfoa(module.def_submodule("_tinyfoa"));
  const nb::module_ language = module.def_submodule("_language");
  bind_language(language);
  bind_finetune(language);
  bind_speech(module.def_submodule("_speech"));
  bind_onnx(module.def_submodule("_onnx"));
  bind_conformance(module.def_submodule("_conformance"));
  bind_bench(module.def_submodule("_bench"));
  module.attr("__version__") = FERRULE_VERSION;
}
