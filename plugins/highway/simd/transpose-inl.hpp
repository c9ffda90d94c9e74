// Transposes four columns at a time, in registers.
#if defined(FERRULE_SIMD_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_SIMD_TRANSPOSE_INL
#undef FERRULE_SIMD_TRANSPOSE_INL
#else
#define FERRULE_SIMD_TRANSPOSE_INL
#endif

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
/// Four elements from every fourth row. Loads do the part of a transposition that crosses 128-bit
/// blocks, which spares the shuffle unit.
template <class D>
HWY_INLINE hn::Vec<D> load_quads(D tag, const float* from, int64_t stride) {
  constexpr int64_t kRows = hn::MaxLanes(D());
  if constexpr (kRows == 4) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_quads(half, from + kRows / 2 * stride, stride),
                       load_quads(half, from, stride));
  }
}

template <class D>
HWY_INLINE void store_quads(hn::Vec<D> quads, D tag, float* to, int64_t stride) {
  constexpr int64_t kRows = hn::MaxLanes(D());
  if constexpr (kRows == 4) {
    hn::StoreU(quads, tag, to);
  } else {
    const hn::Half<D> half;
    store_quads(hn::LowerHalf(half, quads), half, to, stride);
    store_quads(hn::UpperHalf(half, quads), half, to + kRows / 2 * stride, stride);
  }
}

/// Transposes each 128-bit block of four vectors.
template <class D>
HWY_INLINE void transpose_blocks(D tag, hn::Vec<D> (&rows)[4]) {
  const auto even_low = hn::InterleaveLower(tag, rows[0], rows[2]);
  const auto even_high = hn::InterleaveUpper(tag, rows[0], rows[2]);
  const auto odd_low = hn::InterleaveLower(tag, rows[1], rows[3]);
  const auto odd_high = hn::InterleaveUpper(tag, rows[1], rows[3]);
  rows[0] = hn::InterleaveLower(tag, even_low, odd_low);
  rows[1] = hn::InterleaveUpper(tag, even_low, odd_low);
  rows[2] = hn::InterleaveLower(tag, even_high, odd_high);
  rows[3] = hn::InterleaveUpper(tag, even_high, odd_high);
}

/// Four columns, of as many rows as `tag` has lanes, become four vectors.
template <class D>
HWY_INLINE void transpose_quad(D tag, const float* from, int64_t from_stride, float* to,
                               int64_t to_stride) {
  hn::Vec<D> rows[4];
  FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
    rows[i] = load_quads(tag, from + i * from_stride, from_stride);
  }
  transpose_blocks(tag, rows);
  FERRULE_UNROLLED for (int i = 0; i < 4; ++i) hn::StoreU(rows[i], tag, to + i * to_stride);
}

/// The reverse of transpose_quad.
HWY_INLINE void transpose_to_quad(const float* from, int64_t from_stride, float* to,
                                  int64_t to_stride) {
  Floats rows[4];
  FERRULE_UNROLLED for (int i = 0; i < 4; ++i) rows[i] = hn::LoadU(kTag, from + i * from_stride);
  transpose_blocks(kTag, rows);
  FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
    store_quads(rows[i], kTag, to + i * to_stride, to_stride);
  }
}
#endif

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
