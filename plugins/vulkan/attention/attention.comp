#version 460
// Attention by online softmax: scores live in shared memory, for one tile of keys.
//
// The rows of a key head are its queries, each with every head of its group, so that grouped heads
// share one read of the cache. A workgroup of 64 lanes takes 4 to 16 rows, up to 256 elements of
// the values, and one split of the keys that those rows see. For each tile of 128 keys:
//   1. A lane scores two keys against every row.
//   2. A lane turns some scores of four rows into weights, relative to each row's peak so far.
//   3. A lane adds a quad of the values to every row, for every `slices`th key.
#include "glsl/kernel.glsl"
#include "attention/heads.glsl"
#include "attention/softmax_parts.glsl"
#include "gemm/matrix.glsl"
#include "glsl/math.glsl"

layout(constant_id = 0) const uint kQueryType = 0;
layout(constant_id = 1) const uint kCacheType = 0;
layout(constant_id = 2) const bool kCacheIsPacked = false;
layout(constant_id = 3) const uint kRowQuads = 1;
layout(constant_id = 4) const uint kSizeQuads = 16;  // room for a query; a multiple of 4
layout(constant_id = 5) const bool kHasSoftcap = false;

PARAMETERS {
  Heads q;
  Heads k;
  Heads v;
  Heads y;
  Address parts;  // f32 [vectors of y, splits, value_size + 2]: the sums, the peak and the total
  uint key_heads;
  uint group;
  uint queries;
  uint keys;
  uint size;
  uint value_size;
  uint row_tiles;
  uint value_tiles;
  uint value_lanes;  // a power of two from 2 to 64
  uint splits;
  bool causal;
  uint window;  // `keys`, if there is none
  float scale;
  float softcap;
};

const uint kLanes = 64;
const uint kTileKeys = 2 * kLanes;
const uint kRows = 4 * kRowQuads;

// In `weights`, `of_lanes` and `of_rows`, a vec4 is four rows.
shared vec4 query_quads[kSizeQuads][kRows];
shared vec4 weights[kTileKeys * kRowQuads];  // [key][row quad]
shared vec4 of_lanes[kLanes];
shared vec4 of_rows[2][kRowQuads];

uint batch;
uint key_head;
uint first_row;
vec4 peak = vec4(kUnseen);  // of row quad `lane % kRowQuads`
vec4 total = vec4(0);       // of this lane's weights in those rows
vec4 mixed[kRows];

// Rows past the last repeat it.
uint query_of(uint row) { return min((first_row + row) / group, queries - 1); }
uint end_of_keys(uint row) { return causal ? keys - queries + query_of(row) + 1 : keys; }
uint start_of_keys(uint end) { return end - min(end, window); }

uvec3 place_of_row(uint row) {
  return uvec3(batch, key_head * group + (first_row + row) % group, query_of(row));
}

vec4 load_cache(Heads cache, uint key, uint first, uint count) {
  return load_floats(vector_of(cache, uvec3(batch, key_head, key)), cache.element, first, count,
                     kCacheType, kCacheIsPacked);
}

void score_keys(uint first, uint end) {
  const uvec2 own = first + local_index() + uvec2(0, kLanes);
  vec2 scores[kRows];
  [[unroll]] for (uint row = 0; row < kRows; ++row) scores[row] = vec2(0);
  for (uint start = 0; 4 * start < size; start += 4) {
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const vec4 a = load_cache(k, min(own.x, end - 1), 4 * (start + i), size);
      const vec4 b = load_cache(k, min(own.y, end - 1), 4 * (start + i), size);
      [[unroll]] for (uint row = 0; row < kRows; ++row) {
        const vec4 query = query_quads[start + i][row];
        scores[row] = vec2(add_dot(scores[row].x, query, a), add_dot(scores[row].y, query, b));
      }
    }
  }
  [[unroll]] for (uint quad = 0; quad < kRowQuads; ++quad) {
    const mat4x2 four = mat4x2(scores[4 * quad], scores[4 * quad + 1], scores[4 * quad + 2],
                               scores[4 * quad + 3]);
    weights[local_index() * kRowQuads + quad] = transpose(four)[0];
    weights[(local_index() + kLanes) * kRowQuads + quad] = transpose(four)[1];
  }
}

/// `starts` and `ends` bound the keys that this lane's rows see. Leaves in of_rows[0] the factors
/// by which the earlier tiles' sums shrink.
void weigh_scores(uint first, uvec4 starts, uvec4 ends) {
  const uint lane = local_index();
  vec4 highest = peak;
  for (uint i = lane; i < kTileKeys * kRowQuads; i += kLanes) {
    vec4 scores = scale * weights[i];
    if (kHasSoftcap) {
      [[unroll]] for (uint j = 0; j < 4; ++j) scores[j] = softcap * precise_tanh(scores[j] / softcap);
    }
    const uint key = first + i / kRowQuads;
    scores = mix(vec4(kUnseen), scores, lessThan(key - starts, max(ends, starts) - starts));
    weights[i] = scores;
    highest = max(highest, scores);
  }
  of_lanes[lane] = highest;
  barrier();
  for (uint i = 0; i < kLanes; i += kRowQuads) highest = max(highest, of_lanes[i + lane % kRowQuads]);

  const vec4 shrink = RELATIVE_WEIGHT(peak, highest);
  if (lane < kRowQuads) of_rows[0][lane] = shrink;
  peak = highest;
  total *= shrink;
  for (uint i = lane; i < kTileKeys * kRowQuads; i += kLanes) {
    const vec4 scores = weights[i];
    const vec4 weight = mix(RELATIVE_WEIGHT(scores, peak), vec4(0), equal(scores, vec4(kUnseen)));
    weights[i] = weight;
    total += weight;
  }
}

void mix_values(uint first, uint end, uint first_element) {
  const uint slices = kLanes / value_lanes;
  const uint element = first_element + 4 * (local_index() % value_lanes);
  [[unroll]] for (uint row = 0; row < kRows; ++row) mixed[row] *= of_rows[0][row / 4][row % 4];
  // Keys from `end` on have no weight, and stand for the last one.
  const uint count = min(end - first, kTileKeys);
  for (uint start = local_index() / value_lanes; start < count; start += 4 * slices) {
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const uint key = start + i * slices;
      const vec4 value = load_cache(v, min(first + key, end - 1), element, value_size);
      [[unroll]] for (uint row = 0; row < kRows; ++row) {
        mixed[row] += weights[key * kRowQuads + row / 4][row % 4] * value;
      }
    }
  }
}

void store_element(uint row, uint element, uint split, float sum) {
  const uvec3 place = place_of_row(row);
  const vec2 softmax = vec2(of_rows[0][row / 4][row % 4], of_rows[1][row / 4][row % 4]);
  if (splits == 1) {
    store_float(at(vector_of(y, place), element, y.element), kQueryType, sum / softmax.y);
    return;
  }
  const uint vector = (batch * key_heads * group + place.y) * queries + place.z;
  const Address part = at(parts, vector * splits + split, 4 * (value_size + 2));
  store_float(at(part, 4 * element), FERRULE_F32, sum);
  if (element > 0) return;
  store_float(at(part, 4 * value_size), FERRULE_F32, softmax.x);
  store_float(at(part, 4 * value_size + 4), FERRULE_F32, softmax.y);
}

/// Adds up the lanes' sums, which pass through `weights` in two halves.
void finish(uint first_element, uint split) {
  const uint lane = local_index();
  of_lanes[lane] = total;
  barrier();
  if (lane < kRowQuads) {
    for (uint i = kRowQuads; i < kLanes; i += kRowQuads) total += of_lanes[i + lane];
    of_rows[0][lane] = peak;
    of_rows[1][lane] = total;
  }
  const uint elements = min(4 * value_lanes, value_size - first_element);
  const uint rows = min(queries * group - first_row, kRows);
  [[dont_unroll]] for (uint done = 0; done < rows; done += kRows / 2) {
    [[unroll]] for (uint row = 0; row < kRows / 2; ++row) {
      weights[row * kLanes + lane] = mixed[row];
      mixed[row] = mixed[row + kRows / 2];
    }
    barrier();
    for (uint i = lane; i < min(rows - done, kRows / 2) * elements; i += kLanes) {
      const uint row = i / elements;
      const uint element = i % elements;
      float sum = 0;
      for (uint from = element / 4; from < kLanes; from += value_lanes) {
        sum += weights[row * kLanes + from][element % 4];
      }
      store_element(done + row, first_element + element, split, sum);
    }
    barrier();
  }
}

void main() {
  uint index = group_index();
  first_row = index % row_tiles * kRows;
  index /= row_tiles;
  const uint first_element = index % value_tiles * 4 * value_lanes;
  index /= value_tiles;
  const uint split = index % splits;
  key_head = index / splits % key_heads;
  batch = index / splits / key_heads;

  for (uint i = local_index(); i < kRows * kSizeQuads; i += kLanes) {
    query_quads[i / kRows][i % kRows] = load_floats(vector_of(q, place_of_row(i % kRows)), q.element,
                                                    i / kRows * 4, size, kQueryType, false);
  }
  [[unroll]] for (uint row = 0; row < kRows; ++row) mixed[row] = vec4(0);

  const uint first_seen = start_of_keys(end_of_keys(0));
  const uint seen = end_of_keys(kRows - 1) - first_seen;
  const uint share = ((seen + splits - 1) / splits + kTileKeys - 1) / kTileKeys * kTileKeys;
  const uint end = first_seen + min((split + 1) * share, seen);
  uvec4 starts = uvec4(0);
  uvec4 ends = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    ends[i] = end_of_keys(local_index() % kRowQuads * 4 + i);
    starts[i] = start_of_keys(ends[i]);
  }

  barrier();
  for (uint first = first_seen + split * share; first < end; first += kTileKeys) {
    score_keys(first, end);
    barrier();
    weigh_scores(first, starts, min(ends, end));
    barrier();
    mix_values(first, end, first_element);
    barrier();
  }
  finish(first_element, split);
}
