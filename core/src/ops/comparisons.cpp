// Comparisons and logic. They are composed of slots that give 0 or 1 in their operands' dtype.
#include <cmath>

#include "ops/common.hpp"

namespace ferrule {

using namespace detail;

namespace {

/// Either two tensors, or a tensor and a number.
struct Compared {
  Compared(std::string_view op, const Operand& a, const Operand& b) {
    if (a.tensor() == nullptr && b.tensor() == nullptr) {
      refuse("{}: at least one operand must be a tensor", op);
    }
    number_is_first = a.tensor() == nullptr;
    number = (number_is_first ? a : b).number();
    x = numeric((number_is_first ? b : a).tensor()->detach());
    require_plain(op, x);
    if (number_is_first || b.tensor() == nullptr) {
      fit_number(op);
      return;
    }
    require_same_dtype(op, *a.tensor(), *b.tensor());
    y = numeric(b.tensor()->detach());
    broadcast_shapes(op, x.shape(), y.shape());
  }

  void fit_number(std::string_view op) {
    if (x.dtype() == DType::i64 && std::abs(number) >= 0x1p53 && std::abs(number) <= 0x1p63) {
      refuse("{}: a number as large as {} may have been rounded; make the i64 with from_data", op,
             number);
    }
    // As in PyTorch, it is rounded to f16 or bf16.
    if (!is_float(x.dtype()) || x.dtype() == DType::f32) return;
    y = filled(x.context(), {{}, x.dtype()}, number);
    if (number_is_first) std::swap(x, y);
  }

  Tensor at_most_number() const {
    return is_float(x.dtype()) ? ge(-x, -number) : lt(x, std::floor(number) + 1);
  }
  Tensor above_number() const {
    return is_float(x.dtype()) ? lt(-x, -number) : ge(x, std::floor(number) + 1);
  }

  Tensor same() const {
    if (y.defined()) return eq(x, y);
    // An integer's dtype may lack the number.
    return is_float(x.dtype()) ? eq(x, number) : ge(x, number) * at_most_number();
  }
  // The maximum of anything and NaN is NaN, which equals nothing.
  Tensor at_most() const {
    if (y.defined()) return eq(maximum(x, y), y);
    return number_is_first ? ge(x, number) : at_most_number();
  }
  Tensor below() const {
    if (y.defined()) return at_most() - same();
    return number_is_first ? above_number() : lt(x, number);
  }

  Tensor x;
  Tensor y;
  double number;
  bool number_is_first;
};

Tensor from_flags(const Tensor& flags) { return as_bool(cast(flags, DType::u8)); }
Tensor to_flags(const Tensor& x) { return numeric(cast(x, DType::bool_)); }

}  // namespace

Tensor equal(const Operand& a, const Operand& b) {
  return from_flags(Compared("equal", a, b).same());
}

Tensor not_equal(const Operand& a, const Operand& b) {
  return from_flags(lt(Compared("not_equal", a, b).same(), 1));
}

Tensor less(const Operand& a, const Operand& b) {
  return from_flags(Compared("less", a, b).below());
}

Tensor less_equal(const Operand& a, const Operand& b) {
  return from_flags(Compared("less_equal", a, b).at_most());
}

// NOLINTBEGIN(readability-suspicious-call-argument): a > b is b < a
Tensor greater(const Operand& a, const Operand& b) {
  return from_flags(Compared("greater", b, a).below());
}

Tensor greater_equal(const Operand& a, const Operand& b) {
  return from_flags(Compared("greater_equal", b, a).at_most());
}
// NOLINTEND(readability-suspicious-call-argument)

Tensor isnan(const Tensor& x) { return not_equal(x, x); }
Tensor isinf(const Tensor& x) { return greater_equal(abs(numeric(x)), kInfinity); }

Tensor logical_not(const Tensor& x) { return as_bool(lt(to_flags(x), 1)); }

Tensor logical_and(const Tensor& a, const Tensor& b) {
  return composed("logical_and", [&] { return as_bool(minimum(to_flags(a), to_flags(b))); });
}

Tensor logical_or(const Tensor& a, const Tensor& b) {
  return composed("logical_or", [&] { return as_bool(maximum(to_flags(a), to_flags(b))); });
}

Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return composed("logical_xor", [&] { return not_equal(to_flags(a), to_flags(b)); });
}

Tensor any(const Tensor& x, const Dims& dims, bool keepdim) {
  const Tensor flags = cast(x, DType::bool_);
  // The maximum of nothing is an error, and the sum of many could wrap.
  return composed("any", [&] {
    return x.element_count() == 0 ? cast(sum(flags, dims, keepdim), DType::bool_)
                                  : amax(flags, dims, keepdim);
  });
}

Tensor all(const Tensor& x, const Dims& dims, bool keepdim) {
  return composed("all", [&] { return logical_not(any(logical_not(x), dims, keepdim)); });
}

}  // namespace ferrule
