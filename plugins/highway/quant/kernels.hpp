// The SIMD routines for the GGUF block types. Each 32-bit lane of a vector works on its own row of
// weights, four elements at a time. So nothing is ever summed across lanes, and every routine adds
// a row's terms in the same order.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "quant/expanded.hpp"
#include "runtime/context.hpp"

namespace ferrule::highway::quant {

inline constexpr int64_t kMaxLanes = 16;
/// The depth that is unpacked at once: a whole number of blocks of any type.
inline constexpr int64_t kChunk = 256;
inline constexpr int64_t kMaxChunkBlocks = 8;
/// How many strips Format::microkernel takes side by side.
inline constexpr int64_t kTileStrips = 2;
/// Up to this many rows of activations, a strip is unpacked into registers and not into a panel.
inline constexpr int64_t kGemvRows = 4;
/// A lookahead that keeps all lanes' upcoming bytes well within the innermost cache.
inline constexpr int64_t kNearBytes = 512;

/// Activations as integers from -127 to 127. Those that meet one block of weights share a step.
struct Chunk {
  /// What sums of the integers contribute to the product.
  union Correction {
    int32_t start;  ///< For a block of one group with a zero point: -zero * the sum.
    float sum;      ///< For a block of one group with an offset: step * the sum.
    uint32_t pair;  ///< For a block of many groups: the sums of two of them, in 16 bits each.
  };

  std::array<uint32_t, kChunk / 4> words;
  std::array<float, kMaxChunkBlocks> steps;
  std::array<Correction, kMaxChunkBlocks> corrections;
};

/// Consecutive blocks from each of Kernels::lanes rows.
struct Strip {
  const char* data;
  int64_t row_stride;
  int64_t blocks;
};

/// Up to a chunk of a strip, unpacked.
struct alignas(64) Panel {
  std::array<uint32_t, (kChunk / 4 + 2 * kChunk / 16) * kMaxLanes> words;
};

/// totals [rows, kTileStrips * lanes] += activations [rows] * panels^T
struct Tile {
  const Panel* panels;
  const Chunk* activations;
  int64_t rows;
  int64_t blocks;
  float* totals;
};

/// The types that have an Expander share one Format. Its block is an Expanded, and it has neither
/// `gemv` nor `dequantize`.
struct Format {
  /// Rounds the floats that meet up to a chunk's blocks.
  void (*quantize)(const float* values, int64_t blocks, Chunk& chunk);
  /// totals [rows, lanes] = activations [chunks, rows] * strip^T, for 1 row, 2 and so on. Each lane
  /// prefetches what lies `lookahead` bytes after it.
  using Gemv = void (*)(const Strip& strip, int64_t lookahead, const Chunk* activations,
                        float* totals);
  std::array<Gemv, kGemvRows> gemv;
  /// Prefetches as many bytes as the strip has from `upcoming`, which need not be valid.
  void (*unpack)(const Strip& strip, uintptr_t upcoming, Panel& panel);
  void (*microkernel)(const Tile& tile);
  /// Writes the panel's first block to values [elements, lanes].
  void (*dequantize)(const Panel& panel, float* values);
};

struct Kernels {
  int64_t lanes;
  const Format& (*format)(int32_t dtype);
};

inline const Kernels& kernels_for(const FerruleContext& context) {
  return *context.kernels.quant_kernels;
}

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
inline void unpack_rows(const Format& format, int64_t lanes, const BlockRows& source,
                        uintptr_t upcoming, Panel& panel) {
  if (source.rows == lanes && (source.blocks == 1 || source.block_stride == source.block_bytes)) {
    format.unpack({source.data, source.row_stride, source.blocks}, upcoming, panel);
    return;
  }
  constexpr int64_t kMaxRowBytes = kMaxChunkBlocks * 34;  // Those of Q8_0.
  std::array<char, kMaxLanes * kMaxRowBytes> gathered{};
  for (int64_t row = 0; row < source.rows; ++row) {
    for (int64_t block = 0; block < source.blocks; ++block) {
      std::memcpy(&gathered[row * kMaxRowBytes + block * source.block_bytes],
                  source.data + row * source.row_stride + block * source.block_stride,
                  source.block_bytes);
    }
  }
  format.unpack({gathered.data(), kMaxRowBytes, source.blocks}, upcoming, panel);
}

/// The same for a type that is expanded first. Zeros fill up the chunk.
inline void expand_rows(const Format& format, int64_t lanes, const BlockRows& source,
                        Expander expand, int64_t block_elements, uintptr_t upcoming, Panel& panel) {
  static_assert(Expanded::kElements == kChunk);
  std::array<Expanded, kMaxLanes> expanded;
  if (source.rows < lanes || source.blocks * block_elements < kChunk) expanded = {};
  for (int64_t row = 0; row < source.rows; ++row) {
    for (int64_t block = 0; block < source.blocks; ++block) {
      const char* data = source.data + row * source.row_stride + block * source.block_stride;
      const int64_t first = block * block_elements;
      expand(reinterpret_cast<const uint8_t*>(data), &expanded[row].quants[first],
             &expanded[row].scales[first / Expanded::kGroup]);
    }
  }
  format.unpack({reinterpret_cast<const char*>(expanded.data()), sizeof(Expanded), 1}, upcoming,
                panel);
}

}  // namespace ferrule::highway::quant
