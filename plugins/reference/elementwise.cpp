// Magnitudes, signs, ranges and thresholds.
#include <cmath>
#include <cstdlib>

#include "map.hpp"

namespace reference::kernels {
namespace {

/// Floats meet a threshold that is rounded to f32, and integers meet it exactly.
double threshold(const Call& call, const FerruleValueAttrs& attrs) {
  return is_integer(call.input().dtype) ? attrs.value : round_to_f32(attrs.value);
}

}  // namespace

void abs(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  if (is_integer(call.input().dtype)) {
    map_wrapping(call, [](auto x) { return x < 0 ? -x : x; });
  } else {
    map(call, [](double x) { return std::abs(x); });
  }
}

void sign(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map_plain(call, [](auto x) { return sign_of(x); });
}

void clamp(const Call& call, const FerruleRangeAttrs& attrs) {
  // A bound beyond an integer dtype's range saturates when it is written.
  const bool integer = is_integer(call.input().dtype);
  const double min = integer ? std::ceil(attrs.min) : round_to_f32(attrs.min);
  const double max = integer ? std::floor(attrs.max) : round_to_f32(attrs.max);
  map_plain(call, [=](auto x) -> decltype(x) {
    if (x < min) return min;
    return x > max ? max : x;
  });
}

void clamp_grad(const Call& call, const FerruleRangeAttrs& attrs) {
  const double min = round_to_f32(attrs.min);
  const double max = round_to_f32(attrs.max);
  map<2>(call, [=](double upstream, double x) { return min <= x && x <= max ? upstream : 0; });
}

void lt(const Call& call, const FerruleValueAttrs& attrs) {
  const double value = threshold(call, attrs);
  map_plain(call, [=](auto x) { return x < value ? 1 : 0; });
}

void ge(const Call& call, const FerruleValueAttrs& attrs) {
  const double value = threshold(call, attrs);
  map_plain(call, [=](auto x) { return x >= value ? 1 : 0; });
}

}  // namespace reference::kernels
