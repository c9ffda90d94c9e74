// Elementwise arithmetic and selection.
#include <cmath>
#include <stdexcept>

#include "map.hpp"

namespace reference::kernels {

void neg(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_wrapping(call, [](auto x) { return -x; });
}

void add(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_wrapping<2>(call, [](auto a, auto b) { return a + b; });
}

void sub(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_wrapping<2>(call, [](auto a, auto b) { return a - b; });
}

void mul(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_wrapping<2>(call, [](auto a, auto b) { return a * b; });
}

void div(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  if (is_integer(call.output().dtype)) {
    // Checked first, so that a failed division in place leaves its operands as they were.
    for_each_value(call.input(1), [](double divisor) {
      if (divisor == 0) throw std::invalid_argument("integer division by zero");
    });
  }
  map_wrapping<2>(call, [](auto a, auto b) { return a / b; });
}

void pow(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map<2>(call, [](double base, double exponent) { return std::pow(base, exponent); });
}

void maximum(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_plain<2>(call, [](auto a, auto b) { return std::isnan(a) || a > b ? a : b; });
}

void minimum(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_plain<2>(call, [](auto a, auto b) { return std::isnan(a) || a < b ? a : b; });
}

void eq(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_plain<2>(call, [](auto a, auto b) { return a == b ? 1 : 0; });
}

void where(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_plain<3>(call, [](auto condition, auto a, auto b) { return condition != 0 ? a : b; });
}

}  // namespace reference::kernels
