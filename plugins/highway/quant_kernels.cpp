#define HWY_WANT_AVX3_DL
#include "quant_kernels.hpp"

#include <bit>

#include "gemm_target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quant_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "quant_formats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

static_assert(kLanes <= kMaxLanes);
constexpr bool kHas32Registers = HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3;
constexpr int kTileRows = kHas32Registers ? 4 : 2;
constexpr int64_t kTileColumns = kTileStrips * kLanes;

// Activations

/// Fills in the span's integers and step, and gives the sum of each half's integers.
void round_span(const float* values, Span& span, std::array<int32_t, 2>& sums) {
  // Magnitudes order as their bits do, with NaN on top, so a NaN reaches the result by the step.
  Ints largest_bits = hn::Zero(kIntTag);
  for (int64_t i = 0; i < kSpan; i += kLanes) {
    const Floats magnitudes = hn::Abs(hn::LoadU(kFloatTag, values + i));
    largest_bits = hn::Max(largest_bits, hn::BitCast(kIntTag, magnitudes));
  }
  const auto largest = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kIntTag, largest_bits)));
  span.step = largest / 127;
  // Its reciprocal could overflow.
  const Floats divisor = hn::Set(kFloatTag, largest == 0 ? 1.0F : largest);
  const hn::Rebind<int8_t, hn::ScalableTag<int32_t>> bytes;
  auto* rounded = reinterpret_cast<int8_t*>(span.words.data());
  for (int64_t half = 0; half < 2; ++half) {
    Ints sum = hn::Zero(kIntTag);
    for (int64_t i = half * kSpan / 2; i < (half + 1) * kSpan / 2; i += kLanes) {
      const Floats ratios = hn::Div(hn::LoadU(kFloatTag, values + i), divisor);
      const Floats finite = hn::IfThenZeroElse(hn::IsNaN(ratios), ratios);
      const Ints integers = hn::NearestInt(hn::Mul(finite, hn::Set(kFloatTag, 127.0F)));
      hn::StoreU(hn::DemoteTo(bytes, integers), bytes, rounded + i);
      sum = hn::Add(sum, integers);
    }
    sums[half] = hn::GetLane(hn::SumOfLanes(kIntTag, sum));
  }
}

template <class Group>
void quantize(const float* values, int64_t count, Span* spans) {
  for (int64_t index = 0; index < count; ++index) {
    Span& span = spans[index];
    std::array<int32_t, 2> sums{};
    round_span(values + index * kSpan, span, sums);
    if (Group::kPerSpan == 1) sums[0] += sums[1];
    for (int part = 0; part < Group::kPerSpan; ++part) {
      if constexpr (Group::kHasOffset) {
        span.corrections[part].sum = span.step * static_cast<float>(sums[part]);
      } else {
        span.corrections[part].start = -Group::kZero * sums[part];
      }
    }
  }
}

// The product of a group of weights with the part of a span that it covers

template <class Group>
HWY_INLINE Ints first_sum(const Span& span, int part) {
  return Group::kZero == 0 ? hn::Zero(kIntTag) : hn::Set(kIntTag, span.corrections[part].start);
}

template <class Group>
HWY_INLINE Floats add_scaled(Floats total, Ints sum, Floats step, Floats offset, const Span& span,
                             int part) {
  const Floats both_steps = hn::Mul(step, hn::Set(kFloatTag, span.step));
  total = hn::MulAdd(hn::ConvertTo(kFloatTag, sum), both_steps, total);
  if constexpr (Group::kHasOffset) {
    total = hn::NegMulAdd(offset, hn::Set(kFloatTag, span.corrections[part].sum), total);
  }
  return total;
}

/// Asks for one group's share of the upcoming bytes. A burst for a whole block would stall.
template <class Block>
HWY_INLINE void prefetch_share(uintptr_t& upcoming) {
  constexpr int64_t kShare =
      divide_up(kLanes * Block::kBytes, Block::kSpans * Block::Group::kPerSpan);
  FERRULE_UNROLLED for (int64_t done = 0; done < kShare; done += 64) {
    __builtin_prefetch(std::bit_cast<const char*>(upcoming + done), 0, 2);
  }
  upcoming += kShare;
}

// Few rows of activations

template <class Block>
struct DotSink {
  using Group = typename Block::Group;

  HWY_INLINE void add(unsigned group, const Words* quants, Floats step, Floats offset) {
    prefetch_share<Block>(upcoming);
    const Span* span = activations + group / Group::kPerSpan;
    const auto part = static_cast<int>(group % Group::kPerSpan);
    float* total = totals;
    do {
      DotSum<Group::kBits> sum;
      sum.start(first_sum<Group>(*span, part));
      FERRULE_UNROLLED for (int i = 0; i < Group::kWords; ++i) {
        sum.add(i, quants[i], hn::Set(kWordTag, span->words[part * Group::kWords + i]));
      }
      const Floats before = hn::LoadU(kFloatTag, total);
      hn::StoreU(add_scaled<Group>(before, sum.total(), step, offset, *span, part), kFloatTag,
                 total);
      span += kChunkSpans;
      total += kTileColumns;
    } while (total != totals_end);
  }

  float* totals;
  const float* totals_end;
  const Span* activations;
  uintptr_t upcoming;
};

template <class Block>
void add_dots(const Strip& source, const Span* activations, int64_t rows, float* totals) {
  const Strip strip = source;  // A store to the totals could alias the original.
  DotSink<Block> sink{totals, totals + rows * kTileColumns, activations, strip.upcoming};
  for (int64_t block = 0; block < strip.blocks; ++block) {
    Block::unpack(strip.data + block * Block::kBytes, strip.row_stride, sink);
    sink.activations += Block::kSpans;
    if ((block + 1) * Block::kSpans % kChunkSpans == 0)
      sink.activations += (rows - 1) * kChunkSpans;
  }
}

// Panels

/// Where vector `index` of a group lies in a panel. The step and the offset follow the quants.
template <class Group>
constexpr int64_t place_of(int64_t group, int index) {
  return (group * (Group::kWords + 2) + index) * kLanes;
}

template <class Group>
HWY_INLINE Words quants_of(const Panel& panel, int64_t group, int index) {
  return hn::Load(kWordTag, &panel.words[place_of<Group>(group, index)]);
}

template <class Group>
HWY_INLINE Floats step_of(const Panel& panel, int64_t group) {
  return hn::BitCast(kFloatTag, quants_of<Group>(panel, group, Group::kWords));
}

template <class Group>
HWY_INLINE Floats offset_of(const Panel& panel, int64_t group) {
  if constexpr (!Group::kHasOffset) return hn::Zero(kFloatTag);
  return hn::BitCast(kFloatTag, quants_of<Group>(panel, group, Group::kWords + 1));
}

template <class Block>
struct PanelSink {
  using Group = typename Block::Group;

  HWY_INLINE void add(unsigned /*group*/, const Words* quants, Floats step, Floats offset) {
    prefetch_share<Block>(upcoming);
    FERRULE_UNROLLED for (int i = 0; i < Group::kWords; ++i) store(i, quants[i]);
    store(Group::kWords, hn::BitCast(kWordTag, step));
    if constexpr (Group::kHasOffset) store(Group::kWords + 1, hn::BitCast(kWordTag, offset));
    next += place_of<Group>(1, 0);
  }
  HWY_INLINE void store(int index, Words words) const {
    hn::Store(words, kWordTag, next + place_of<Group>(0, index));
  }

  uint32_t* next;
  uintptr_t upcoming;
};

template <class Block>
void unpack(const Strip& source, Panel& panel) {
  const Strip strip = source;  // A store to the panel could alias the original.
  PanelSink<Block> sink{panel.words.data(), strip.upcoming};
  for (int64_t block = 0; block < strip.blocks; ++block) {
    Block::unpack(strip.data + block * Block::kBytes, strip.row_stride, sink);
  }
}

template <class Group, int kRows>
HWY_INLINE void multiply_group(const Panel* panels, int64_t group, const Span* spans, int part,
                               Floats (&totals)[kRows][kTileStrips]) {
  DotSum<Group::kBits> sums[kRows][kTileStrips];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    FERRULE_UNROLLED for (auto& sum : sums[row]) {
      sum.start(first_sum<Group>(spans[row * kChunkSpans], part));
    }
  }
  FERRULE_UNROLLED for (int i = 0; i < Group::kWords; ++i) {
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Words activations =
          hn::Set(kWordTag, spans[row * kChunkSpans].words[part * Group::kWords + i]);
      FERRULE_UNROLLED for (int strip = 0; strip < kTileStrips; ++strip) {
        sums[row][strip].add(i, quants_of<Group>(panels[strip], group, i), activations);
      }
    }
  }
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    FERRULE_UNROLLED for (int strip = 0; strip < kTileStrips; ++strip) {
      totals[row][strip] = add_scaled<Group>(
          totals[row][strip], sums[row][strip].total(), step_of<Group>(panels[strip], group),
          offset_of<Group>(panels[strip], group), spans[row * kChunkSpans], part);
    }
  }
}

template <class Group, int kRows>
HWY_INLINE void multiply_rows(const Tile& tile, int64_t first_row) {
  float* stored = tile.totals + first_row * kTileColumns;
  Floats totals[kRows][kTileStrips];
  FERRULE_UNROLLED for (int i = 0; i < kRows * kTileStrips; ++i) {
    totals[i / kTileStrips][i % kTileStrips] = hn::LoadU(kFloatTag, stored + i * kLanes);
  }
  const Span* spans = tile.activations + first_row * kChunkSpans;
  for (int64_t span = 0; span < tile.spans; ++span) {
    for (int part = 0; part < Group::kPerSpan; ++part) {
      multiply_group<Group>(tile.panels, span * Group::kPerSpan + part, spans + span, part, totals);
    }
  }
  FERRULE_UNROLLED for (int i = 0; i < kRows * kTileStrips; ++i) {
    hn::StoreU(totals[i / kTileStrips][i % kTileStrips], kFloatTag, stored + i * kLanes);
  }
}

template <class Group>
void multiply(const Tile& tile) {
  int64_t row = 0;
  for (; row + kTileRows <= tile.rows; row += kTileRows) multiply_rows<Group, kTileRows>(tile, row);
  for (; row < tile.rows; ++row) multiply_rows<Group, 1>(tile, row);
}

template <class Group>
void widen(const Panel& panel, int64_t depth, float* values) {
  for (int64_t word = 0; word < depth / 4; ++word) {
    const int64_t group = word / Group::kWords;
    const Words quants = quants_of<Group>(panel, group, static_cast<int>(word % Group::kWords));
    FERRULE_UNROLLED for (int byte = 0; byte < 4; ++byte) {
      const Ints integers =
          Group::kZero == 0 ? signed_byte(quants, byte)
                            : hn::Sub(unsigned_byte(quants, byte), hn::Set(kIntTag, Group::kZero));
      const Floats scaled = times(step_of<Group>(panel, group), integers);
      hn::StoreU(hn::Sub(scaled, offset_of<Group>(panel, group)), kFloatTag,
                 values + (4 * word + byte) * kLanes);
    }
  }
}

template <class Block, class Group = typename Block::Group>
constexpr Format kFormat = {quantize<Group>, add_dots<Block>, unpack<Block>, multiply<Group>,
                            widen<Group>};

const Format& format(int32_t dtype) {
  switch (dtype) {
    case FERRULE_Q4_0:
      return kFormat<SmallBlock<4, false>>;
    case FERRULE_Q4_1:
      return kFormat<SmallBlock<4, true>>;
    case FERRULE_Q5_0:
      return kFormat<SmallBlock<5, false>>;
    case FERRULE_Q5_1:
      return kFormat<SmallBlock<5, true>>;
    case FERRULE_Q8_0:
      return kFormat<BlockQ80>;
    case FERRULE_IQ4_NL:
      return kFormat<BlockIq4Nl>;
    case FERRULE_Q2_K:
      return kFormat<BlockQ2K>;
    case FERRULE_Q3_K:
      return kFormat<BlockQ3K>;
    case FERRULE_Q4_K:
      return kFormat<NibbleBlockK<4>>;
    case FERRULE_Q5_K:
      return kFormat<NibbleBlockK<5>>;
    default:
      return kFormat<BlockQ6K>;
  }
}

const Kernels* quant_kernels() {
  static constexpr Kernels kKernels = {kLanes, format};
  return &kKernels;
}

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway::quant {
namespace {

HWY_EXPORT(quant_kernels);

// linear and cast are installed with their other dtypes. This makes the file's targets known.
const Family kFamily(HWY_TARGETS, [](KernelTable& /*kernels*/, int64_t /*allowed_targets*/) {});

}  // namespace

const Kernels& kernels_for(const FerruleContext& context) {
  return *HWY_DISPATCH_TABLE(quant_kernels)[dispatch_index<HWY_TARGETS>(context)]();
}

void unpack_rows(const Format& format, int64_t lanes, const BlockRows& source, uintptr_t upcoming,
                 Panel& panel) {
  if (source.rows == lanes && (source.blocks == 1 || source.block_stride == source.block_bytes)) {
    format.unpack({source.data, source.row_stride, source.blocks, upcoming}, panel);
    return;
  }
  constexpr int64_t kMaxRowBytes = kChunkSpans * 34;  // Those of Q8_0.
  std::array<char, kMaxLanes * kMaxRowBytes> gathered{};
  for (int64_t row = 0; row < source.rows; ++row) {
    for (int64_t block = 0; block < source.blocks; ++block) {
      std::memcpy(&gathered[row * kMaxRowBytes + block * source.block_bytes],
                  source.data + row * source.row_stride + block * source.block_stride,
                  source.block_bytes);
    }
  }
  format.unpack({gathered.data(), kMaxRowBytes, source.blocks, upcoming}, panel);
}

}  // namespace ferrule::highway::quant
#endif
