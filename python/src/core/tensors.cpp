#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);
using MaybeContext = std::optional<Context>;

void bind_factories(nb::module_& module) {
  const auto dtype = "dtype"_a = DType::f32;
  const auto context = "context"_a = nb::none();
  define(
      module, "zeros",
      [](const Shape& shape, DType type, const MaybeContext& in) {
        return chosen(in).zeros(shape, type);
      },
      "A placeholder: it allocates nothing until its first read or write.", "shape"_a, dtype,
      context);
  define(
      module, "ones",
      [](const Shape& shape, DType type, const MaybeContext& in) {
        return chosen(in).ones(shape, type);
      },
      "A tensor of ones.", "shape"_a, dtype, context);
  define(
      module, "full",
      [](const Shape& shape, double value, DType type, const MaybeContext& in) {
        return chosen(in).full(shape, value, type);
      },
      "A tensor of one value.", "shape"_a, "value"_a, dtype, context);
  define(
      module, "arange",
      [](double start, std::optional<double> stop, double step, DType type,
         const MaybeContext& in) {
        return arange(chosen(in), stop ? start : 0, stop.value_or(start), step, type);
      },
      "From `start` up to `stop`, without it. One number is the stop.", "start"_a,
      "stop"_a = nb::none(), "step"_a = 1, dtype, context);
  define(
      module, "mapped",
      [](const Shape& shape, DType type, const Path& path, uint64_t offset,
         const MaybeContext& in) { return chosen(in).mapped(shape, type, existing(path), offset); },
      "Maps part of a file. The first write makes a private copy.", "shape"_a, "dtype"_a, "path"_a,
      "byte_offset"_a = 0, context);

  nb::class_<Distribution>(module, "Distribution", "What `random` draws from.")
      .def_static("uniform", Distribution::uniform, "low"_a = 0, "high"_a = 1, "In [low, high).")
      .def_static("normal", Distribution::normal, "mean"_a = 0, "deviation"_a = 1, "Gaussian.");
  const auto distribution = "distribution"_a = nb::none();
  define(
      module, "random",
      [](const Tensor& key, const Shape& shape, const std::optional<Distribution>& from, DType type,
         int64_t first) { return random(key, shape, from.value_or(Distribution()), type, first); },
      "Elements `first_index` onward of a key's sequence.", "key"_a, "shape"_a, distribution, dtype,
      "first_index"_a = 0);
  define(
      module, "random",
      [](const Shape& shape, const std::optional<Distribution>& from, DType type,
         const MaybeContext& in, const std::optional<Seed>& seed) {
        const Context place = chosen(in);
        return place.random(shape, from.value_or(Distribution()), seed ? *seed : place.next_seed(),
                            type);
      },
      "Draws with the context's next seed, and by default uniformly from [0, 1).", "shape"_a,
      distribution, dtype, context, "seed"_a = nb::none());
  define(
      module, "random_key",
      [](Seed seed, const MaybeContext& in) { return random_key(chosen(in), seed); },
      "The seed as a tensor, which a replay can replace.", "seed"_a, context);
}

void bind_operators(TensorClass& tensor) {
  const auto unlocked = nb::call_guard<Stoppable>();
  const auto binary = [&](const std::string& name, Binary op, bool reflects) {
    tensor.def(("__" + name + "__").c_str(),
               [op](const Tensor& self, const Operand& other) { return op(self, other); },
               nb::is_operator(), unlocked);
    if (!reflects) return;
    tensor.def(("__r" + name + "__").c_str(),
               [op](const Tensor& self, const Operand& other) { return op(other, self); },
               nb::is_operator(), unlocked);
  };
  using Table = std::initializer_list<std::pair<const char*, Binary>>;
  for (const auto& [name, op] :
       Table{{"add", add}, {"sub", sub}, {"mul", mul}, {"truediv", div}, {"pow", pow}}) {
    binary(name, op, true);
  }
  for (const auto& [name, op] : Table{{"eq", equal},
                                      {"ne", not_equal},
                                      {"lt", less},
                                      {"le", less_equal},
                                      {"gt", greater},
                                      {"ge", greater_equal}}) {
    binary(name, op, false);
  }

  using InPlace = Tensor (*)(const Tensor&, const Operand&);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, InPlace>>{
           {"__iadd__", operator+=}, {"__isub__", operator-=}, {"__imul__", operator*=},
           {"__itruediv__", operator/=}}) {
    // The same object comes back, so that a Parameter stays one.
    tensor.def(
        name,
        [op = op](nb::pointer_and_handle<Tensor> self, const Operand& other) {
          {
            const Released released;
            op(*self.p, other);
          }
          return nb::borrow<nb::typed<nb::object, Tensor>>(self.h);
        },
        nb::is_operator());
  }

  // On integers, NumPy and PyTorch mean bits by these.
  const auto logical = [](const Tensor& x) -> const Tensor& {
    if (x.dtype() == DType::bool_) return x;
    throw nb::type_error("&, |, ^ and ~ take bool tensors; logical_and and the like take any");
  };
  using Logic = Tensor (*)(const Tensor&, const Tensor&);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Logic>>{
           {"__and__", logical_and}, {"__or__", logical_or}, {"__xor__", logical_xor}}) {
    tensor.def(
        name, [=, op = op](const Tensor& a, const Tensor& b) { return op(logical(a), logical(b)); },
        nb::is_operator(), unlocked);
  }
  tensor.def(
            "__invert__", [=](const Tensor& x) { return logical_not(logical(x)); }, unlocked)
      .def("__matmul__", matmul, nb::is_operator(), unlocked)
      .def("__neg__", neg, unlocked)
      .def("__pos__", [](const Tensor& x) { return x; })
      .def("__abs__", abs, unlocked)
      .def("__hash__", [](nb::handle self) { return reinterpret_cast<intptr_t>(self.ptr()); });
}

void bind_parameters(nb::module_& module) {
  nb::class_<BoundParameter, Tensor> type(
      module, "Parameter",
      "A network's tensor. Optimizers, tapes and tied layers all see what is assigned to it.");
  define(
      type, "__init__",
      [](BoundParameter* self, const Tensor& initial, bool buffer) {
        new (self) BoundParameter(buffer ? Parameter::buffer(initial) : Parameter(initial));
      },
      "Takes the tensor's values. A buffer is saved and loaded, but never trained.", "initial"_a,
      nb::kw_only(), "buffer"_a = false);
  type.def_prop_ro("is_buffer",
                   [](const BoundParameter& self) { return self.parameter.is_buffer(); });
  define(
      type, "assign",
      [](const BoundParameter& self, const Tensor& values) { self.parameter.assign(values); },
      "Takes the values of a tensor of the same shape.", "values"_a);
  define(
      type, "freeze", [](const BoundParameter& self) { self.parameter.freeze(); },
      "Stops its training.");
  define(
      type, "freeze",
      [](const BoundParameter& self, const Dims& start, const Dims& stop) {
        self.parameter.freeze({start, stop});
      },
      "Stops the training of one block.", "start"_a, "stop"_a);
  define(
      type, "unfreeze", [](const BoundParameter& self) { self.parameter.unfreeze(); },
      "Lets all of it be trained.");
}

}  // namespace

void bind_tensors(nb::module_& module, TensorClass& tensor) {
  tensor.def_prop_ro("shape", [](const Tensor& self) { return self.shape(); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::element_count, "The number of elements.")
      .def_prop_ro("nbytes", &Tensor::byte_size)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("strides", &Tensor::strides, "In elements, or in blocks if it is quantized.")
      .def_prop_ro("context", [](const Tensor& self) { return self.context(); })
      .def_prop_ro("is_contiguous", &Tensor::is_contiguous)
      .def_prop_ro("is_placeholder", &Tensor::is_placeholder, nb::call_guard<Released>(),
                   "True until the first read or write of lazy storage.")
      .def_prop_ro(
          "T", [](const Tensor& self) { return transpose(self); }, nb::call_guard<Released>(),
          "With the last two dimensions swapped.")
      .def_prop_rw(
          "requires_grad", &Tensor::requires_grad,
          [](const Tensor& self, bool required) { self.set_requires_grad(required); },
          "Whether tapes compute a gradient for it.");
  define(tensor, "detach", &Tensor::detach, "A view that no gradient flows through.");
  define(tensor, "to", &Tensor::to, "The same values in another context.", "context"_a);
  define(tensor, "to", &Tensor::cast, "The same as `cast`.", "dtype"_a);
  bind_factories(module);
  bind_operators(tensor);
  bind_parameters(module);
}

}  // namespace ferrule::python
