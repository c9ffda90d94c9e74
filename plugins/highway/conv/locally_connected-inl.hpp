// The microkernel of the locally connected ops.
#include "conv/locally_connected.hpp"
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::locally_connected {
namespace {

template <int kRows, int kVectors>
HWY_NOINLINE void microkernel(const local::Strip& strip, int64_t column) {
  const float* left[kRows];
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    left[row] = strip.left[row];
    FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = hn::Set(kTag, strip.bias[row]);
  }
  const float* right = strip.right + column;
  const local::Term* term = strip.terms;
  const local::Term* const end = term + strip.term_count;
  while (term != end) {
    FERRULE_UNROLLED for (const float* row : strip.upcoming) {
      __builtin_prefetch(row + term->left, 0, 2);
    }
    const local::Term* const line_end = term + std::min<int64_t>(kLineFloats, end - term);
    do {
      Floats columns[kVectors];
      const float* ahead = right + term[local::kSpareTerms].right;
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        columns[part] = hn::LoadU(kTag, right + term->right + part * kLanes);
        if (part * kLanes % kLineFloats == 0) __builtin_prefetch(ahead + part * kLanes);
      }
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        const Floats factor = hn::Set(kTag, left[row][term->left]);
        FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
          sums[row][part] = hn::MulAdd(factor, columns[part], sums[row][part]);
        }
      }
    } while (++term != line_end);
  }
  float* result = strip.result + column;
  const int64_t stride = strip.columns;
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row, result += stride) {
    if (row + 1 == kRows && strip.rows < kRows) break;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      hn::StoreU(sums[row][part], kTag, result + part * kLanes);
    }
  }
}

template <int kVectors>
HWY_INLINE void multiply_from(const local::Strip& strip, int64_t column) {
  for (; column + kVectors * kLanes <= strip.columns; column += kVectors * kLanes) {
    if (strip.rows > 4) {
      microkernel<local::kTileRows, kVectors>(strip, column);
    } else if (strip.rows > 2) {
      microkernel<4, kVectors>(strip, column);
    } else {
      microkernel<2, kVectors>(strip, column);
    }
  }
  if constexpr (kVectors > 1) multiply_from<kVectors - 1>(strip, column);
}

void multiply_strip(const local::Strip& strip) { multiply_from<kTileVectors>(strip, 0); }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::locally_connected
HWY_AFTER_NAMESPACE();
