#include <algorithm>
#include <cmath>
#include <optional>

#include "common/walk.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

using Wide = std::array<uint32_t, 4>;

constexpr int kDrawBits = 24;

/// The exponent of a unit in which the offset and every product of the scale with a draw are whole
/// numbers, and their sum is below 2^127. There is none if one term is 2^48 times the other or so.
std::optional<int> common_unit(double offset, double scale) {
  if (!std::isfinite(offset) || !std::isfinite(scale)) return std::nullopt;
  const double largest = std::max(std::abs(offset), std::abs(scale));
  const int unit = largest == 0 ? 0 : std::ilogb(largest) - 125;
  const auto is_whole = [](double value, int exponent) {
    return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent) == value;
  };
  if (!is_whole(offset, unit) || !is_whole(scale, unit + kDrawBits)) return std::nullopt;
  return unit;
}

Wide in_units(double value, int exponent) {
  Wide words{};
  for (int i = 0; i < 4; ++i) {
    words[i] =
        static_cast<uint32_t>(std::fmod(std::ldexp(std::abs(value), -exponent - 32 * i), 0x1p32));
  }
  return words;
}

bool random(Encoder& encoder) {
  const auto& attrs = encoder.attrs<FerruleRandomAttrs>();
  const FerruleTensor& key = encoder.input();
  const FerruleTensor& y = encoder.output();
  const bool normal = attrs.normal != 0;
  const std::optional<int> unit = common_unit(attrs.offset, attrs.scale);
  if (!is_float(y.dtype) || (!normal && !unit)) return false;
  const struct {
    Wide offset_units, scale_units;
    Address result, key;
    Stride key_step;
    int64_t first_index;
    Walk walk;
    int32_t unit_exponent;
    float offset, scale;
  } parameters{unit ? in_units(attrs.offset, *unit) : Wide{},
               unit ? in_units(attrs.scale, *unit + kDrawBits) : Wide{},
               encoder.write(y),
               encoder.read(key),
               stride(key, 0),
               attrs.first_index,
               Walk(merged(dims_of({&y}))),
               unit.value_or(0),
               static_cast<float>(attrs.offset),
               static_cast<float>(attrs.scale)};
  const uint32_t count = parameters.walk.count;
  encoder.dispatch(shaders::random,
                   {.groups = ceil_div(count, kThreads),
                    .constants = {dtype_of(y), normal},
                    .work = 128.0 * count},
                   parameters);
  return true;
}

const Slots kRandomSlots({FERRULE_OP_RANDOM}, random);

}  // namespace
}  // namespace vulkan
