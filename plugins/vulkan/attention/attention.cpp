#include <algorithm>
#include <bit>

#include "attention/heads.hpp"
#include "gemm/matrix.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

constexpr uint32_t kLanes = 64;
constexpr int64_t kTileKeys = 128;
/// With fewer workgroups than this, as when decoding, the keys are split among more.
constexpr int64_t kEnoughGroups = 512;
constexpr int64_t kMostSplits = 64;
/// llvmpipe ends a thread's loops after 65,535 iterations in all.
constexpr int64_t kMostKeysInSoftware = 8192;

int64_t shared_bytes_for(int64_t row_quads, int64_t size_quads) {
  return 16 * (row_quads * (4 * size_quads + kTileKeys + 2) + kLanes);
}

void join_splits(Encoder& encoder, const FerruleTensor& parts) {
  const FerruleTensor& y = encoder.output();
  const struct {
    Heads y;
    Address parts;
    uint32_t vectors;
    uint32_t heads;
    uint32_t queries;
    uint32_t value_size;
    uint32_t splits;
  } parameters{{y, encoder.write(y)}, encoder.read(parts), extent(parts, 0), extent(y, 1),
               extent(y, 2),          extent(y, 3),        extent(parts, 1)};
  encoder.dispatch(
      shaders::join_attention,
      {.groups = ceil_div(ferrule_element_count(&y), kThreads), .constants = {dtype_of(y)}},
      parameters);
}

struct AttentionSizes {
  uint32_t key_heads;
  uint32_t group;
  uint32_t queries;
  uint32_t keys;
  uint32_t size;
  uint32_t value_size;
  uint32_t row_tiles;
  uint32_t value_tiles;
  uint32_t value_lanes;
  uint32_t splits;
  uint32_t causal;
  uint32_t window;
  float scale;
  float softcap;
};

bool attention(Encoder& encoder) {
  const auto& attrs = encoder.attrs<FerruleAttentionAttrs>();
  const FerruleTensor& q = encoder.input(0);
  const FerruleTensor& k = encoder.input(1);
  const FerruleTensor& v = encoder.input(2);
  const FerruleTensor& y = encoder.output();
  const int64_t group = q.shape[1] / k.shape[1];
  const int64_t rows = group * q.shape[2];
  const int64_t keys = k.shape[2];

  const uint32_t size_quads = std::max(std::bit_ceil((extent(q, 3) + 3) / 4), 16U);
  uint32_t row_quads = rows <= 4 ? 1 : rows <= 8 ? 2 : 4;
  while (row_quads > 0 &&
         shared_bytes_for(row_quads, size_quads) > encoder.features().shared_bytes) {
    row_quads /= 2;
  }
  // The host composes a call that has a mask.
  if (encoder.inputs().size() > 3) return false;
  if (row_quads == 0 || !is_float(q.dtype) || !is_float(k.dtype)) return false;

  const uint32_t value_lanes = std::clamp(std::bit_ceil((extent(v, 3) + 3) / 4), 2U, kLanes);
  const int64_t row_tiles = ceil_div(rows, 4 * row_quads);
  const int64_t value_tiles = ceil_div(v.shape[3], 4 * value_lanes);
  const int64_t groups = q.shape[0] * k.shape[1] * row_tiles * value_tiles;
  const int64_t window = attrs.window != 0 ? std::min(attrs.window, keys) : keys;
  const int64_t seen = std::min(keys, window + std::min<int64_t>(q.shape[2], 4 * row_quads) - 1);
  int64_t splits = std::min({kEnoughGroups / groups, ceil_div(seen, kTileKeys), kMostSplits});
  splits = std::max(splits, encoder.features().software ? ceil_div(seen, kMostKeysInSoftware) : 1);

  const int64_t vectors = q.shape[0] * q.shape[1] * q.shape[2];
  const FerruleTensor parts =
      encoder.scratch(FERRULE_F32, {splits > 1 ? vectors : 0, splits, v.shape[3] + 2});
  const struct {
    Heads q, k, v, y;
    Address parts;
    AttentionSizes sizes;
  } parameters{{q, encoder.read(q)},
               {k, encoder.read(k)},
               {v, encoder.read(v)},
               {y, splits == 1 ? encoder.write(y) : 0},
               splits > 1 ? encoder.write(parts) : 0,
               {.key_heads = extent(k, 1),
                .group = static_cast<uint32_t>(group),
                .queries = extent(q, 2),
                .keys = extent(k, 2),
                .size = extent(q, 3),
                .value_size = extent(v, 3),
                .row_tiles = static_cast<uint32_t>(row_tiles),
                .value_tiles = static_cast<uint32_t>(value_tiles),
                .value_lanes = value_lanes,
                .splits = static_cast<uint32_t>(splits),
                .causal = attrs.causal != 0,
                .window = static_cast<uint32_t>(window),
                .scale = static_cast<float>(attrs.scale),
                .softcap = static_cast<float>(attrs.softcap)}};
  const bool packed = is_packed(k, parameters.k.data) && is_packed(v, parameters.v.data);
  encoder.dispatch(shaders::attention,
                   {.groups = groups * splits,
                    .threads = kLanes,
                    .constants = {dtype_of(q), dtype_of(k), packed, row_quads, size_quads,
                                  parameters.sizes.softcap != 0},
                    .work = static_cast<double>(vectors) * static_cast<double>(seen) *
                            static_cast<double>(q.shape[3] + v.shape[3])},
                   parameters);
  if (splits > 1) join_splits(encoder, parts);
  return true;
}

const Slots kAttentionSlots({FERRULE_OP_ATTENTION}, attention);

}  // namespace
}  // namespace vulkan
