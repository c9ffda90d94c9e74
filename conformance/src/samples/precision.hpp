// What each departure that a backend declares can do to a result.
#pragma once

#include "ferrule/hardware.hpp"
#include "samples/bounds.hpp"

namespace ferrule::conformance {

/// While it lives, the bound rules on this thread reason about such a device.
class AssumedPrecision {
 public:
  explicit AssumedPrecision(const Precision& precision);
  ~AssumedPrecision();
  AssumedPrecision(const AssumedPrecision&) = delete;
  AssumedPrecision& operator=(const AssumedPrecision&) = delete;

 private:
  Precision outer_;
};

const Precision& assumed_precision();
/// What one operation may lose by flushing its result, or 0 if denormals are kept.
double flush_error();

/// The sample with each combination of its operands flushed, an op's attributes counting as one.
/// There are none if no operand that enters arithmetic has a denormal.
std::vector<Sample> flushed_samples(const Sample& sample);
/// The largest result of the op that a flushing device may replace with zero; 0 if it moves bits.
double largest_flushed_result(uint32_t slot);
/// The largest weight of a block type that vanishes with its scale, or 0.
double largest_flushed_weight(DType dtype);

/// The relative error of one factor of the op's products.
double factor_roundoff(uint32_t slot, const Precision& precision);
/// Adds what rounding the factors does, for an op that is linear in each of its first two inputs.
void allow_for_rounded_factors(const Evidence& evidence, Values& bounds);

}  // namespace ferrule::conformance
