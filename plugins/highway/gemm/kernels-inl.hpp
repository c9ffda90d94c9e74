// The gemm microkernel, and the copies that pack its operands.
#include "gemm/gemv-inl.hpp"
#include "simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::microkernels {
namespace {

using gemm::kTileRows;

/// Biases come last, so that a large one does not coarsen the rounding of every term.
template <int kRows, int kVectors>
HWY_INLINE void epilogue(const gemm::Tile tile, const Floats (&sums)[kRows][kVectors]) {
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    if (row + 1 == kRows && tile.rows < kRows) break;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      Floats sum = sums[row][part];
      if (tile.row_bias != nullptr) sum = hn::Add(sum, hn::Set(kTag, tile.row_bias[row]));
      if (tile.addend != nullptr) {
        sum = hn::Add(sum, hn::LoadU(kTag, tile.addend + row * tile.addend_stride + part * kLanes));
      }
      hn::StoreU(sum, kTag, tile.result + row * tile.result_stride + part * kLanes);
    }
  }
}

/// Every element is one chain of multiply-adds in the order of k, so its value does not depend on
/// the tile that it falls in.
template <int kRows, int kVectors>
void microkernel(const gemm::Tile& tile) {
  const float* result = tile.result;
  for (int64_t row = 0; row < tile.rows; ++row, result += tile.result_stride) {
    FERRULE_UNROLLED for (int64_t column = 0; column < kVectors * kLanes; column += kLineFloats) {
      __builtin_prefetch(result + column, 1, 2);
    }
  }
  const float* left[kRows];
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    // The last row may be spare, and then repeats the one before.
    const int64_t source = row + 1 < kRows ? row : tile.rows - 1;
    left[row] = tile.left.data + source * tile.left.row_stride;
    FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = hn::Zero(kTag);
  }
  constexpr int64_t kAhead = 16 * kLineFloats;  // The right operand comes from the L2 cache.
  const float* right = tile.right;
  const int64_t right_stride = tile.right_stride;
  const auto add_step = [&](int64_t offset) FERRULE_SIMD_LAMBDA {
    Floats columns[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      columns[part] = hn::LoadU(kTag, right + part * kLanes);
      if (part * kLanes % kLineFloats == 0) __builtin_prefetch(right + part * kLanes + kAhead);
    }
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Floats factor = hn::Set(kTag, left[row][offset]);
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        sums[row][part] = hn::MulAdd(factor, columns[part], sums[row][part]);
      }
    }
    right += right_stride;
  };
  const int64_t depth = tile.depth;
  const int64_t* offset = tile.left.depth_offsets;
  if (kLanes < kLineFloats && offset == gemm::kConsecutiveOffsets.data()) {
    // With short vectors, every instruction besides the arithmetic shows in the time.
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; ++k) add_step(k);
    return epilogue(tile, sums);
  }
  for (const int64_t* const end = offset + depth; offset != end;) {
    // The rows below are the next to be used, and may have to come all the way from memory.
    const int64_t below = *offset + kTileRows * tile.left.row_stride;
    FERRULE_UNROLLED for (const float* row : left) __builtin_prefetch(row + below, 0, 2);
    const int64_t* const line_end = offset + std::min<int64_t>(kLineFloats, end - offset);
    do {
      add_step(*offset);
    } while (++offset != line_end);
  }
  epilogue(tile, sums);
}

template <int kVectors = kTileVectors>
HWY_INLINE void multiply_whole_vectors(const gemm::Tile& tile) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kLanes) return multiply_whole_vectors<kVectors - 1>(tile);
  }
  if (tile.rows > 4) return microkernel<kTileRows, kVectors>(tile);
  if (tile.rows > 2) return microkernel<4, kVectors>(tile);
  microkernel<2, kVectors>(tile);
}

void copy(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
          int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    if (columns < kLanes) {
      std::copy_n(from, columns, to);
      continue;
    }
    const int64_t last = columns - kLanes;  // The last vector may overlap the one before.
    for (int64_t i = 0; i < last; i += kLanes) hn::StoreU(hn::LoadU(kTag, from + i), kTag, to + i);
    hn::StoreU(hn::LoadU(kTag, from + last), kTag, to + last);
  }
}

/// A tile that ends inside a vector goes by way of a buffer.
HWY_NOINLINE void multiply_edge_tile(const gemm::Tile& tile) {
  HWY_ALIGN float buffer[kTileRows * kTileColumns];
  gemm::Tile padded = tile;
  padded.result = buffer;
  padded.result_stride = kTileColumns;
  if (tile.addend != nullptr) {
    for (int64_t i = 0; i < kTileRows * kTileColumns; i += kLanes) {
      hn::Store(hn::Zero(kTag), kTag, buffer + i);
    }
    copy(tile.addend, tile.addend_stride, tile.rows, tile.columns, buffer, kTileColumns);
    padded.addend = buffer;
    padded.addend_stride = kTileColumns;
  }
  multiply_whole_vectors(padded);
  copy(buffer, kTileColumns, tile.rows, tile.columns, tile.result, tile.result_stride);
}

void multiply_tile(const gemm::Tile& tile) {
  if (tile.columns % kLanes != 0) return multiply_edge_tile(tile);
  multiply_whole_vectors(tile);
}

void transpose_singly(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                      float* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[column * to_stride + row] = from[row * from_stride + column];
    }
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr auto transpose = transpose_singly;
#else
template <class D = FloatTag>
void transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride) {
  constexpr int64_t kRows = hn::MaxLanes(D());
  if (columns < 4) return transpose_singly(from, from_stride, rows, columns, to, to_stride);
  for (; rows >= kRows; rows -= kRows, from += kRows * from_stride, to += kRows) {
    for (int64_t next = 0; next < columns; next += 4) {
      const int64_t column = std::min(next, columns - 4);  // The last four may overlap.
      transpose_quad(D(), from + column, from_stride, to + column * to_stride, to_stride);
    }
  }
  if constexpr (kRows > 4) {
    transpose<hn::Half<D> >(from, from_stride, rows, columns, to, to_stride);
  } else {
    transpose_singly(from, from_stride, rows, columns, to, to_stride);
  }
}
#endif

void install(KernelTable& kernels) {
  static constexpr gemm::Kernels kKernels = {kLanes, kTileColumns, multiply_tile,
                                             copy,   transpose,    row_format};
  kernels.gemm_kernels = &kKernels;
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::microkernels
HWY_AFTER_NAMESPACE();
