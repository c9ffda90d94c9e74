#include "gemm_kernels.hpp"

#include "gemm_target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemm_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "gemm_registers-inl.hpp"
#include "halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

using gemm::kTileRows;

// Tiles

template <int kRows, int kVectors>
HWY_INLINE void store_tile(const gemm::Tile tile, const Floats (&sums)[kRows][kVectors]) {
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    if (row + 1 == kRows && tile.rows < kRows) break;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      Floats sum = sums[row][part];
      if (tile.addend != nullptr) {
        sum = hn::Add(sum, hn::LoadU(kTag, tile.addend + row * tile.addend_stride + part * kWidth));
      }
      hn::StoreU(sum, kTag, tile.result + row * tile.result_stride + part * kWidth);
    }
  }
}

/// Every element is one chain of multiply-adds in the order of k, so its value does not depend on
/// the tile that it falls in.
template <int kRows, int kVectors>
void multiply_vectors(const gemm::Tile& tile) {
  const float* result = tile.result;
  for (int64_t row = 0; row < tile.rows; ++row, result += tile.result_stride) {
    FERRULE_UNROLLED for (int64_t column = 0; column < kVectors * kWidth; column += kLineFloats) {
      __builtin_prefetch(result + column, 1, 2);
    }
  }
  const float* left[kRows];
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    // The last row may be spare, and then repeats the one before.
    const int64_t source = row + 1 < kRows ? row : tile.rows - 1;
    left[row] = tile.left.data + source * tile.left.row_stride;
    const Floats bias = hn::Set(kTag, tile.row_bias != nullptr ? tile.row_bias[source] : 0.0F);
    FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = bias;
  }
  constexpr int64_t kAhead = 16 * kLineFloats;  // The right operand comes from the L2 cache.
  const float* right = tile.right;
  const int64_t right_stride = tile.right_stride;
  const auto add_step = [&](int64_t offset) FERRULE_SIMD_LAMBDA {
    Floats columns[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      columns[part] = hn::LoadU(kTag, right + part * kWidth);
      if (part * kWidth % kLineFloats == 0) __builtin_prefetch(right + part * kWidth + kAhead);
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
  if (kWidth < kLineFloats && offset == gemm::kConsecutiveOffsets.data()) {
    // With short vectors, every instruction besides the arithmetic shows in the time.
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; ++k) add_step(k);
    return store_tile(tile, sums);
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
  store_tile(tile, sums);
}

template <int kVectors = kTileVectors>
HWY_INLINE void multiply_whole_vectors(const gemm::Tile& tile) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kWidth) return multiply_whole_vectors<kVectors - 1>(tile);
  }
  if (tile.rows > 4) return multiply_vectors<kTileRows, kVectors>(tile);
  if (tile.rows > 2) return multiply_vectors<4, kVectors>(tile);
  multiply_vectors<2, kVectors>(tile);
}

void copy(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
          int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    if (columns < kWidth) {
      std::copy_n(from, columns, to);
      continue;
    }
    const int64_t last = columns - kWidth;  // The last vector may overlap the one before.
    for (int64_t i = 0; i < last; i += kWidth) hn::StoreU(hn::LoadU(kTag, from + i), kTag, to + i);
    hn::StoreU(hn::LoadU(kTag, from + last), kTag, to + last);
  }
}

/// A tile that ends inside a vector goes by way of a buffer.
HWY_NOINLINE void multiply_ragged(const gemm::Tile& tile) {
  HWY_ALIGN float buffer[kTileRows * kTileColumns];
  gemm::Tile padded = tile;
  padded.result = buffer;
  padded.result_stride = kTileColumns;
  if (tile.addend != nullptr) {
    for (int64_t i = 0; i < kTileRows * kTileColumns; i += kWidth) {
      hn::Store(hn::Zero(kTag), kTag, buffer + i);
    }
    copy(tile.addend, tile.addend_stride, tile.rows, tile.columns, buffer, kTileColumns);
    padded.addend = buffer;
    padded.addend_stride = kTileColumns;
  }
  multiply_whole_vectors(padded);
  copy(buffer, kTileColumns, tile.rows, tile.columns, tile.result, tile.result_stride);
}

void multiply(const gemm::Tile& tile) {
  if (tile.columns % kWidth != 0) return multiply_ragged(tile);
  multiply_whole_vectors(tile);
}

// Transposition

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

// Rows of any float type

struct F16 {
  uint16_t bits;
};
struct Bf16 {
  uint16_t bits;
};

template <class T>
HWY_INLINE HalfBits load_bits(const T* from) {
  return hn::LoadU(HalfBitsTag(), reinterpret_cast<const uint16_t*>(from));
}

HWY_INLINE Floats load_widened(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE Floats load_widened(const Bf16* from) { return WidenBf16()(load_bits(from)); }
HWY_INLINE Floats load_widened(const F16* from) { return WidenF16()(load_bits(from)); }

template <class T>
HWY_INLINE Floats load_padded(const T* from, int64_t count) {
  T padded[kWidth] = {};
  std::copy_n(from, count, padded);
  return load_widened(padded);
}

template <class T>
void widen(const void* row, int64_t first, int64_t count, float* widened) {
  const T* from = static_cast<const T*>(row) + first;
  int64_t i = 0;
  for (; i + kWidth <= count; i += kWidth) hn::StoreU(load_widened(from + i), kTag, widened + i);
  if (i == count) return;
  float tail[kWidth];
  hn::StoreU(load_padded(from + i, count - i), kTag, tail);
  std::copy_n(tail, count - i, widened + i);
}

/// An index past the end gives the last row.
template <class T>
HWY_INLINE const T* row_of(const gemm::Rows& rows, int64_t index) {
  const int64_t offset = std::min(index, rows.count - 1) * rows.byte_stride;
  return reinterpret_cast<const T*>(static_cast<const char*>(rows.data) + offset);
}

template <int kFew>
HWY_INLINE void add_products(const Floats (&few)[kFew], Floats many, Floats (&sums)[kFew]) {
  FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) sums[i] = hn::MulAdd(few[i], many, sums[i]);
}

/// `kStreams` rows of Dots::many are read at once, which keeps the memory busy.
template <class T, int kFew, int kStreams>
void add_dot_tile(const gemm::Dots& dots, int64_t first_few, int64_t first_many) {
  const float* few_rows[kFew];
  const T* many_rows[kStreams];
  Floats sums[kStreams][kFew];
  FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
    few_rows[i] = row_of<float>(dots.few, first_few + i);
  }
  FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
    many_rows[j] = row_of<T>(dots.many, first_many + j);
    FERRULE_UNROLLED for (Floats& sum : sums[j]) sum = hn::Zero(kTag);
  }
  // The ragged end comes first, while no register is in use yet.
  const int64_t ragged = dots.depth % kWidth;
  const int64_t whole = dots.depth - ragged;
  Floats few[kFew];
  if (ragged != 0) {
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
      few[i] = load_padded(few_rows[i] + whole, ragged);
    }
    FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
      add_products(few, load_padded(many_rows[j] + whole, ragged), sums[j]);
    }
  }
  constexpr int64_t kPrefetchBytes = 256;
  for (int64_t k = 0; k < whole; k += kWidth) {
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) few[i] = hn::LoadU(kTag, few_rows[i] + k);
    FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
      __builtin_prefetch(reinterpret_cast<const char*>(many_rows[j] + k) + kPrefetchBytes);
      add_products(few, load_widened(many_rows[j] + k), sums[j]);
    }
  }
  FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
    if (first_many + j >= dots.many.count) break;
    float* result = dots.result + first_few * dots.few_stride + (first_many + j) * dots.many_stride;
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
      result[i * dots.few_stride] += hn::GetLane(hn::SumOfLanes(kTag, sums[j][i]));
    }
  }
}

template <class T>
void add_dots(const gemm::Dots& dots) {
  int64_t many = 0;
  if (dots.few.count == 1) {
    for (; many + 8 <= dots.many.count; many += 8) add_dot_tile<T, 1, 8>(dots, 0, many);
  }
  for (; many < dots.many.count; many += 4) {
    int64_t few = 0;
    if constexpr (kHas32Registers) {
      for (; few + 4 <= dots.few.count; few += 4) add_dot_tile<T, 4, 4>(dots, few, many);
    } else {
      // Four rows go better as two pairs than as three and one.
      for (; few + 3 <= dots.few.count && few + 4 != dots.few.count; few += 3) {
        add_dot_tile<T, 3, 4>(dots, few, many);
      }
    }
    for (; few + 2 <= dots.few.count; few += 2) add_dot_tile<T, 2, 4>(dots, few, many);
    if (few < dots.few.count) add_dot_tile<T, 1, 4>(dots, few, many);
  }
}

template <class T>
constexpr gemm::RowFormat kRowFormat = {widen<T>, add_dots<T>};

const gemm::RowFormat* row_format(int32_t dtype) {
  switch (dtype) {
    case FERRULE_F32:
      return &kRowFormat<float>;
    case FERRULE_F16:
      return &kRowFormat<F16>;
    case FERRULE_BF16:
      return &kRowFormat<Bf16>;
    default:
      return nullptr;
  }
}

const gemm::Kernels* gemm_kernels() {
  static constexpr gemm::Kernels kKernels = {kWidth, kTileColumns, multiply,
                                             copy,   transpose,    row_format};
  return &kKernels;
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway {

HWY_EXPORT(gemm_kernels);

const gemm::Kernels& gemm::kernels_for(const FerruleContext& context) {
  return *HWY_DISPATCH_TABLE(gemm_kernels)[dispatch_index<HWY_TARGETS>(context)]();
}

}  // namespace ferrule::highway
#endif
