// gemv and gemm with quantized weights. Lane r of every vector belongs to row r of a strip of the
// weight. A word of four activations is broadcast, and meets four quants of each row.
#include <bit>

#include "quant/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

static_assert(kLanes <= kMaxLanes);
constexpr int kTileRows = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 ? 4 : 2;
constexpr int64_t kTileColumns = kTileStrips * kLanes;

/// The product of one block of weights in each lane with one row's activations. A group's words
/// are taken in runs: `begin_run`, `add` for each word, and `end_run`.
template <class Layout>
class BlockProduct {
 public:
  static constexpr bool kIsScaled = Layout::kGroups > 1;
  using Scaled = std::conditional_t<Layout::kHasFloatScales, FloatScaledSum<Layout::kBits>,
                                    ScaledSum<Layout::kBits>>;
  static constexpr int kRunWords =
      kIsScaled ? std::min(Layout::kWords, Scaled::kSteps) : Layout::kWords;

  // An implicit constructor would lack the target's attributes, and GCC could not inline into it.
  HWY_INLINE BlockProduct() { scaled_.start(); }

  HWY_INLINE void begin_run(const Chunk& chunk, int64_t block, unsigned group) {
    if constexpr (Layout::kHasFloatScales) {
      // Such scales cannot be summed as integers, so the zero point comes off group by group.
      static_assert(kRunWords == Layout::kWords);
      const uint32_t pair = chunk.corrections[pair_of(group)].pair;
      const auto sum = static_cast<int16_t>(pair >> 16 * half_of(group));
      dots_.start(hn::Set(kIntTag, -Layout::kZero * sum));
    } else if constexpr (kIsScaled || Layout::kZero == 0) {
      dots_.start(hn::Zero(kIntTag));
    } else {
      dots_.start(hn::Set(kIntTag, chunk.corrections[block].start));
    }
  }
  HWY_INLINE void add(int step, Words quants, Words activations) {
    dots_.add(step, quants, activations);
  }
  HWY_INLINE void end_run(Words scale) {
    if constexpr (kIsScaled) scaled_.add(dots_, scale);
  }

  HWY_INLINE Floats added_to(Floats total, Floats d, Floats dmin, const Words* mins,
                             const Chunk& chunk, int64_t block) const {
    const Floats step = hn::Set(kTag, chunk.steps[block]);
    if constexpr (Layout::kHasFloatScales ||
                  (kIsScaled && Layout::kZero == 0 && !Layout::kHasOffset)) {
      return hn::MulAdd(hn::Mul(scaled_.total(), d), step, total);
    } else if constexpr (kIsScaled) {
      Ints sums = hn::Zero(kIntTag);
      FERRULE_UNROLLED for (int i = 0; i < Layout::kPairs; ++i) {
        sums = hn::Add(sums, dot_halves(mins[i], hn::Set(kWordTag, chunk.corrections[i].pair)));
      }
      const Floats offsets = hn::ConvertTo(kTag, sums);
      const Floats product =
          Layout::kHasOffset
              ? hn::NegMulAdd(offsets, dmin, hn::Mul(scaled_.total(), d))
              : hn::Mul(hn::NegMulAdd(offsets, hn::Set(kTag, Layout::kZero), scaled_.total()), d);
      return hn::MulAdd(product, step, total);
    } else {
      total = hn::MulAdd(hn::ConvertTo(kTag, dots_.total()), hn::Mul(d, step), total);
      if constexpr (!Layout::kHasOffset) return total;
      return hn::NegMulAdd(dmin, hn::Set(kTag, chunk.corrections[block].sum), total);
    }
  }

 private:
  DotSum<Layout::kBits> dots_;
  Scaled scaled_;
};

template <class Layout>
HWY_INLINE Words scale_of(unsigned group, [[maybe_unused]] const Words* scales) {
  if constexpr (Layout::kGroups == 1) return hn::Zero(kWordTag);
  if constexpr (Layout::kHasFloatScales) return scales[group];
  return ScaledSum<Layout::kBits>::scale(scales[pair_of(group)], half_of(group));
}

/// The first of a group's words in a chunk.
template <class Layout>
constexpr int64_t first_word(int64_t block, int64_t group) {
  return (block * Layout::kGroups + group) * Layout::kWords;
}

/// The cache that a prefetch fills, as __builtin_prefetch numbers them.
enum class Cache : uint8_t { outer = 2, inner = 3 };

template <Cache kCache = Cache::outer>
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(std::bit_cast<const char*>(address), 0, static_cast<int>(kCache));
}

// A few rows of activations

template <class Block, int kRows>
struct GemvSink {
  using Layout = typename Block::Layout;
  using Product = BlockProduct<Layout>;

  HWY_INLINE void add(unsigned group, const Words* quants, const Words* scales) {
    if (is_near) {
      prefetch_share<Cache::inner>(group);
    } else {
      prefetch_share<Cache::outer>(group);
    }
    const int64_t first = first_word<Layout>(block, group);
    const Words scale = scale_of<Layout>(group, scales);
    FERRULE_UNROLLED for (int run = 0; run < Layout::kWords; run += Product::kRunWords) {
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        products[row].begin_run(chunks[row], block, group);
      }
      FERRULE_UNROLLED for (int i = 0; i < Product::kRunWords; ++i) {
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
          const Words activations = hn::Set(kWordTag, chunks[row].words[first + run + i]);
          products[row].add(i, quants[run + i], activations);
        }
      }
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) products[row].end_run(scale);
    }
  }
  HWY_INLINE void finish(Floats d, Floats dmin, const Words* mins) {
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      totals[row] = products[row].added_to(totals[row], d, dmin, mins, chunks[row], block);
    }
  }

  /// Prefetches for one group's share of the lanes. A burst for a whole block would stall.
  template <Cache kCache>
  HWY_INLINE void prefetch_share(unsigned group) {
    constexpr int64_t kShare = divide_up(kLanes, Layout::kGroups);
    constexpr unsigned kGroupsPerShare = divide_up(Layout::kGroups, kLanes);
    // Two small blocks share a line.
    if (group % kGroupsPerShare != 0 || (Block::kBytes <= 32 && block % 2 != 0)) return;
    FERRULE_UNROLLED for (int64_t lane = 0; lane < kShare; ++lane) {
      FERRULE_UNROLLED for (int64_t done = 0; done < Block::kBytes; done += 64) {
        prefetch<kCache>(upcoming + done);
      }
      upcoming += row_stride;
    }
  }

  const Chunk* chunks;
  int64_t block;
  uintptr_t upcoming;
  bool is_near;
  int64_t row_stride;
  Floats* totals;
  Product* products;
};

template <class Block, int kRows>
void gemv(const Strip& source, int64_t lookahead, const Chunk* activations, float* totals) {
  constexpr uint64_t kChunkBlocks = kChunk / Block::Layout::kElements;
  const Strip strip = source;
  Floats sums[kRows];
  FERRULE_UNROLLED for (Floats& sum : sums) sum = hn::Zero(kTag);
  for (uint64_t block = 0; block < static_cast<uint64_t>(strip.blocks); ++block) {
    const char* data = strip.data + block * Block::kBytes;
    BlockProduct<typename Block::Layout> products[kRows];
    GemvSink<Block, kRows> sink{activations + block / kChunkBlocks * kRows,
                                static_cast<int64_t>(block % kChunkBlocks),
                                reinterpret_cast<uintptr_t>(data) + lookahead,
                                lookahead <= kNearBytes,
                                strip.row_stride,
                                sums,
                                products};
    Block::unpack(data, strip.row_stride, sink);
  }
  FERRULE_UNROLLED for (int64_t row = 0; row < kRows; ++row) {
    hn::StoreU(sums[row], kTag, totals + row * kLanes);
  }
}

// Panels

/// One block in a panel, as vectors: each group's quants and scale, the mins, d and dmin.
template <class Layout, class Word>
struct Unpacked {
  static constexpr int64_t kGroupVectors = Layout::kWords + (Layout::kGroups > 1 ? 1 : 0);
  static constexpr int64_t kMinimums = Layout::kGroups * kGroupVectors;
  static constexpr int64_t kD = kMinimums + Layout::kPairs;
  static constexpr int64_t kVectors = kD + 2;
  static_assert(kChunk / Layout::kElements * kVectors * kLanes * 4 <= sizeof(Panel));

  HWY_INLINE Unpacked(Word* panel, int64_t block) : words(panel + block * kVectors * kLanes) {}

  HWY_INLINE Words load(int64_t vector) const {
    return hn::Load(kWordTag, words + vector * kLanes);
  }
  HWY_INLINE Words quants(int64_t group, int word) const {
    return load(group * kGroupVectors + word);
  }
  HWY_INLINE Words scale(int64_t group) const { return quants(group, Layout::kWords); }
  HWY_INLINE Words mins(int64_t pair) const { return load(kMinimums + pair); }
  HWY_INLINE Floats d() const { return as_floats(load(kD)); }
  HWY_INLINE Floats dmin() const { return as_floats(load(kD + 1)); }

  Word* words;
};

template <class Block>
struct PanelSink {
  using Layout = typename Block::Layout;
  using Target = Unpacked<Layout, uint32_t>;

  HWY_INLINE void add(unsigned group, const Words* quants, const Words* scales) {
    // One group's share of the upcoming bytes. A burst for a whole block would stall.
    constexpr int64_t kShare = divide_up(kLanes * Block::kBytes, Layout::kGroups);
    FERRULE_UNROLLED for (int64_t done = 0; done < kShare; done += 64) prefetch(upcoming + done);
    upcoming += kShare;

    const int64_t first = group * Target::kGroupVectors;
    FERRULE_UNROLLED for (int i = 0; i < Layout::kWords; ++i) store(first + i, quants[i]);
    if constexpr (Layout::kGroups > 1)
      store(first + Layout::kWords, scale_of<Layout>(group, scales));
  }
  HWY_INLINE void finish(Floats d, Floats dmin, const Words* mins) {
    FERRULE_UNROLLED for (int i = 0; i < Layout::kPairs; ++i) {
      store(Target::kMinimums + i, mins[i]);
    }
    store(Target::kD, hn::BitCast(kWordTag, d));
    store(Target::kD + 1, hn::BitCast(kWordTag, dmin));
  }
  HWY_INLINE void store(int64_t vector, Words words) const {
    hn::Store(words, kWordTag, target.words + vector * kLanes);
  }

  Target target;
  uintptr_t& upcoming;
};

template <class Block>
void unpack(const Strip& source, uintptr_t upcoming, Panel& panel) {
  const Strip strip = source;  // A store to the panel could alias the original.
  for (int64_t block = 0; block < strip.blocks; ++block) {
    PanelSink<Block> sink{{panel.words.data(), block}, upcoming};
    Block::unpack(strip.data + block * Block::kBytes, strip.row_stride, sink);
  }
}

/// Adds one block's products for kRows rows to their totals.
template <class Layout, int kRows>
HWY_INLINE void multiply_block(const Panel* panels, const Chunk* chunks, int64_t block,
                               float* totals) {
  using Product = BlockProduct<Layout>;
  static_assert(kTileStrips == 2);
  const Unpacked<Layout, const uint32_t> strips[] = {{panels[0].words.data(), block},
                                                     {panels[1].words.data(), block}};
  Product products[kRows][kTileStrips];
  for (int64_t group = 0; group < Layout::kGroups; ++group) {
    const int64_t first = first_word<Layout>(block, group);
    FERRULE_UNROLLED for (int run = 0; run < Layout::kWords; run += Product::kRunWords) {
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        FERRULE_UNROLLED for (Product& product : products[row])
            product.begin_run(chunks[row], block, group);
      }
      FERRULE_UNROLLED for (int i = 0; i < Product::kRunWords; ++i) {
        const Words quants[] = {strips[0].quants(group, run + i), strips[1].quants(group, run + i)};
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
          const Words activations = hn::Set(kWordTag, chunks[row].words[first + run + i]);
          FERRULE_UNROLLED for (int strip = 0; strip < kTileStrips; ++strip) {
            products[row][strip].add(i, quants[strip], activations);
          }
        }
      }
      FERRULE_UNROLLED for (int strip = 0; strip < kTileStrips; ++strip) {
        const Words scale = strips[strip].scale(group);
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) products[row][strip].end_run(scale);
      }
    }
  }
  FERRULE_UNROLLED for (int strip = 0; strip < kTileStrips; ++strip) {
    Words mins[std::max(Layout::kPairs, 1)];
    FERRULE_UNROLLED for (int i = 0; i < Layout::kPairs; ++i) mins[i] = strips[strip].mins(i);
    const Floats d = strips[strip].d();
    const Floats dmin = strips[strip].dmin();
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      float* total = totals + row * kTileColumns + strip * kLanes;
      hn::StoreU(
          products[row][strip].added_to(hn::LoadU(kTag, total), d, dmin, mins, chunks[row], block),
          kTag, total);
    }
  }
}

template <class Layout, int kRows>
HWY_INLINE void multiply_rows(const Tile& tile, int64_t row) {
  const int64_t blocks = Layout::kElements == kChunk ? 1 : tile.blocks;
  for (int64_t block = 0; block < blocks; ++block) {
    multiply_block<Layout, kRows>(tile.panels, tile.activations + row, block,
                                  tile.totals + row * kTileColumns);
  }
}

template <class Layout>
void microkernel(const Tile& source) {
  const Tile tile = source;  // A store to the totals could alias the original.
  int64_t row = 0;
  for (; row + kTileRows <= tile.rows; row += kTileRows)
    multiply_rows<Layout, kTileRows>(tile, row);
  for (; row < tile.rows; ++row) multiply_rows<Layout, 1>(tile, row);
}

template <class Layout>
void dequantize(const Panel& panel, float* values) {
  const Unpacked<Layout, const uint32_t> block(panel.words.data(), 0);
  for (unsigned group = 0; group < Layout::kGroups; ++group) {
    Floats step = block.d();
    Floats offset = Layout::kHasOffset ? block.dmin() : hn::Zero(kTag);
    if constexpr (Layout::kGroups > 1) {
      step = hn::Mul(step, ScaledSum<Layout::kBits>::value_of(block.scale(group)));
    }
    if constexpr (Layout::kGroups > 1 && Layout::kHasOffset) {
      const Ints minimum = signed_half(block.mins(pair_of(group)), half_of(group));
      offset = hn::Mul(offset, hn::ConvertTo(kTag, minimum));
    }
    for (int word = 0; word < Layout::kWords; ++word) {
      const Words quants = block.quants(group, word);
      FERRULE_UNROLLED for (int byte = 0; byte < 4; ++byte) {
        const Ints integers = Layout::kZero == 0 ? signed_byte(quants, byte)
                                                 : hn::Sub(unsigned_byte(quants, byte),
                                                           hn::Set(kIntTag, Layout::kZero));
        hn::StoreU(hn::Sub(hn::Mul(step, hn::ConvertTo(kTag, integers)), offset), kTag, values);
        values += kLanes;
      }
    }
  }
}

template <class Block, class Layout = typename Block::Layout>
constexpr Format kFormat = {quantize<Layout>,
                            {gemv<Block, 1>, gemv<Block, 2>, gemv<Block, 3>, gemv<Block, 4>},
                            unpack<Block>,
                            microkernel<Layout>,
                            dequantize<Layout>};

constexpr Format kExpandedFormat = {quantize<BlockExpanded::Layout>,
                                    {},
                                    unpack<BlockExpanded>,
                                    microkernel<BlockExpanded::Layout>,
                                    nullptr};

const Format& format(int32_t dtype) {
  switch (dtype) {
    case FERRULE_Q4_0:
      return kFormat<BlockQ4OrQ5<4, false>>;
    case FERRULE_Q4_1:
      return kFormat<BlockQ4OrQ5<4, true>>;
    case FERRULE_Q5_0:
      return kFormat<BlockQ4OrQ5<5, false>>;
    case FERRULE_Q5_1:
      return kFormat<BlockQ4OrQ5<5, true>>;
    case FERRULE_Q8_0:
      return kFormat<BlockQ80>;
    case FERRULE_IQ4_NL:
      return kFormat<BlockIq4Nl>;
    case FERRULE_Q2_K:
      return kFormat<BlockQ2K>;
    case FERRULE_Q3_K:
      return kFormat<BlockQ3K>;
    case FERRULE_Q4_K:
      return kFormat<BlockQ4KOrQ5K<4>>;
    case FERRULE_Q5_K:
      return kFormat<BlockQ4KOrQ5K<5>>;
    case FERRULE_Q6_K:
      return kFormat<BlockQ6K>;
    case FERRULE_IQ4_XS:
      return kFormat<BlockIq4Xs>;
    case FERRULE_MXFP4:
      return kFormat<BlockMxfp4>;
    default:
      return kExpandedFormat;
  }
}

[[maybe_unused]] constexpr Kernels kKernels = {kLanes, format};

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
