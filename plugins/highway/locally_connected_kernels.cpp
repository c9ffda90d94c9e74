#include "locally_connected_kernels.hpp"

#include "gemm_target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "locally_connected_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef FERRULE_UNROLLED
#define FERRULE_UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr int64_t kWidth = hn::MaxLanes(kTag);
constexpr int kMostVectors =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3) ? 4 : 2;
constexpr int64_t kLineFloats = 16;

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const local::Strip& strip, int64_t column) {
  const float* left[kRows];
  Vector sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    left[row] = strip.left[row];
    FERRULE_UNROLLED for (Vector& sum : sums[row]) sum = hn::Set(kTag, strip.bias[row]);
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
      Vector columns[kVectors];
      const float* ahead = right + term[local::kSpareTerms].right;
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        columns[part] = hn::LoadU(kTag, right + term->right + part * kWidth);
        if (part * kWidth % kLineFloats == 0) __builtin_prefetch(ahead + part * kWidth);
      }
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        const Vector factor = hn::Set(kTag, left[row][term->left]);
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
      hn::StoreU(sums[row][part], kTag, result + part * kWidth);
    }
  }
}

template <int kVectors>
HWY_INLINE void multiply_from(const local::Strip& strip, int64_t column) {
  for (; column + kVectors * kWidth <= strip.columns; column += kVectors * kWidth) {
    if (strip.rows > 4) {
      multiply_tile<local::kTileRows, kVectors>(strip, column);
    } else if (strip.rows > 2) {
      multiply_tile<4, kVectors>(strip, column);
    } else {
      multiply_tile<2, kVectors>(strip, column);
    }
  }
  if constexpr (kVectors > 1) multiply_from<kVectors - 1>(strip, column);
}

void multiply_strip(const local::Strip& strip) { multiply_from<kMostVectors>(strip, 0); }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway {

HWY_EXPORT(multiply_strip);

local::StripFunction local::strip_function(const FerruleContext& context) {
  return HWY_DISPATCH_TABLE(multiply_strip)[dispatch_index<HWY_TARGETS>(context)];
}

}  // namespace ferrule::highway
#endif
