// The ops without a struct of options. Most are methods of a tensor too.
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

template <class Function>
struct Described {
  const char* name;
  Function* function;
  const char* doc;
};

struct Ops {
  /// A function of `x`, and the method of the same name.
  template <class Function, class... Arguments>
  void both(const char* name, Function function, const char* doc,
            const Arguments&... arguments) const {
    define(module, name, function, doc, "x"_a, arguments...);
    define(tensor, name, function, doc, arguments...);
  }

  nb::module_& module;
  TensorClass& tensor;
};

void bind_elementwise(const Ops& ops) {
  for (const auto& [name, function, doc] : std::initializer_list<Described<Tensor(const Tensor&)>>{
           {"abs", abs, "The magnitude."},
           {"sign", sign, "-1, 0 or 1, with no gradient."},
           {"neg", neg, "-x"},
           {"isnan", isnan, "True where x is NaN."},
           {"isinf", isinf, "True where x is infinite."},
           {"logical_not", logical_not, "True where x is zero."},
           {"floor", floor, "Rounds down."},
           {"ceil", ceil, "Rounds up."},
           {"trunc", trunc, "Rounds toward zero."},
           {"round", round, "Rounds to the nearest integer, and halves to the even one."},
           {"sqrt", sqrt, "The square root."},
           {"rsqrt", rsqrt, "1 / sqrt(x)"},
           {"exp", exp, "e to the power of x."},
           {"expm1", expm1, "exp(x) - 1, which stays accurate near zero."},
           {"log", log, "The natural logarithm."},
           {"log2", log2, "The logarithm to base 2."},
           {"log10", log10, "The logarithm to base 10."},
           {"sin", sin, "The sine, of radians."},
           {"cos", cos, "The cosine, of radians."},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"erf", erf, "The error function."},
           {"relu", relu, "max(x, 0)"},
           {"sigmoid", sigmoid, "1 / (1 + exp(-x))"},
           {"silu", silu, "x * sigmoid(x)"},
           {"nonzero", nonzero, "[count, rank]: the position of each element that is not zero."},
           {"copy", copy, "A contiguous copy."},
           {"contiguous", contiguous, "x itself if it is contiguous, and otherwise a copy."},
           {"binarize", binarize, "sign(x) * mean(|x|), with a straight-through gradient."},
           {"pack_bits", pack_bits, "One bit for each element, which is set where x > 0."}}) {
    ops.both(name, function, doc);
  }
  for (const auto& [name, function, doc] :
       std::initializer_list<Described<Tensor(const Operand&, const Operand&)>>{
           {"add", add, "a + b"},
           {"sub", sub, "a - b"},
           {"mul", mul, "a * b"},
           {"div", div, "a / b. Integers with integers divide toward zero."},
           {"pow", pow, "a ** b"},
           {"maximum", maximum, "The larger of each pair."},
           {"minimum", minimum, "The smaller of each pair."},
           {"eq", eq, "1 where a == b and 0 elsewhere, in their dtype."},
           {"equal", equal, "a == b, as bool."},
           {"not_equal", not_equal, "a != b, as bool."},
           {"less", less, "a < b, as bool."},
           {"less_equal", less_equal, "a <= b, as bool."},
           {"greater", greater, "a > b, as bool."},
           {"greater_equal", greater_equal, "a >= b, as bool."}}) {
    define(ops.module, name, function, doc, "a"_a, "b"_a);
    define(
        ops.tensor, name, [op = function](const Tensor& a, const Operand& b) { return op(a, b); },
        doc, "b"_a);
  }
  for (const auto& [name, function, doc] :
       std::initializer_list<Described<Tensor(const Tensor&, const Tensor&)>>{
           {"logical_and", logical_and, "True where neither is zero."},
           {"logical_or", logical_or, "True where either is not zero."},
           {"logical_xor", logical_xor, "True where exactly one is zero."},
           {"matmul", matmul, "The matrix product, batched and broadcast."}}) {
    define(ops.module, name, function, doc, "a"_a, "b"_a);
    define(ops.tensor, name, function, doc, "b"_a);
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto min = "min"_a.sig("-1e999") = -kInfinity;
  const auto max = "max"_a.sig("1e999") = kInfinity;
  ops.both("clamp", clamp, "Limits each element to [min, max].", min, max);
  ops.both("clamp_in_place", clamp_in_place, "Writes clamp(x) to x.", min, max);
  ops.both("fill_in_place", fill_in_place, "Sets every element.", "value"_a);
  ops.both("lt", lt, "1 where x < value and 0 elsewhere, in x's dtype.", "value"_a);
  ops.both("ge", ge, "1 where x >= value and 0 elsewhere, in x's dtype.", "value"_a);
  ops.both("leaky_relu", leaky_relu, "Scales the negative elements.", "negative_slope"_a = 0.01);
  ops.both("elu", elu, "x where x > 0, and alpha * expm1(x) elsewhere.", "alpha"_a = 1.0);
  ops.both("gelu", gelu, "x times the normal distribution function of x.", "form"_a = Gelu::exact);
  ops.both("cast", ferrule::cast, "Converts; into integers, toward zero and saturating.",
           "dtype"_a);
  ops.both("unpack_bits", unpack_bits, "Each clear bit becomes `zero`, and each set one `one`.",
           "zero"_a = 0.0, "one"_a = 1.0, "dtype"_a = DType::f32);
  define(ops.module, "where", where, "a where the condition is not zero, and b elsewhere.",
         "condition"_a, "a"_a, "b"_a);
}

void bind_reductions(const Ops& ops) {
  const auto keepdim = "keepdim"_a = false;
  for (const auto& [name, function, doc] :
       std::initializer_list<Described<Tensor(const Tensor&, const Dims&, bool)>>{
           {"sum", sum, "The sum over `dim`, or over all. That of bool or 8 bits is i32."},
           {"mean", mean, "The mean over `dim`, or over all."},
           {"amax", amax, "The largest over `dim`, or over all."},
           {"amin", amin, "The smallest over `dim`, or over all."},
           {"prod", prod, "The product over `dim`, or over all."},
           {"logsumexp", logsumexp, "log(sum(exp(x))) without overflow, over `dim` or over all."},
           {"any", any, "Whether any is not zero, over `dim` or over all."},
           {"all", all, "Whether none is zero, over `dim` or over all."}}) {
    ops.both(name, function, doc, "dim"_a = Dims(), keepdim);
  }
  ops.both(
      "var",
      [](const Tensor& x, const Dims& dims, bool keeps, double correction) {
        return var(x, dims, {keeps, correction});
      },
      "The variance over `dim`, or over all.", "dim"_a = Dims(), keepdim,
      "correction"_a = VarOptions().correction);
  for (const auto& [name, function, doc] :
       std::initializer_list<Described<Tensor(const Tensor&, int64_t, bool)>>{
           {"argmax", argmax, "The i32 index of the first largest, along `dim` or among all."},
           {"argmin", argmin, "The i32 index of the first smallest, along `dim` or among all."}}) {
    const auto find = [op = function](const Tensor& x, std::optional<int64_t> dim, bool keeps) {
      if (dim) return op(x, *dim, keeps);
      const Tensor index = op(reshape(x, {x.element_count()}), 0, false);
      return keeps ? reshape(index, Shape(std::vector<int64_t>(x.rank(), 1))) : index;
    };
    ops.both(name, find, doc, "dim"_a = nb::none(), keepdim);
  }
  ops.both("cumsum", cumsum, "The running sum.", "dim"_a);
  ops.both("cumprod", cumprod, "The running product.", "dim"_a);

  const auto last = "dim"_a = -1;
  ops.both("softmax", softmax, "exp(x) / sum(exp(x))", last);
  ops.both("log_softmax", log_softmax, "x - logsumexp(x)", last);
  ops.both("argsort", argsort, "The i32 indices that sort x, stably.", last,
           "descending"_a = false);
  ops.both(
      "sort",
      [](const Tensor& x, int64_t dim, bool descending) {
        const Sorted sorted = sort(x, dim, descending);
        return std::pair(sorted.values, sorted.indices);
      },
      "The values in order, and their i32 indices.", last, "descending"_a = false);
  ops.both(
      "topk",
      [](const Tensor& x, int64_t k, int64_t dim, bool largest) {
        const Sorted sorted = topk(x, k, dim, largest);
        return std::pair(sorted.values, sorted.indices);
      },
      "The k largest or smallest values in order, and their i32 indices.", "k"_a, last,
      "largest"_a = true);
}

void bind_movement(const Ops& ops) {
  for (const auto& [name, function, doc] :
       std::initializer_list<Described<Tensor(const Tensor&, const Dims&)>>{
           {"reshape", reshape, "A view, or else a copy. One extent may be -1."},
           {"broadcast", broadcast, "A view that repeats dimensions of 1."},
           {"permute", permute, "A view with the dimensions in this order."},
           {"tile", tile, "Repeats x, with a count for each of the last dimensions."},
           {"flip", flip, "Reverses these dimensions."}}) {
    const std::string_view op = name;
    ops.both(name, function, doc,
             nb::arg(op == "tile"                      ? "counts"
                     : op == "permute" || op == "flip" ? "dims"
                                                       : "shape"));
    ops.tensor.def(
        name,
        [apply = function](const Tensor& x, const nb::args& numbers) {
          const std::optional<Dims> dims = shape_from(numbers);
          if (!dims) throw nb::next_overload();
          const Stoppable stoppable;
          return apply(x, *dims);
        },
        nb::sig(("def " + std::string(name) + "(self, *each: int) -> Tensor").c_str()), doc);
  }
  const auto first = "dim"_a = 0;
  ops.both("flatten", flatten, "Joins a run of dimensions.", "first"_a = 0, "last"_a = -1);
  ops.both("squeeze", squeeze, "Removes a dimension of 1.", "dim"_a);
  ops.both("unsqueeze", unsqueeze, "Adds a dimension of 1.", "dim"_a);
  ops.both("transpose", transpose, "Swaps two dimensions.", "first"_a = -2, "second"_a = -1);
  ops.both("slice", ferrule::slice, "A view of a range.", "dim"_a, "start"_a, "stop"_a,
           "step"_a = 1);
  ops.both("slice_block", slice_block, "A view of ranges of the leading dimensions.", "start"_a,
           "stop"_a, "step"_a = Dims());
  ops.both("split", split, "Views of `size`; the last may be shorter.", "size"_a, first);
  ops.both("unfold", unfold, "Sliding windows, as a new last dimension.", "dim"_a, "size"_a,
           "step"_a);
  ops.both("slice_write", slice_write, "A copy of x with `source` written at `start`.", "source"_a,
           "start"_a = Dims());
  ops.both("slice_write_in_place", slice_write_in_place, "Writes `source` into x at `start`.",
           "source"_a, "start"_a = Dims());
  ops.both("gather", gather, "The element at each index along `dim`.", "index"_a, "dim"_a);
  ops.both("index_select", index_select, "The slices at a list of indices.", "index"_a, first);
  ops.both("scatter_add", scatter_add, "A copy of x with each value added at its index.", "index"_a,
           "values"_a, "dim"_a);
  ops.both("tril", tril, "Zeros each matrix above a diagonal.", "diagonal"_a = 0);
  ops.both("triu", triu, "Zeros each matrix below a diagonal.", "diagonal"_a = 0);
  define(ops.module, "concat", concat, "Joins tensors along a dimension.", "parts"_a, first);
  define(ops.module, "stack", stack, "Joins tensors along a new dimension.", "parts"_a, first);
}

}  // namespace

void bind_ops(nb::module_& module, TensorClass& tensor) {
  const Ops ops{module, tensor};
  bind_elementwise(ops);
  bind_reductions(ops);
  bind_movement(ops);
}

}  // namespace ferrule::python
