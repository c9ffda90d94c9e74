// Per-target building blocks: vector types, and loops over a row with a safe tail.
#if defined(FERRULE_SIMD_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_SIMD_VECTORS_INL
#undef FERRULE_SIMD_VECTORS_INL
#else
#define FERRULE_SIMD_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <cstring>
#include <limits>
#include <type_traits>

#include "runtime/tiles.hpp"

#define FERRULE_SIMD_LAMBDA HWY_ATTR __attribute__((always_inline))
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define FERRULE_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<int32_t>;
using WordTag = hn::ScalableTag<uint32_t>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Words = hn::Vec<WordTag>;
/// Vectors of f32 or i32. Every compiled target has a fixed number of lanes.
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

inline constexpr FloatTag kTag;
inline constexpr IntTag kIntTag;
inline constexpr WordTag kWordTag;
inline constexpr int64_t kLanes = HWY_LANES(float);
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline constexpr bool kHas32Registers =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3);
/// The width of a microkernel's tile of sums.
inline constexpr int kTileVectors = kHas32Registers ? 4 : 2;
inline constexpr int64_t kTileColumns = kTileVectors * kLanes;

HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Ints splat(int32_t value) { return hn::Set(IntTag(), value); }

template <class V>
HWY_INLINE Floats as_floats(V bits) {
  return hn::BitCast(FloatTag(), bits);
}

template <class V>
HWY_INLINE Ints as_ints(V bits) {
  return hn::BitCast(IntTag(), bits);
}

/// Unlike hn::Max and hn::Min, these keep a NaN in `x` on every target.
template <class V>
HWY_INLINE V at_least(V x, V bound) {
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
}

template <class V>
HWY_INLINE V at_most(V x, V bound) {
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
}

/// NaN if either is.
HWY_INLINE Floats maximum_of(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

HWY_INLINE Ints maximum_of(Ints a, Ints b) { return hn::Max(a, b); }

/// -1, +0 or 1, and NaN for NaN.
HWY_INLINE Floats sign_of(Floats x) {
  const Floats unit = hn::IfThenElse(hn::IsNaN(x), x, hn::CopySignToAbs(splat(1.0F), x));
  return hn::IfThenZeroElse(hn::Eq(x, splat(0.0F)), unit);
}

/// Loads fewer elements than a vector holds, without touching the memory after them. The other
/// lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* source, int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
  for (int64_t i = 0; i < static_cast<int64_t>(std::size(lanes)) - 1; ++i) {
    if (i < count) lanes[i] = source[i];
  }
  return hn::LoadU(d, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, source);
#endif
}

template <class D>
HWY_INLINE void store_first(hn::Vec<D> values, D d, hn::TFromD<D>* destination, int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  hn::TFromD<D> lanes[hn::MaxLanes(D())];
  hn::StoreU(values, d, lanes);
  for (int64_t i = 0; i < static_cast<int64_t>(std::size(lanes)) - 1; ++i) {
    if (i < count) destination[i] = lanes[i];
  }
#else
  hn::BlendedStore(values, hn::FirstN(d, count), d, destination);
#endif
}

/// How a loop body reaches memory. One body serves whole vectors and the tail of a row, so an
/// element's result does not depend on its position.
template <class D, bool kIsTail>
struct Access {
  template <class T>
  HWY_INLINE hn::Vec<hn::Rebind<T, D>> load(const T* row) const {
    if constexpr (kIsTail) return load_first(hn::Rebind<T, D>(), row + index, count);
    return hn::LoadU(hn::Rebind<T, D>(), row + index);
  }

  /// Lanes past the end of the row hold `padding`.
  template <class T>
  HWY_INLINE hn::Vec<hn::Rebind<T, D>> load_or(const T* row, T padding) const {
    const hn::Rebind<T, D> d;
    if constexpr (kIsTail)
      return hn::IfThenElse(hn::FirstN(d, count), load(row), hn::Set(d, padding));
    return load(row);
  }

  template <class T>
  HWY_INLINE void store(hn::Vec<hn::Rebind<T, D>> values, T* row) const {
    if constexpr (kIsTail) {
      store_first(values, hn::Rebind<T, D>(), row + index, count);
    } else {
      hn::StoreU(values, hn::Rebind<T, D>(), row + index);
    }
  }

  int64_t index;
  int64_t count;
};

/// Calls `body(access)` for each vector's worth of a row. A lambda needs FERRULE_SIMD_LAMBDA.
template <class D = FloatTag, class Body>
HWY_INLINE void for_each_vector(int64_t begin, int64_t end, const Body& body) {
  constexpr auto kStep = static_cast<int64_t>(hn::MaxLanes(D()));
  int64_t index = begin;
  for (; index + kStep <= end; index += kStep) body(Access<D, false>{index, kStep});
  if constexpr (kStep > 1) {
    if (index < end) body(Access<D, true>{index, end - index});
  }
}

template <class D = FloatTag, class Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  for_each_vector<D>(0, count, body);
}

/// Access to wide rows that are far larger than the caches; see streaming.hpp.
struct StreamingAccess {
  template <class T>
  HWY_INLINE Vector<T> load(const T* row) const {
    constexpr uintptr_t kBytesAhead = 2048;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not pass the end of its row
    __builtin_prefetch(
        reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(row + index) + kBytesAhead));
    return hn::LoadU(hn::ScalableTag<T>(), row + index);
  }

  template <class T>
  HWY_INLINE void store(Vector<T> values, T* row) const {
    hn::Stream(values, hn::ScalableTag<T>(), row + index);
  }

  int64_t index;
};

/// As for_each_vector, over whole cache lines of the output. The task must end with FlushStream.
template <class Body>
HWY_INLINE void stream_vectors(int64_t begin, int64_t end, const Body& body) {
  for (int64_t index = begin; index < end; index += kLanes) body(StreamingAccess{index});
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
