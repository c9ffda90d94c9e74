// The parts of the extension, in the order in which their types are needed.
#pragma once

#include "binding/define.hpp"

namespace ferrule::python {

using TensorClass = nb::class_<Tensor>;

void bind_errors(nb::module_& module);
void bind_registry(nb::module_& module);
void bind_contexts(nb::module_& module);
void bind_tensors(nb::module_& module, TensorClass& tensor);
void bind_operators(TensorClass& tensor);
void bind_arrays(nb::module_& module, TensorClass& tensor);
void bind_indexing(TensorClass& tensor);
void bind_ops(nb::module_& module, TensorClass& tensor);
void bind_network_ops(nb::module_& module);
void bind_tape(nb::module_& module);
void bind_modules(nb::module_ module);
void bind_layers(nb::module_ module);
void bind_optimizers(nb::module_ module);
void bind_files(nb::module_& module);
void bind_planner(nb::module_& module);

void bind_data(nb::module_ module);
void bind_tinyfoa(nb::module_ module);
void bind_language(nb::module_ module);
void bind_finetune(nb::module_ module);
void bind_speech(nb::module_ module);
void bind_onnx(nb::module_ module);
void bind_conformance(nb::module_ module);
void bind_bench(nb::module_ module);

/// Registry::load, with the backends that Python packages register.
Registry load_registry(const std::string& config, const std::vector<std::string>& chain = {});

/// Whatever numpy.asarray takes, or a tensor.
class ArrayLike : public nb::object {
  static bool is_any(nb::handle /*source*/) { return true; }
  NB_OBJECT_DEFAULT(ArrayLike, nb::object, "numpy.typing.ArrayLike", is_any)
};

/// A tensor itself, or else a copy of the values. It needs the GIL.
Tensor as_tensor(nb::handle values, const Context& context, std::optional<DType> dtype = {});

}  // namespace ferrule::python
