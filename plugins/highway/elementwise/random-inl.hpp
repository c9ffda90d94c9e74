// Uniform and normal values from Philox4x32-10.
#include "elementwise/map.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::random {
namespace {

constexpr int64_t kWordsPerCounter = 4;

// A Philox word sits in the low half of a 64-bit lane, where the widening multiply reads it. The
// high half holds junk.
using WideTag = hn::ScalableTag<uint64_t>;
using WideWords = hn::Vec<WideTag>;
constexpr int64_t kCountersPerVector = HWY_LANES(uint64_t);

using Key = std::array<uint32_t, 4>;

HWY_INLINE WideWords word(uint64_t value) { return hn::Set(WideTag(), value); }

HWY_INLINE WideWords wide_product(WideWords a, uint32_t b) {
  const hn::ScalableTag<uint32_t> halves;
  return hn::MulEven(hn::BitCast(halves, a), hn::Set(halves, b));
}

HWY_INLINE WideWords join(WideWords low, WideWords high) {
  return (low & word(UINT32_MAX)) | hn::ShiftLeft<32>(high);
}

/// Writes the words of `count` counters, rounded up to whole vectors.
void philox(const Key& key, uint64_t first_counter, int64_t count, int32_t* words) {
  constexpr int kRounds = 10;
  for (int64_t i = 0; i < count; i += kCountersPerVector) {
    WideWords c0 = hn::Iota(WideTag(), 0) + word(first_counter + i);
    WideWords c1 = hn::ShiftRight<32>(c0);
    WideWords c2 = word(key[2]);
    WideWords c3 = word(key[3]);
    WideWords k0 = word(key[0]);
    WideWords k1 = word(key[1]);
    for (int round = 0; round < kRounds; ++round) {
      const WideWords first = wide_product(c0, 0xD2511F53);
      const WideWords second = wide_product(c2, 0xCD9E8D57);
      c0 = hn::ShiftRight<32>(second) ^ c1 ^ k0;
      c1 = second;
      c2 = hn::ShiftRight<32>(first) ^ c3 ^ k1;
      c3 = first;
      k0 = k0 + word(0x9E3779B9);
      k1 = k1 + word(0xBB67AE85);
    }
    uint64_t pairs[2 * kCountersPerVector];
    hn::StoreInterleaved2(join(c0, c1), join(c2, c3), WideTag(), pairs);
    std::memcpy(words + i * kWordsPerCounter, pairs, sizeof(pairs));
  }
}

HWY_INLINE Floats unit_interval(Ints words) {
  return hn::ConvertTo(FloatTag(), hn::ShiftRight<8>(words) & splat(0xFFFFFF)) * splat(0x1p-24F);
}

void to_uniform(const int32_t* words, int64_t count, float* values) {
  for (int64_t i = 0; i < count; i += kLanes) {
    hn::StoreU(unit_interval(hn::LoadU(IntTag(), words + i)), FloatTag(), values + i);
  }
}

void to_normal(const int32_t* words, int64_t count, float* values) {
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    Ints a;
    Ints b;
    hn::LoadInterleaved2(IntTag(), words + i, a, b);
    const Floats radius =
        hn::Sqrt(splat(-2.0F) * LogParts(splat(1.0F) - unit_interval(a)).natural());
    // Counted in quadrants, the angle reduces exactly.
    const Floats quadrants = unit_interval(b) * splat(4.0F);
    const Floats rounded = quadrants + splat(kRounder);
    const Floats angle =
        (quadrants - (rounded - splat(kRounder))) * splat(std::numbers::pi_v<float> / 2);
    hn::StoreInterleaved2(radius * sin_in_quadrant(as_ints(rounded) + splat(1), angle),
                          radius * sin_in_quadrant(as_ints(rounded), angle), FloatTag(),
                          values + i);
  }
}

/// A plain loop, because Highway's scalar demotion of doubles does not overflow to infinity. The
/// fixed inner count lets the compiler vectorize it.
void scale_and_offset(float* values, int64_t count, double scale, double offset) {
  for (int64_t i = 0; i < count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      values[i + lane] = static_cast<float>(offset + scale * values[i + lane]);
    }
  }
}

/// Draws the elements of one block, whose first has the given index.
void draw_block(const FerruleContext& context, const FerruleCall& call, const Key& key,
                uint64_t index, const Block& block, BlockShape shape) {
  // Every step works on whole counters and whole vectors, so both ends draw a little extra.
  constexpr int64_t kStep = 4 * kLanes;
  const auto skipped = static_cast<int64_t>(index % kWordsPerCounter);
  const int64_t count = round_up(skipped + shape.size(), kStep);
  alignas(Tile) int32_t words[kTileSize + kWordsPerCounter + kStep];
  alignas(Tile) float values[std::size(words)];

  const auto& attrs = attrs_of<FerruleRandomAttrs>(call);
  philox(key, index / kWordsPerCounter, count / kWordsPerCounter, words);
  (attrs.normal != 0 ? to_normal : to_uniform)(words, count, values);
  scale_and_offset(values, count, attrs.scale, attrs.offset);
  store_tile(context, call.outputs[0].dtype, values + skipped, shape, block);
}

FerruleStatus run_random(const FerruleContext& context, const FerruleCall& call) {
  Key key;
  for (int64_t i = 0; i < std::ssize(key); ++i) {
    key[i] = data_of<const uint32_t>(call.inputs[0])[i * call.inputs[0].strides[0]];
  }
  const auto first_index = static_cast<uint64_t>(attrs_of<FerruleRandomAttrs>(call).first_index);

  // The offsets of a contiguous tensor of bytes are row-major positions.
  enum Operand { kOutput, kPositions, kOperandCount };
  const FerruleTensor positions = contiguous_like(call.outputs[0], FERRULE_U8, nullptr);
  const FerruleTensor* operands[] = {&call.outputs[0], &positions};
  const IndexSpace space(operands, kOperandCount, IndexSpace::kRowMajor);
  parallel_blocks(context, space, tile_shape(space), kCostlyGrain, [&](const BlockCursor& cursor) {
    draw_block(context, call, key, first_index + cursor.offset(kPositions), cursor.block(kOutput),
               cursor.shape());
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_RANDOM] = {supports_float_result, run_random};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::random
HWY_AFTER_NAMESPACE();
