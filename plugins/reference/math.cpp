// Elementary functions.
#include <cmath>

#include "map.hpp"

namespace reference::kernels {

void sqrt(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::sqrt(x); });
}

void rsqrt(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return 1 / std::sqrt(x); });
}

void exp(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::exp(x); });
}

void expm1(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::expm1(x); });
}

void log(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::log(x); });
}

void log2(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::log2(x); });
}

void log10(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::log10(x); });
}

void sin(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::sin(x); });
}

void cos(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::cos(x); });
}

void tanh(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::tanh(x); });
}

void erf(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return std::erf(x); });
}

}  // namespace reference::kernels
