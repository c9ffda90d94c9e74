#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

using Number = std::variant<int64_t, double>;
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
      [](Number start, std::optional<Number> stop, Number step, std::optional<DType> type,
         const MaybeContext& in) {
        const std::array<Number, 3> given{stop ? start : int64_t{0}, stop.value_or(start), step};
        const auto at = [&](size_t index) {
          return std::visit([](auto number) { return static_cast<double>(number); }, given[index]);
        };
        const bool is_whole =
            std::ranges::all_of(given, [](Number x) { return std::holds_alternative<int64_t>(x); });
        return arange(chosen(in), at(0), at(1), at(2),
                      type.value_or(is_whole ? DType::i32 : DType::f32));
      },
      "From `start` up to `stop`, without it. One number is the stop. Integers give i32.",
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, "dtype"_a = nb::none(), context);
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
  bind_parameters(module);
}

}  // namespace ferrule::python
