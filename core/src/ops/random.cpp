#include <cmath>

#include "device/housekeeping.hpp"
#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kRandomFields{
    FERRULE_FIELD(FerruleRandomAttrs, normal), FERRULE_FIELD(FerruleRandomAttrs, offset),
    FERRULE_FIELD(FerruleRandomAttrs, scale), FERRULE_FIELD(FerruleRandomAttrs, first_index)};

const TensorSpec& key_spec() {
  static const TensorSpec kKey{{4}, DType::i32};
  return kKey;
}

/// Undefined unless a device can write the words itself.
Tensor key_on_device(const Context& context, const std::array<uint32_t, 4>& words) {
  Tensor key;
  if (!fill_on_device(context, key_spec(), static_cast<int32_t>(words[0]), key)) return {};
  for (size_t index = 1; index < words.size(); ++index) {
    Tensor word = strided_view(key, {1}, {1}, static_cast<int64_t>(index));
    if (!fill_on_device(context, spec_of(word), static_cast<int32_t>(words[index]), word))
      return {};
  }
  return key;
}

TensorSpec infer_random(const OpCall& call) {
  const auto attrs = call.attrs.as<FerruleRandomAttrs>();
  const TensorSpec& result = requested(call);
  if (spec_of(call.inputs[0]) != key_spec()) {
    refuse("random: the key must be i32[4], as from random_key, but is {}", call.inputs[0]);
  }
  if (!is_float(result.dtype)) refuse("random: it draws floats, not {}", result.dtype);
  if (!std::isfinite(attrs.offset) || !std::isfinite(attrs.scale) || attrs.scale < 0) {
    refuse("random: offset {} and scale {} must be finite, and the scale not negative",
           attrs.offset, attrs.scale);
  }
  if (attrs.first_index < 0 ||
      attrs.first_index > std::numeric_limits<int64_t>::max() - result.shape.element_count()) {
    refuse("random: first_index {} is out of range", attrs.first_index);
  }
  return result;
}

}  // namespace

constexpr OpDefinition random_op{.name = "random",
                                 .slot = FERRULE_OP_RANDOM,
                                 .attributes = kRandomFields,
                                 .infer = infer_random,
                                 .flops = no_flops};

}  // namespace detail

using namespace detail;

Tensor random_key(const Context& context, Seed seed) {
  const std::array words{static_cast<uint32_t>(seed.value), static_cast<uint32_t>(seed.value >> 32),
                         static_cast<uint32_t>(seed.stream),
                         static_cast<uint32_t>(seed.stream >> 32)};
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  Tensor key = key_on_device(context, words);
  if (!key.defined()) key = from_bytes(context, key_spec(), bytes);
  if (!key.is_placeholder()) storage_of(key).remember(bytes);
  return key;
}

Tensor random(const Tensor& key, const Shape& shape, const Distribution& distribution, DType dtype,
              int64_t first_index) {
  return run(random_op, {key},
             FerruleRandomAttrs{.normal = distribution.kind == Distribution::Kind::normal ? 1 : 0,
                                .offset = distribution.offset,
                                .scale = distribution.scale,
                                .first_index = first_index},
             {shape, dtype});
}

}  // namespace ferrule
