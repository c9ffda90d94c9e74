#include "expectation.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ferrule/tape.hpp"
#include "registry/layers.hpp"
#include "registry/locations.hpp"
#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

bool is_narrow(DType dtype) { return is_float(dtype) && dtype != DType::f32; }

/// Turns bounds on f32 results into bounds on those results rounded to `values`' dtype. Rounding is
/// monotonic, so most become 0: only a result close to a tie may round either way. One close to
/// the largest finite value may overflow.
void allow_for_rounding(Values& bounds, const Values& want, const Tensor& values) {
  const auto rounded = [&](double direction) {
    Values ends = want;
    for (size_t i = 0; i < ends.size(); ++i) ends[i] += direction * bounds[i];
    return values_of(tensor_of(values.context(), detail::spec_of(values), ends));
  };
  const Values lowest = rounded(-1);
  const Values highest = rounded(1);
  for (size_t i = 0; i < bounds.size(); ++i) {
    if (bounds[i] == kInfinite) continue;
    bounds[i] = lowest[i] < highest[i] ? highest[i] - lowest[i] : 0;
  }
}

Expectation bounded(const Context& reference, const Sample& wide, size_t output,
                    const Tensor& result, DType dtype) {
  const Values want = values_of(result);
  Expectation expectation{result.dtype() == dtype ? result : result.cast(dtype)};
  if (want.empty()) return expectation;
  const Evidence evidence{reference, wide, output, want};
  Values bounds = bound_rule(wide.op->slot)(evidence);
  allow_for_rounded_factors(evidence, bounds);
  for (size_t i = 0; i < bounds.size(); ++i) {
    if (!std::isfinite(want[i])) {
      if (bounds[i] != kInfinite) bounds[i] = 0;
    } else if (std::isnan(bounds[i])) {
      throw Error(fmt::format("conformance: the bound rule of {} gave NaN", wide.op->name));
    }
  }
  if (is_narrow(dtype) && !bounds.empty()) allow_for_rounding(bounds, want, expectation.values);
  expectation.bounds = std::move(bounds);
  return expectation;
}

std::vector<Expectation> expect_as_given(const Context& reference, const Sample& sample) {
  const bool has_rule = bound_rule(sample.op->slot) != nullptr && is_float(sample.result.dtype);
  Sample wide = sample;
  for (Tensor& input : wide.inputs) {
    input = input.to(reference);
    if (has_rule && is_narrow(input.dtype())) input = input.cast(DType::f32);
  }
  if (has_rule) wide.result.dtype = DType::f32;

  std::vector<Expectation> expectations;
  for (const Tensor& result : evaluate(reference, wide)) {
    const size_t output = expectations.size();
    const DType dtype = output == 0 ? sample.result.dtype : result.dtype();
    expectations.push_back(has_rule ? bounded(reference, wide, output, result, dtype)
                                    : Expectation{result});
  }
  return expectations;
}

std::string position_of(size_t flat, const Shape& shape) {
  Dims position = shape;
  auto rest = static_cast<int64_t>(flat);
  for (int dim = shape.rank() - 1; dim >= 0; --dim) {
    position[dim] = rest % shape[dim];
    rest /= shape[dim];
  }
  return to_string(position);
}

/// Doubles would take neighbours for equal.
std::string first_i64_mismatch(const Tensor& got, const Tensor& want) {
  const std::vector<int64_t> got_values = got.to_vector<int64_t>();
  const std::vector<int64_t> want_values = want.to_vector<int64_t>();
  const auto [ours, theirs] = std::ranges::mismatch(got_values, want_values);
  return fmt::format("element {}: got {}, want {} exactly",
                     position_of(ours - got_values.begin(), want.shape()), *ours, *theirs);
}

bool agrees(double got, double want, std::optional<double> bound) {
  if (bound == kInfinite) return true;
  if (std::isnan(want)) return std::isnan(got);
  if (got == want) return bound || std::signbit(got) == std::signbit(want);
  return bound && std::abs(got - want) <= *bound;
}

std::optional<double> bound_of(const Expectation& expectation, size_t element) {
  return expectation.bounds.empty() ? std::nullopt : std::optional(expectation.bounds.at(element));
}

/// Two zeros must still have one sign, and a normal number never stands for a smaller one.
bool agrees_when_flushed(double got, double want, double flushed_up_to) {
  return flushed_up_to != 0 && (got != 0 || want != 0) && std::abs(got) < kSmallestNormal &&
         std::abs(want) <= flushed_up_to;
}

/// A bit may have either state where its bound is infinite, as the sign of a result close to 0 may.
void copy_unbounded_bits(std::span<const std::byte> from, const Expectation& expectation,
                         std::span<std::byte> to) {
  const auto width = static_cast<size_t>(expectation.values.shape(-1));
  const size_t row_bytes = byte_size({expectation.values.shape(-1)}, DType::bits);
  for (size_t i = 0; i < expectation.bounds.size(); ++i) {
    if (expectation.bounds[i] != kInfinite) continue;
    const size_t byte = i / width * row_bytes + i % width / 8;
    to[byte] ^= (to[byte] ^ from[byte]) & (std::byte{1} << (i % width % 8));
  }
}

}  // namespace

std::vector<std::byte> bytes_of(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.byte_size());
  tensor.read_bytes(bytes);
  return bytes;
}

Context open_reference() {
  // No later layer is read: one that redefined the reference would redefine what is right.
  registry::Layers layers{.installed = registry::installed_directory()};
  registry::read_layer(layers.installed / "backends.toml", layers);
  return Context::from_registry({.backends = layers.backends, .chain = {"reference"}},
                                {.threads = 1});
}

std::vector<Expectation> expect(const Context& reference, const Sample& sample,
                                const Precision& precision) {
  const Tape::Pause pause;
  const AssumedPrecision assumed(precision);
  std::vector<Expectation> expectations = expect_as_given(reference, sample);
  if (!precision.flushes_denormals) return expectations;
  for (const Sample& flushed : flushed_samples(sample)) {
    std::vector<Expectation> others = expect_as_given(reference, flushed);
    for (size_t output = 0; output < others.size(); ++output) {
      expectations[output].alternatives.push_back(std::move(others[output]));
    }
  }
  for (Expectation& one : expectations) one.flushed_up_to = largest_flushed_result(sample.op->slot);
  return expectations;
}

std::optional<std::string> first_mismatch(const Tensor& got, const Expectation& expectation) {
  const Tape::Pause pause;
  const Tensor& want = expectation.values;
  if (detail::spec_of(got) != detail::spec_of(want)) {
    return fmt::format("got {}, want {}", to_string(got), to_string(want));
  }
  std::vector<std::byte> got_bytes = bytes_of(got);
  const std::vector<std::byte> want_bytes = bytes_of(want);
  if (got_bytes.empty() ||
      std::memcmp(got_bytes.data(), want_bytes.data(), got_bytes.size()) == 0) {
    return std::nullopt;
  }
  if (block_elements(want.dtype()) > 1) {
    if (want.dtype() == DType::bits) copy_unbounded_bits(want_bytes, expectation, got_bytes);
    const auto is_met = [&](const Expectation& other) { return !first_mismatch(got, other); };
    if (got_bytes == want_bytes || std::ranges::any_of(expectation.alternatives, is_met)) {
      return std::nullopt;
    }
    const auto [ours, theirs] = std::ranges::mismatch(got_bytes, want_bytes);
    return fmt::format("byte {}: got {:#04x}, want {:#04x} exactly", ours - got_bytes.begin(),
                       std::to_integer<int>(*ours), std::to_integer<int>(*theirs));
  }

  // The backend under test takes no part in reading its own result.
  const Tensor read = detail::from_bytes(want.context(), detail::spec_of(want), got_bytes);
  if (want.dtype() == DType::i64) return first_i64_mismatch(read, want);
  const Values got_values = values_of(read);
  const Values want_values = values_of(want);
  std::vector<std::pair<const Expectation*, Values>> others;
  others.reserve(expectation.alternatives.size());
  for (const Expectation& other : expectation.alternatives) {
    others.emplace_back(&other, values_of(other.values));
  }
  for (size_t i = 0; i < want_values.size(); ++i) {
    const auto meets = [&](const Expectation& one, const Values& values) {
      return agrees(got_values[i], values[i], bound_of(one, i)) ||
             agrees_when_flushed(got_values[i], values[i], expectation.flushed_up_to);
    };
    if (meets(expectation, want_values) || std::ranges::any_of(others, [&](auto& other) {
          return meets(*other.first, other.second);
        })) {
      continue;
    }
    const std::optional<double> bound = bound_of(expectation, i);
    return fmt::format("element {}: got {:.10g}, want {:.10g} {}", position_of(i, want.shape()),
                       got_values[i], want_values[i],
                       bound > 0 ? fmt::format("within {:.3g}", *bound) : "exactly");
  }
  return std::nullopt;
}

}  // namespace ferrule::conformance
