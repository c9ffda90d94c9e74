// The SIMD routines for the GGUF block types. Each 32-bit lane of a vector works on its own row of
// weights, four elements at a time. So nothing is ever summed across lanes, and every routine adds
// a row's terms in the same order.
#pragma once

#include <array>
#include <cstdint>

#include "context.hpp"

namespace ferrule::highway::quant {

inline constexpr int64_t kMaxLanes = 16;
/// How many activations share a step.
inline constexpr int64_t kSpan = 32;
/// The depth that is unpacked at once: a whole number of blocks of any type.
inline constexpr int64_t kChunk = 256;
inline constexpr int64_t kChunkSpans = kChunk / kSpan;
/// How many strips Format::multiply takes side by side.
inline constexpr int64_t kTileStrips = 2;

/// Activations rounded to multiples of `step`, from -127 to 127.
struct Span {
  /// What the sum of the activations contributes to the product with one group of weights.
  union Correction {
    int32_t start;  ///< For weights with a zero point: -zero * the sum of the integers.
    float sum;      ///< For weights with an offset: step * the sum of the integers.
  };

  std::array<uint32_t, kSpan / 4> words;
  float step;
  std::array<Correction, 2> corrections;
};

/// Consecutive blocks from each of Kernels::lanes rows.
struct Strip {
  const char* data;
  int64_t row_stride;
  int64_t blocks;
  /// As many bytes as the strip has are prefetched from this address, which need not be valid.
  uintptr_t upcoming;
};

/// Up to a chunk of a strip, unpacked: for every group its integers, its step and its offset.
struct alignas(64) Panel {
  std::array<uint32_t, (kChunk / 4 + 2 * kChunk / 16) * kMaxLanes> words;
};

/// totals [rows, kTileStrips * lanes] += activations [rows, kChunkSpans] * panels^T
struct Tile {
  const Panel* panels;
  const Span* activations;
  int64_t rows;
  int64_t spans;
  float* totals;
};

struct Format {
  /// Rounds `count` spans of floats.
  void (*quantize)(const float* values, int64_t count, Span* spans);
  /// totals [rows, kTileStrips * lanes] += activations [chunks, rows, kChunkSpans] * strip^T, in
  /// the first `lanes` columns. The weights go straight from memory to the registers.
  void (*add_dots)(const Strip& strip, const Span* activations, int64_t rows, float* totals);
  void (*unpack)(const Strip& strip, Panel& panel);
  void (*multiply)(const Tile& tile);
  /// Writes the panel's first `depth` elements to values [depth, lanes].
  void (*widen)(const Panel& panel, int64_t depth, float* values);
};

struct Kernels {
  int64_t lanes;
  const Format& (*format)(int32_t dtype);
};

const Kernels& kernels_for(const FerruleContext& context);

/// Blocks of one dtype in rows, with any strides, which are in bytes.
struct BlockRows {
  const char* data;
  int64_t rows;
  int64_t row_stride;
  int64_t blocks;
  int64_t block_stride;
  int64_t block_bytes;
};

/// Unpacks up to a chunk of up to `lanes` rows. The other lanes get weights of zero.
void unpack_rows(const Format& format, int64_t lanes, const BlockRows& source, uintptr_t upcoming,
                 Panel& panel);

}  // namespace ferrule::highway::quant
