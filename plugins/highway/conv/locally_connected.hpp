// The SIMD routine of the locally connected ops. Unlike a gemm::Tile, it finds both operands
// through a list of terms, so that a window is never copied and its padding is left out.
#pragma once

#include <array>

#include "gemm/kernels.hpp"

namespace ferrule::highway::local {

using gemm::kTileRows;

/// Where a product's two factors are, as offsets.
struct Term {
  int64_t left;
  int64_t right;
};

/// How many terms after the last must be readable. They serve only to prefetch.
inline constexpr int64_t kSpareTerms = 6;

/// result[row][column] = bias[row] + the sum of left[row][term.left] * right[term.right + column],
/// as one chain in the order of the terms.
struct Strip {
  int64_t rows;     ///< At most kTileRows. Each pointer of `left` is valid even so.
  int64_t columns;  ///< A whole number of vectors.
  std::array<const float*, kTileRows> left;
  /// Memory that is needed soon, and is prefetched at the same offsets as `left` is read.
  std::array<const float*, kTileRows> upcoming;
  std::array<float, kTileRows> bias;
  const float* right;
  const Term* terms;
  int64_t term_count;
  float* result;  ///< Rows have no gaps.
};

using StripFunction = void (*)(const Strip& strip);

}  // namespace ferrule::highway::local
