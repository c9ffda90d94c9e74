#include "samples/precision.hpp"

#include <cmath>
#include <cstring>
#include <utility>

namespace ferrule::conformance {
namespace {

thread_local Precision current_precision;

bool only_moves_bits(uint32_t slot) {
  return slot == FERRULE_OP_COPY || slot == FERRULE_OP_FILL || slot == FERRULE_OP_GATHER ||
         slot == FERRULE_OP_INDEX_SELECT || slot == FERRULE_OP_UNPACK_BITS ||
         slot == FERRULE_OP_WHERE;
}

bool is_bilinear(uint32_t slot) {
  return slot == FERRULE_OP_MATMUL || slot == FERRULE_OP_LINEAR ||
         (slot >= FERRULE_OP_CONV2D && slot <= FERRULE_OP_CONV2D_WEIGHT_GRAD) ||
         (slot >= FERRULE_OP_LOCALLY_CONNECTED2D &&
          slot <= FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD);
}

/// Whether the value was a denormal of f32.
bool flush(double& value) {
  if (value == 0 || !(std::abs(value) < kSmallestNormal)) return false;
  value = std::copysign(0.0, value);
  return true;
}

/// Undefined if it has no denormal. Those of f16 are normal in f32, where its arithmetic is done.
Tensor flushed(const Tensor& input) {
  if (input.dtype() != DType::f32 && input.dtype() != DType::bf16) return {};
  Values values = values_of(input);
  bool changed = false;
  for (double& value : values) changed = flush(value) || changed;
  return changed ? tensor_of(input.context(), detail::spec_of(input), values) : Tensor();
}

std::optional<detail::Attributes> flushed_attributes(const Sample& sample) {
  detail::Attributes attrs = sample.attrs;
  bool changed = false;
  for (const detail::AttributeField& field : sample.op->attributes) {
    for (size_t index = 0; field.is_real && index < field.count; ++index) {
      std::byte* place = attrs.data() + field.offset + index * sizeof(double);
      double value = 0;
      std::memcpy(&value, place, sizeof(value));
      changed = flush(value) || changed;
      std::memcpy(place, &value, sizeof(value));
    }
  }
  return changed ? std::optional(attrs) : std::nullopt;
}

/// The distance to the nearest number of so many significant bits, within the exponents of f32.
double rounding_distance(double magnitude, int bits) {
  if (magnitude == 0) return 0;
  const double step = std::ldexp(1, std::max(std::ilogb(magnitude), -126) + 1 - bits);
  const double nearest = std::round(magnitude / step) * step;
  return nearest > kLargestF32 ? kInfinite : std::abs(nearest - magnitude);
}

}  // namespace

AssumedPrecision::AssumedPrecision(const Precision& precision)
    : outer_(std::exchange(current_precision, precision)) {}

AssumedPrecision::~AssumedPrecision() { current_precision = outer_; }

const Precision& assumed_precision() { return current_precision; }

double flush_error() { return current_precision.flushes_denormals ? kSmallestNormal : 0; }

std::vector<Sample> flushed_samples(const Sample& sample) {
  const auto slot = static_cast<uint32_t>(sample.op->slot);
  // The condition of `where` is compared with zero.
  const size_t moved_from = slot == FERRULE_OP_WHERE ? 1 : 0;
  const size_t computed = only_moves_bits(slot) ? moved_from : sample.inputs.size();
  std::vector<Sample> samples{sample};
  const auto double_with = [&](const auto& change) {
    for (size_t index = 0, count = samples.size(); index < count; ++index) {
      Sample changed = samples[index];
      change(changed);
      samples.push_back(std::move(changed));
    }
  };
  for (size_t index = 0; index < computed; ++index) {
    const Tensor input = flushed(sample.inputs[index]);
    if (input.defined()) double_with([&](Sample& other) { other.inputs[index] = input; });
  }
  if (const auto attrs = flushed_attributes(sample); attrs && !only_moves_bits(slot)) {
    double_with([&](Sample& other) { other.attrs = *attrs; });
  }
  samples.erase(samples.begin());
  return samples;
}

double largest_flushed_result(uint32_t slot) {
  if (only_moves_bits(slot)) return 0;
  // A device may flush before it rounds, and these can round up to the least normal number.
  const bool rounds = slot == FERRULE_OP_MUL || slot == FERRULE_OP_DIV;
  return rounds ? kSmallestNormal : kSmallestNormal - kSmallestDenormal;
}

// No other type has a scale below the normal range. Its largest code is 6, which a kernel may keep
// as 12 times half the scale.
double largest_flushed_weight(DType dtype) { return dtype == DType::mxfp4 ? 6 * flush_error() : 0; }

double factor_roundoff(uint32_t slot, const Precision& precision) {
  const bool multiplies = is_bilinear(slot) || slot == FERRULE_OP_ATTENTION;
  return multiplies && precision.product_bits != 0 ? std::ldexp(1, -precision.product_bits) : 0;
}

// With each factor's own distance d to its rounded value, a product moves by at most
// da * (|b| + db) + |a| * db. So factors that fit, such as small whole numbers, gain nothing.
void allow_for_rounded_factors(const Evidence& evidence, Values& bounds) {
  const int bits = assumed_precision().product_bits;
  if (bits == 0 || !is_bilinear(evidence.sample.op->slot)) return;
  struct Factor {
    Tensor magnitude, distance, largest;
  };
  const auto factor = [&](const Tensor& input) {
    const detail::TensorSpec spec{input.shape(), DType::f32};
    const Values magnitudes = input.dtype() == DType::bits ? Values(input.element_count(), 1)
                                                           : values_of(finite_magnitudes(input));
    Values distances = magnitudes;
    Values largest = magnitudes;
    for (size_t i = 0; i < magnitudes.size(); ++i) {
      distances[i] = rounding_distance(magnitudes[i], bits);
      largest[i] += distances[i];
    }
    const auto made = [&](const Values& values) {
      return tensor_of(evidence.reference, spec, values);
    };
    return Factor{made(magnitudes), made(distances), made(largest)};
  };
  const Factor a = factor(evidence.sample.inputs[0]);
  const Factor b = factor(evidence.sample.inputs[1]);
  const Values first = evidence.rerun({a.distance, b.largest});
  const Values second = evidence.rerun({a.magnitude, b.distance});
  for (size_t i = 0; i < bounds.size(); ++i) {
    const double error = first[i] + second[i];
    // A factor may overflow as it is rounded.
    bounds[i] = std::isfinite(error) ? bounds[i] + error * (1 + 4 * kRoundoff) : kInfinite;
  }
}

}  // namespace ferrule::conformance
