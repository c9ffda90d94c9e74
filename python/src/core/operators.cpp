#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

/// The other side of an operator. If that declined an array, Python would let NumPy compute the
/// result outside the tape, or make `==` a plain False.
struct OtherSide {
  operator const Operand&() const {
    if (operand) return *operand;
    throw nb::type_error(
        "an operator takes a tensor, or a number that a double holds; convert with ferrule.tensor");
  }
  const Tensor& tensor() const {
    const Tensor* held = static_cast<const Operand&>(*this).tensor();
    if (held == nullptr) throw nb::type_error("this operator takes two tensors");
    return *held;
  }

  std::optional<Operand> operand;
};

}  // namespace
}  // namespace ferrule::python

template <>
struct nanobind::detail::type_caster<ferrule::python::OtherSide>
    : ferrule::python::ValueCaster<ferrule::python::OtherSide> {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind finds it by its name.
  static constexpr auto Name = make_caster<ferrule::Operand>::Name;

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<ferrule::Operand> operand;
    const bool is_operand = operand.from_python(source, flags, cleanup);
    value = {std::move(operand.value)};
    return is_operand || PyNumber_Check(source.ptr()) != 0 || hasattr(source, "__array__") ||
           PyList_Check(source.ptr()) || PyTuple_Check(source.ptr());
  }
};

namespace ferrule::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);
template <class Function>
using Table = std::initializer_list<std::pair<std::string, Function>>;

/// Python's `/` never truncates.
Tensor true_divide(const Operand& a, const Operand& b) {
  const auto is_real = [](const Operand& x) {
    return x.tensor() != nullptr && is_float(x.tensor()->dtype());
  };
  if (is_real(a) || is_real(b)) return div(a, b);
  const auto widened = [](const Operand& x) {
    return x.tensor() != nullptr ? Operand(x.tensor()->cast(DType::f32)) : x;
  };
  return div(widened(a), widened(b));
}

template <class Function>
void define_operator(TensorClass& tensor, const std::string& name, Function function) {
  tensor.def(("__" + name + "__").c_str(), function, nb::is_operator(),
             nb::call_guard<Stoppable>());
}

void bind_arithmetic(TensorClass& tensor) {
  for (const auto& [name, op] : Table<Binary>{
           {"add", add}, {"sub", sub}, {"mul", mul}, {"truediv", true_divide}, {"pow", pow}}) {
    define_operator(tensor, name,
                    [op = op](const Tensor& x, const OtherSide& other) { return op(x, other); });
    define_operator(tensor, "r" + name,
                    [op = op](const Tensor& x, const OtherSide& other) { return op(other, x); });
  }
  define_operator(tensor, "matmul", [](const Tensor& x, const OtherSide& other) {
    return matmul(x, other.tensor());
  });
  define_operator(tensor, "rmatmul", [](const Tensor& x, const OtherSide& other) {
    return matmul(other.tensor(), x);
  });
  define_operator(tensor, "neg", neg);
  define_operator(tensor, "abs", abs);
  define_operator(tensor, "pos", [](const Tensor& x) { return x; });
}

void bind_assignments(TensorClass& tensor) {
  const auto assign_quotient = [](const Tensor& x, const Operand& other) {
    if (!is_float(x.dtype())) throw nb::type_error("the result of /= needs a float tensor");
    return x /= other;
  };
  const auto assign_power = [](const Tensor& x, const Operand& other) {
    slice_write_in_place(x, pow(copy(x), other));
    return x;
  };
  for (const auto& [name, op] : Table<Tensor (*)(const Tensor&, const Operand&)>{
           {"__iadd__", operator+=}, {"__isub__", operator-=}, {"__imul__", operator*=},
           {"__itruediv__", assign_quotient}, {"__ipow__", assign_power}}) {
    // The same object comes back, so that a Parameter stays one.
    const auto assign = [op = op](nb::pointer_and_handle<Tensor> self, const OtherSide& other) {
      {
        const Released released;
        op(*self.p, other);
      }
      return nb::borrow<nb::typed<nb::object, Tensor>>(self.h);
    };
    tensor.def(name.c_str(), assign, nb::is_operator());
  }
}

/// On integers, NumPy and PyTorch mean bits by these operators.
Tensor truths(const Tensor& x) {
  if (x.dtype() == DType::bool_) return x;
  throw nb::type_error("&, |, ^ and ~ take bool tensors; logical_and and the like take any");
}

}  // namespace

void bind_operators(TensorClass& tensor) {
  bind_arithmetic(tensor);
  bind_assignments(tensor);
  for (const auto& [name, op] : Table<Binary>{{"eq", equal},
                                              {"ne", not_equal},
                                              {"lt", less},
                                              {"le", less_equal},
                                              {"gt", greater},
                                              {"ge", greater_equal}}) {
    define_operator(tensor, name,
                    [op = op](const Tensor& x, const OtherSide& other) { return op(x, other); });
  }
  for (const auto& [name, op] : Table<Tensor (*)(const Tensor&, const Tensor&)>{
           {"and", logical_and}, {"or", logical_or}, {"xor", logical_xor}}) {
    define_operator(tensor, name, [op = op](const Tensor& x, const OtherSide& other) {
      return op(truths(x), truths(other.tensor()));
    });
  }
  define_operator(tensor, "invert", [](const Tensor& x) { return logical_not(truths(x)); });
  tensor.def("__hash__", [](nb::handle self) { return reinterpret_cast<intptr_t>(self.ptr()); });
  // So that `array * tensor` comes here too.
  tensor.attr("__array_ufunc__") = nb::none();
}

}  // namespace ferrule::python
