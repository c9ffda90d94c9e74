// The main function of every tiled product: result[row][column] is the sum over k of
// left[row][k] * right[column][k]. A shader defines the functions that are declared below.
//
// A workgroup is 8 x 16 threads. Thread (y, x) keeps in registers the sums of rows y, y + 8, ...
// and columns x, x + 16, ... of a tile. Each stage of the depth passes through shared memory as
// quads of four consecutive k, [quad][line], so one 16-byte read feeds up to 32 multiply-adds. The
// next stage is fetched into registers while this one is multiplied.

layout(constant_id = 8) const uint kThreadRows = 2;
layout(constant_id = 9) const uint kThreadColumns = 1;
// Whether neighbouring threads fetch neighbouring k, or else neighbouring lines.
layout(constant_id = 10) const bool kLeftAlongDepth = true;
layout(constant_id = 11) const bool kRightAlongDepth = true;

#ifdef RIGHT_IS_QUANTIZED
const uint kQuads = 8;
#else
const uint kQuads = 4;
#endif
const uint kStageDepth = 4 * kQuads;
const uint kTileThreads = 128;
const uint kTileRows = 8 * kThreadRows;
const uint kTileColumns = 16 * kThreadColumns;

void select_batch(uint batch);
/// k to k + 3 of a line that exists, and 0 from the depth on.
uvec4 load_left(uint row, uint k);
#ifdef RIGHT_IS_QUANTIZED
Pair load_right(uint column, uint pair);
#else
uvec4 load_right(uint column, uint k);
#endif
float add_product(float sum, uvec4 left, uvec4 right);
void store_result(uint row, uint column, float sum);

shared uvec4 left_tile[kQuads * kTileRows];
shared uvec4 right_tile[kQuads * kTileColumns];

/// Permutes lines within eights, so that one line's quads fall in different banks with no padding.
uint swizzled(uint line, uint quad) { return line ^ quad * (8 / kQuads); }

/// The line and the quad of a thread's ith fetch. It has none if either is out of range.
uvec2 place_of(uint i, uint lines, bool along_depth) {
  const uint index = local_index() + kTileThreads * i;
  return along_depth ? uvec2(index / kQuads, index % kQuads) : uvec2(index % lines, index / lines);
}

const uint kLeftFetches = (kQuads * kTileRows + kTileThreads - 1) / kTileThreads;
const uint kRightFetches = (kQuads * kTileColumns + kTileThreads - 1) / kTileThreads;
uvec4 next_left[kLeftFetches];
#ifdef RIGHT_IS_QUANTIZED
Pair next_right;
#else
uvec4 next_right[kRightFetches];
#endif

// Lines past the edge repeat the last one, and their sums are dropped.
void fetch(uvec2 corner, uint k) {
  [[unroll]] for (uint i = 0; i < kLeftFetches; ++i) {
    const uvec2 place = place_of(i, kTileRows, kLeftAlongDepth);
    next_left[i] = load_left(min(corner.x + place.x, tiling.rows - 1), k + 4 * place.y);
  }
#ifdef RIGHT_IS_QUANTIZED
  if (local_index() < kTileColumns) {
    next_right = load_right(min(corner.y + local_index(), tiling.columns - 1), k / kStageDepth);
  }
#else
  [[unroll]] for (uint i = 0; i < kRightFetches; ++i) {
    const uvec2 place = place_of(i, kTileColumns, kRightAlongDepth);
    next_right[i] = load_right(min(corner.y + place.x, tiling.columns - 1), k + 4 * place.y);
  }
#endif
}

void stage() {
  [[unroll]] for (uint i = 0; i < kLeftFetches; ++i) {
    const uvec2 place = place_of(i, kTileRows, kLeftAlongDepth);
    if (place.x >= kTileRows || place.y >= kQuads) continue;
    left_tile[place.y * kTileRows + swizzled(place.x, place.y)] = next_left[i];
  }
#ifdef RIGHT_IS_QUANTIZED
  if (local_index() >= kTileColumns) return;
  [[unroll]] for (uint quad = 0; quad < kQuads; ++quad) {
    right_tile[quad * kTileColumns + swizzled(local_index(), quad)] =
        floatBitsToUint(values_of(quad < 4 ? next_right.first : next_right.second, quad % 4));
  }
#else
  [[unroll]] for (uint i = 0; i < kRightFetches; ++i) {
    const uvec2 place = place_of(i, kTileColumns, kRightAlongDepth);
    if (place.x >= kTileColumns || place.y >= kQuads) continue;
    right_tile[place.y * kTileColumns + swizzled(place.x, place.y)] = next_right[i];
  }
#endif
}

const uint kSums = kThreadRows * kThreadColumns;
float sums[kSums];

void multiply(uvec2 thread) {
  for (uint quad = 0; quad < kQuads; ++quad) {
    uvec4 right[kThreadColumns];
    [[unroll]] for (uint j = 0; j < kThreadColumns; ++j) {
      right[j] = right_tile[quad * kTileColumns + swizzled(thread.y, quad) + 16 * j];
    }
    [[unroll]] for (uint i = 0; i < kThreadRows; ++i) {
      const uvec4 left = left_tile[quad * kTileRows + swizzled(thread.x, quad) + 8 * i];
      [[unroll]] for (uint j = 0; j < kThreadColumns; ++j) {
        sums[i * kThreadColumns + j] = add_product(sums[i * kThreadColumns + j], left, right[j]);
      }
    }
  }
}

Address partial_sum(uint split, uint batch, uint row, uint column) {
  const uint index = (batch * tiling.rows + row) * tiling.columns + column;
  const uint results = tiling.batches * tiling.rows * tiling.columns;
  return at(at(tiling.partial_sums, index, 4), results, 4 * split);
}

void add_splits() {
  const uint column = global_index() % tiling.columns;
  const uint row = global_index() / tiling.columns % tiling.rows;
  const uint batch = global_index() / tiling.columns / tiling.rows;
  if (batch >= tiling.batches) return;
  float sum = 0;
  for (uint split = 0; split < tiling.splits; ++split) {
    sum += load_float(partial_sum(split, batch, row, column), FERRULE_F32);
  }
  select_batch(batch);
  store_result(row, column, sum);
}

void main() {
  if (tiling.adds_splits) {
    add_splits();
    return;
  }
  // Neighbouring workgroups share their columns, so that a weight leaves memory once.
  uint index = group_index();
  const uint row_tile = index % tiling.row_tiles;
  index /= tiling.row_tiles;
  const uvec2 corner = uvec2(row_tile * kTileRows, index % tiling.column_tiles * kTileColumns);
  index /= tiling.column_tiles;
  const uint split = index % tiling.splits;
  const uint batch = index / tiling.splits;
  select_batch(batch);

  const uvec2 thread = uvec2(local_index() / 16, local_index() % 16);
  const uint first = split * tiling.split_depth;
  const uint end = min(first + tiling.split_depth, tiling.depth);
  [[unroll]] for (uint i = 0; i < kSums; ++i) sums[i] = 0;
  for (uint k = first;; k += kStageDepth) {
    if (k < end) fetch(corner, k);
    if (k > first) multiply(thread);
    if (k >= end) break;
    barrier();
    stage();
    barrier();
  }

  // The sums move up a row each time, which keeps them in registers without unrolling this loop.
  const uint end_row = min(corner.x + kTileRows, tiling.rows);
  [[dont_unroll]] for (uint row = corner.x + thread.x; row < end_row; row += 8) {
    [[unroll]] for (uint j = 0; j < kThreadColumns; ++j) {
      const uint column = corner.y + thread.y + 16 * j;
      if (column >= tiling.columns) continue;
      if (tiling.splits == 1) {
        store_result(row, column, sums[j]);
      } else {
        store_float(partial_sum(split, batch, row, column), FERRULE_F32, sums[j]);
      }
    }
    [[unroll]] for (uint i = kThreadColumns; i < kSums; ++i) sums[i - kThreadColumns] = sums[i];
  }
}
