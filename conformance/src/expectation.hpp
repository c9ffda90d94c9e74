#pragma once

#include "ferrule/hardware.hpp"
#include "sample.hpp"

namespace ferrule::conformance {

/// What one output must be.
struct Expectation {
  /// Contiguous, in host memory.
  Tensor values;
  /// The absolute error that each element may have, in row-major order. With none, the values must
  /// be equal, and zeros must have the same sign. In both cases NaN must meet NaN, and an infinity
  /// itself, unless the element's bound is infinite.
  std::vector<double> bounds;
  /// For a backend that flushes denormals: those up to this size, and zero, stand for each other.
  double flushed_up_to = 0;
  /// For the same: the results of flushed operands. An element may agree with any of them instead.
  std::vector<Expectation> alternatives;
};

/// A tensor's blocks, in row-major order.
std::vector<std::byte> bytes_of(const Tensor& tensor);

/// The installed reference backend, alone and on one thread, whatever the user has configured.
Context open_reference();

/// Runs a sample on the reference backend, leaving its inputs unchanged, and derives each output's
/// bounds from them and from what the backend under test declares.
std::vector<Expectation> expect(const Context& reference, const Sample& sample,
                                const Precision& precision = {});

/// Describes the first element that breaks the expectation, or a wrong shape or dtype. `got` may
/// have any layout and live in any memory.
std::optional<std::string> first_mismatch(const Tensor& got, const Expectation& expectation);

/// Compares the tape's gradients in `backend`, for a random upstream, with finite differences on
/// the reference backend, and describes the first that is wrong. Throws UnsupportedError if
/// `backend` lacks an op that the gradient needs.
std::optional<std::string> check_gradients(const Context& backend, const Context& reference,
                                           const Sample& sample, uint64_t seed);

}  // namespace ferrule::conformance
