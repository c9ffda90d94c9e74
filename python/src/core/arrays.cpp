// Tensors to and from Python's values, NumPy and DLPack.
#include <nanobind/ndarray.h>

#include <sstream>

#include "base/dlpack.hpp"
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

constexpr const char* kCapsule = "dltensor";
constexpr const char* kVersionedCapsule = "dltensor_versioned";

class NumpyArray : public nb::object {
  static bool is_any(nb::handle /*source*/) { return true; }
  NB_OBJECT_DEFAULT(NumpyArray, nb::object, "numpy.typing.NDArray[typing.Any]", is_any)
};
using Anything = nb::any;

constexpr std::array<std::pair<DType, std::string_view>, 7> kNumpyNames{{
    {DType::f32, "float32"},
    {DType::f16, "float16"},
    {DType::i64, "int64"},
    {DType::i32, "int32"},
    {DType::i8, "int8"},
    {DType::u8, "uint8"},
    {DType::bool_, "bool"},
}};

nb::module_ numpy() { return nb::module_::import_("numpy"); }

/// The dtype in which NumPy holds such values.
std::pair<DType, std::string_view> in_numpy(DType dtype) {
  const auto* found =
      std::ranges::find(kNumpyNames, dtype, &decltype(kNumpyNames)::value_type::first);
  return found != kNumpyNames.end() ? *found : kNumpyNames.front();
}

DType dtype_for(nb::handle values) {
  const auto name =
      nb::cast<std::string>(numpy().attr("asarray")(values).attr("dtype").attr("name"));
  if (name == "float64") return DType::f32;
  const bool is_python_integer = name == "int64" && !nb::hasattr(values, "dtype");
  if (is_python_integer || name == "int16" || name == "uint16") return DType::i32;
  if (name == "uint32") return DType::i64;
  for (const auto& [dtype, known] : kNumpyNames) {
    if (name == known) return dtype;
  }
  throw nb::type_error(
      ("tensor: the values are " + name + "; convert them, or give a dtype").c_str());
}

/// NumPy, through which other values are read, has no such dtype.
bool is_pytorch_bf16(nb::handle values) {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  return torch.is_valid() && nb::hasattr(values, "dtype") &&
         values.attr("dtype").is(nb::getattr(torch, "bfloat16", nb::ellipsis()));
}

/// NumPy would read such a tensor's values, and its gradient would be lost.
void refuse_tensors_in(nb::handle values, int depth = 0) {
  if (nb::isinstance<Tensor>(values)) {
    throw nb::type_error("a list of tensors is no array; join them with ferrule.stack");
  }
  if (!nb::isinstance<nb::list>(values) && !nb::isinstance<nb::tuple>(values)) return;
  if (depth == FERRULE_MAX_RANK) throw InputError("tensor: the lists are nested too deeply");
  for (const nb::handle item : values) refuse_tensors_in(item, depth + 1);
}

/// The bytes of a contiguous array.
std::span<std::byte> bytes_of(nb::handle array) {
  const auto view = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(array, false);
  return {static_cast<std::byte*>(const_cast<void*>(view.data())), view.nbytes()};
}

NumpyArray copy_to_numpy(const Tensor& tensor) {
  const auto [dtype, name] = in_numpy(tensor.dtype());
  auto array = nb::borrow<NumpyArray>(numpy().attr("empty")(tensor.shape(), name));
  const std::span<std::byte> bytes = bytes_of(array);
  {
    const Released released;
    const Tape::Pause pause;
    const bool is_packed = tensor.dtype() == DType::bits;
    (is_packed ? unpack_bits(tensor) : tensor).cast(dtype).read_bytes(bytes);
  }
  return array;
}

bool numpy_can_share(const Tensor& tensor) {
  return in_numpy(tensor.dtype()).first == tensor.dtype() && !is_on_device(tensor);
}

NumpyArray to_numpy(const Tensor& tensor) {
  if (!numpy_can_share(tensor)) return copy_to_numpy(tensor);
  return nb::borrow<NumpyArray>(numpy().attr("from_dlpack")(tensor));
}

Tensor copy_on_host(const Tensor& tensor) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(tensor.byte_size());
  tensor.read_bytes(*bytes);
  return tensor.context().borrow(tensor.shape(), tensor.dtype(), *bytes, bytes);
}

template <class Managed>
Anything capsule_of(Managed* managed) {
  static constexpr const char* kName =
      std::same_as<Managed, DLManagedTensor> ? kCapsule : kVersionedCapsule;
  return nb::steal<Anything>(PyCapsule_New(managed, kName, [](PyObject* capsule) {
    // Whoever takes the tensor renames the capsule.
    if (PyCapsule_IsValid(capsule, kName) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName));
    unused->deleter(unused);
  }));
}

using Pair = std::optional<std::pair<int, int>>;

Anything export_tensor(const Tensor& tensor, nb::handle stream, const Pair& max_version,
                       const Pair& device, std::optional<bool> copy) try {
  if (!stream.is_none() || (device && *device != std::pair<int, int>(kDLCPU, 0))) {
    throw InputError("__dlpack__: a tensor is exported to the CPU alone, and without a stream");
  }
  const bool copies = copy.value_or(is_on_device(tensor));
  std::optional<Released> released(std::in_place);
  const Tensor source = copies ? copy_on_host(tensor) : tensor;
  if (!max_version || max_version->first < 1) {
    DLManagedTensor* managed = to_dlpack(source);
    released.reset();
    return capsule_of(managed);
  }
  DLManagedTensorVersioned* managed = to_versioned_dlpack(source);
  if (copies) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  released.reset();
  return capsule_of(managed);
} catch (const InputError& error) {
  throw nb::buffer_error(error.what());
}

Tensor import_tensor(nb::handle array, const std::optional<Context>& given) {
  if (!nb::hasattr(array, "__dlpack__")) {
    throw nb::type_error("from_dlpack: it has no __dlpack__; `tensor` copies other values");
  }
  const Context context = chosen(given);
  nb::object capsule;
  try {
    capsule = array.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    // The standard has a consumer ask a producer from before version 1 again.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = array.attr("__dlpack__")();
  }
  const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), kVersionedCapsule) != 0;
  void* managed = PyCapsule_GetPointer(capsule.ptr(), is_versioned ? kVersionedCapsule : kCapsule);
  if (managed == nullptr) throw nb::python_error();
  Tensor tensor =
      is_versioned ? from_versioned_dlpack(context, static_cast<DLManagedTensorVersioned*>(managed))
                   : from_dlpack(context, static_cast<DLManagedTensor*>(managed));
  PyCapsule_SetName(capsule.ptr(), is_versioned ? "used_dltensor_versioned" : "used_dltensor");
  return tensor;
}

Anything item_of(const Tensor& tensor) {
  if (tensor.element_count() != 1) {
    throw InputError("only a tensor of one element is a number or a truth, and this is " +
                     to_string(tensor));
  }
  return nb::borrow<Anything>(copy_to_numpy(tensor).attr("item")());
}

nb::str show_tensor(nb::pointer_and_handle<Tensor> self) {
  constexpr int64_t kMostShownWhole = 1000;
  const Tensor& tensor = *self.p;
  const std::string opening = nb::isinstance<BoundParameter>(self.h) ? "Parameter(" : "tensor(";
  const int64_t count = tensor.element_count();
  try {
    if (count > 0 && count <= kMostShownWhole) {
      const nb::object values = numpy().attr("array2string")(
          copy_to_numpy(tensor), "separator"_a = ", ", "prefix"_a = opening);
      return nb::str("{}{}, dtype={})").format(opening, values, to_string(tensor.dtype()));
    }
  } catch (const InputError&) {
    // It has no values: shapes are being inferred, or its backend is void.
    return nb::str("{}{})").format(opening, to_string(tensor));
  }
  std::ostringstream brief;
  {
    const Released released;
    brief << tensor;
  }
  return nb::str("{}{})").format(opening, brief.str());
}

/// The state has the raw bytes, so that every dtype comes back as it was.
nb::tuple state_of(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.byte_size());
  {
    const Released released;
    tensor.read_bytes(bytes);
  }
  return nb::make_tuple(tensor.shape(), tensor.dtype(), nb::bytes(bytes.data(), bytes.size()),
                        tensor.requires_grad());
}

Tensor restored(const nb::tuple& state) {
  const auto bytes = nb::cast<nb::bytes>(state[2]);
  return default_context()
      .from_data(nb::cast<Shape>(state[0]), nb::cast<DType>(state[1]),
                 {static_cast<const std::byte*>(bytes.data()), bytes.size()})
      .set_requires_grad(nb::cast<bool>(state[3]));
}

void bind_pickling(nb::module_& module, TensorClass& tensor) {
  tensor.def("__getstate__", state_of);
  tensor.def("__setstate__",
             [](Tensor* self, const nb::tuple& state) { new (self) Tensor(restored(state)); });
  // Unlike a pickle, a copy stays in its context.
  tensor.def("__deepcopy__", [](nb::pointer_and_handle<Tensor> self, nb::handle /*memo*/) {
    Tensor values;
    {
      const Released released;
      values = copy(self.p->detach());
    }
    nb::object result = nb::cast(values);
    if (nb::isinstance<BoundParameter>(self.h)) {
      result = self.h.type()(result, "buffer"_a = self.h.attr("is_buffer"));
    }
    result.attr("requires_grad") = self.p->requires_grad();
    return nb::borrow<Anything>(result);
  });
  nb::borrow<nb::class_<BoundParameter, Tensor>>(module.attr("Parameter"))
      .def("__getstate__",
           [](const BoundParameter& self) -> nb::tuple {
             return nb::make_tuple(state_of(self), self.parameter.is_buffer());
           })
      .def("__setstate__", [](BoundParameter* self, const nb::tuple& state) {
        const Tensor values = restored(nb::cast<nb::tuple>(state[0]));
        const bool is_buffer = nb::cast<bool>(state[1]);
        new (self) BoundParameter(is_buffer ? Parameter::buffer(values) : Parameter(values));
        if (!values.requires_grad()) self->parameter.freeze();
      });
}

}  // namespace

Tensor as_tensor(nb::handle values, const Context& context, std::optional<DType> dtype) {
  if (Tensor tensor; nb::try_cast(values, tensor)) {
    const Stoppable stoppable;
    if (tensor.context() != context) tensor = tensor.to(context);
    return dtype ? tensor.cast(*dtype) : tensor;
  }
  if (is_pytorch_bf16(values)) {
    const Tensor shared = import_tensor(values, context);
    const Stoppable stoppable;
    return copy(shared).cast(dtype.value_or(DType::bf16));
  }
  refuse_tensors_in(values);
  const DType wanted = dtype ? *dtype : dtype_for(values);
  const auto [stored, name] = in_numpy(wanted);
  const nb::object array = numpy().attr("asarray")(values, name, "C");
  const auto shape = nb::cast<Shape>(array.attr("shape"));
  const std::span<const std::byte> bytes = bytes_of(array);
  const Released released;
  return context.from_data(shape, stored, bytes).cast(wanted);
}

void bind_arrays(nb::module_& module, TensorClass& tensor) {
  module.def(
      "tensor",
      [](const ArrayLike& values, std::optional<DType> dtype, const std::optional<Context>& context,
         bool requires_grad) {
        const bool is_tensor = nb::isinstance<Tensor>(values);
        const Tensor made = as_tensor(values, chosen(context), dtype);
        const Released released;
        return (is_tensor ? copy(made.detach()) : made).set_requires_grad(requires_grad);
      },
      "values"_a, "dtype"_a = nb::none(), "context"_a = nb::none(), nb::kw_only(),
      "requires_grad"_a = false,
      "Copies numbers, lists or an array. Python's numbers become f32 or i32, and float64 f32.");
  module.def("from_dlpack", import_tensor, "array"_a, "context"_a = nb::none(),
             "Shares the memory of an array of NumPy, PyTorch or the like. If that is read-only, "
             "the first write makes a private copy.");

  tensor
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const Tensor& /*self*/) { return std::pair<int, int>(kDLCPU, 0); })
      .def("numpy", to_numpy,
           "Shares its memory. A tensor on a device is copied, and one whose dtype NumPy lacks is "
           "converted to float32.")
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, std::optional<bool> copy) {
            if (copy == false && !numpy_can_share(self)) {
              throw InputError("NumPy cannot share the memory of " + to_string(self));
            }
            const NumpyArray array = copy == true ? copy_to_numpy(self) : to_numpy(self);
            const nb::handle may_copy = copy == false ? Py_False : Py_None;
            return nb::borrow<NumpyArray>(
                numpy().attr("asarray")(array, dtype, "copy"_a = may_copy));
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def(
          "tolist",
          [](const Tensor& self) {
            return nb::borrow<Anything>(copy_to_numpy(self).attr("tolist")());
          },
          "The values as nested lists.")
      .def("item", item_of, "The value of a tensor with one element.")
      .def("__float__", [](const Tensor& self) { return nb::float_(item_of(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item_of(self)); })
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item_of(self)); })
      .def("__index__",
           [](const Tensor& self) {
             if (is_integer(self.dtype()) && self.rank() == 0) return nb::int_(item_of(self));
             throw nb::type_error("only an integer tensor without dimensions is an index");
           })
      .def("__format__",
           [](nb::pointer_and_handle<Tensor> self, const nb::str& format) {
             if (self.p->rank() != 0 && nb::len(format) == 0) return show_tensor(self);
             return nb::str(item_of(*self.p).attr("__format__")(format));
           })
      .def("__repr__", show_tensor);
  bind_pickling(module, tensor);
}

}  // namespace ferrule::python
