// Rounds activations to 8 bits, for a product with weights of a GGUF block type.
#include <bit>
#include <cmath>

#include "quant/kernels.hpp"
#include "quant/level_formats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

/// Magnitudes order as their bits do, with NaN on top.
HWY_INLINE float largest_magnitude(const float* values, int64_t count) {
  Ints largest = hn::Zero(kIntTag);
  for (int64_t i = 0; i < count; i += kLanes) {
    largest = hn::Max(largest, as_ints(hn::Abs(hn::LoadU(kTag, values + i))));
  }
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kIntTag, largest)));
}

/// Rounds groups of values to multiples of the step that it returns, and sums each group.
template <int64_t kGroups, int64_t kGroupElements>
HWY_INLINE float quantize_groups(const float* values, int8_t* rounded,
                                 std::array<int32_t, kGroups>& sums) {
  const float largest = largest_magnitude(values, kGroups * kGroupElements);
  if (largest == 0 || !std::isfinite(largest)) {
    // An infinity or a NaN reaches the result by the step.
    std::fill_n(rounded, kGroups * kGroupElements, 0);
    sums = {};
    return largest;
  }
  // The reciprocal of a tiny number would overflow.
  const float lift = largest < 0x1p-100F ? 0x1p64F : 1.0F;
  const Floats factor = hn::Set(kTag, 127 / (largest * lift));
  const hn::Rebind<int8_t, hn::ScalableTag<int32_t>> bytes;
  for (int64_t group = 0; group < kGroups; ++group) {
    Ints sum = hn::Zero(kIntTag);
    for (int64_t i = group * kGroupElements; i < (group + 1) * kGroupElements; i += kLanes) {
      const Floats lifted = hn::Mul(hn::LoadU(kTag, values + i), hn::Set(kTag, lift));
      const Ints integers = hn::NearestInt(hn::Mul(lifted, factor));
      hn::StoreU(hn::DemoteTo(bytes, integers), bytes, rounded + i);
      sum = hn::Add(sum, integers);
    }
    sums[group] = hn::GetLane(hn::SumOfLanes(kIntTag, sum));
  }
  return largest / 127;
}

/// sum((quant - zero) * x) = sum(quant * x) - zero * sum(x), so the sums let the inner loops ignore
/// zero points and offsets. That of a group is at most 32 * 127, and fits in 16 bits.
template <class Layout>
void quantize(const float* values, int64_t blocks, Chunk& chunk) {
  auto* rounded = reinterpret_cast<int8_t*>(chunk.words.data());
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = block * Layout::kElements;
    std::array<int32_t, Layout::kGroups> sums;
    chunk.steps[block] =
        quantize_groups<Layout::kGroups, 4 * Layout::kWords>(values + first, rounded + first, sums);
    if constexpr (Layout::kGroups > 1) {
      std::array<uint32_t, Layout::kPairs> pairs{};
      for (unsigned group = 0; group < Layout::kGroups; ++group) {
        pairs[pair_of(group)] |= static_cast<uint32_t>(sums[group] & 0xffff) << 16 * half_of(group);
      }
      for (size_t i = 0; i < pairs.size(); ++i) chunk.corrections[i].pair = pairs[i];
    } else if constexpr (Layout::kHasOffset) {
      chunk.corrections[block].sum = chunk.steps[block] * static_cast<float>(sums[0]);
    } else {
      chunk.corrections[block].start = -Layout::kZero * sums[0];
    }
  }
}

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
