#include "runtime/tiles.hpp"

#include <cstring>

namespace ferrule::highway {
namespace {

template <int64_t kBytes>
void repeat(const char* source, char* destination, int64_t count) {
  constexpr int64_t kPatternBytes = 16;
  char pattern[kPatternBytes];
  for (int64_t i = 0; i < kPatternBytes; i += kBytes) std::memcpy(pattern + i, source, kBytes);
  int64_t done = 0;
#pragma GCC unroll 4
  for (; done + kPatternBytes <= count * kBytes; done += kPatternBytes) {
    std::memcpy(destination + done, pattern, kPatternBytes);
  }
  for (; done < count * kBytes; done += kBytes) std::memcpy(destination + done, pattern, kBytes);
}

/// A size known at compile time turns each memcpy into one move. 0 stands for `bytes`.
template <int64_t kBytes>
void copy_elements(Block source, Block destination, BlockShape shape, int64_t bytes) {
  for (int64_t row = 0; row < shape.rows; ++row) {
    const char* from = source.data + row * source.row_stride;
    char* to = destination.data + row * destination.row_stride;
    if constexpr (kBytes != 0) {
      if (source.column_stride == 0 && destination.column_stride == kBytes) {
        repeat<kBytes>(from, to, shape.columns);
        continue;
      }
    }
    for (int64_t column = 0; column < shape.columns; ++column) {
      std::memmove(to + column * destination.column_stride, from + column * source.column_stride,
                   kBytes != 0 ? kBytes : bytes);
    }
  }
}

Block dense_block(const void* data, BlockShape shape, int64_t bytes) {
  return {static_cast<char*>(const_cast<void*>(data)), bytes, shape.columns * bytes};
}

}  // namespace

BlockShape tile_shape(const IndexSpace& space) {
  constexpr int64_t kShortRow = 48;
  const int64_t columns = std::clamp<int64_t>(space.dims[0].extent, 1, kTileSize);
  return {columns, columns < kShortRow ? kTileSize / columns : 1};
}

void copy_block(const Block& source, const Block& destination, BlockShape shape, int64_t bytes) {
  constexpr int64_t kFewColumns = 4;
  if (source.column_stride == bytes && destination.column_stride == bytes &&
      shape.columns > kFewColumns) {
    for (int64_t row = 0; row < shape.rows; ++row) {
      std::memmove(destination.data + row * destination.row_stride,
                   source.data + row * source.row_stride, shape.columns * bytes);
    }
    return;
  }
  const auto copy = bytes == 4   ? copy_elements<4>
                    : bytes == 2 ? copy_elements<2>
                    : bytes == 1 ? copy_elements<1>
                                 : copy_elements<0>;
  copy(source, destination, shape, bytes);
}

void load_tile(const FerruleContext& context, int32_t dtype, const Block& source, BlockShape shape,
               void* wide) {
  const int64_t bytes = ferrule_block_bytes(dtype);
  const Conversion::Function widen = context.kernels.conversions[dtype].widen;
  if (is_wide(dtype)) {
    copy_block(source, dense_block(wide, shape, bytes), shape, bytes);
  } else if (is_dense(source, shape, bytes)) {
    widen(source.data, wide, shape.size());
  } else {
    Tile narrow;
    copy_block(source, dense_block(&narrow, shape, bytes), shape, bytes);
    widen(&narrow, wide, shape.size());
  }
}

void store_tile(const FerruleContext& context, int32_t dtype, const void* wide, BlockShape shape,
                const Block& destination) {
  const int64_t bytes = ferrule_block_bytes(dtype);
  const Conversion::Function narrow = context.kernels.conversions[dtype].narrow;
  if (is_wide(dtype)) {
    copy_block(dense_block(wide, shape, bytes), destination, shape, bytes);
  } else if (is_dense(destination, shape, bytes)) {
    narrow(wide, destination.data, shape.size());
  } else {
    Tile narrowed;
    narrow(wide, &narrowed, shape.size());
    copy_block(dense_block(&narrowed, shape, bytes), destination, shape, bytes);
  }
}

}  // namespace ferrule::highway
