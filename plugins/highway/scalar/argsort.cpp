// argsort. Each element becomes an i64 key in the wanted order, and its position breaks ties.
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/registrar.hpp"
#include "runtime/tiles.hpp"

namespace ferrule::highway {
namespace {

using KeyAndPosition = std::pair<int64_t, int64_t>;

int64_t sort_key(float value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto magnitude = std::bit_cast<int32_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

void load_keys(const FerruleContext& context, int32_t dtype, const Block& line, int64_t length,
               KeyAndPosition* keys) {
  Tile wide;
  for (int64_t i = 0; i < length; ++i) {
    keys[i].second = i;
    if (dtype == FERRULE_I64) {
      keys[i].first = *reinterpret_cast<const int64_t*>(line.from(i, 0).data);
      continue;
    }
    const int64_t place = i % kTileSize;
    if (place == 0)
      load_tile(context, dtype, line.from(i, 0), {std::min(kTileSize, length - i), 1}, &wide);
    keys[i].first = is_float(dtype) ? sort_key(wide.as<float>()[place]) : wide.as<int32_t>()[place];
  }
}

bool supports_argsort(const FerruleContext& context, const FerruleCall& call,
                      uint64_t& workspace_bytes) {
  const FerruleTensor& x = call.inputs[0];
  const int64_t length = x.shape[attrs_of<FerruleSortAttrs>(call).dim];
  workspace_bytes = thread_count(context) * length * sizeof(KeyAndPosition);
  return is_plain(x.dtype) || x.dtype == FERRULE_I64;
}

FerruleStatus run_argsort(const FerruleContext& context, const FerruleCall& call) {
  const auto& attrs = attrs_of<FerruleSortAttrs>(call);
  const FerruleTensor& x = call.inputs[0];
  const FerruleTensor& y = call.outputs[0];
  if (ferrule_element_count(&y) == 0) return FERRULE_OK;
  const int64_t length = x.shape[attrs.dim];
  const int64_t step = length == 1 ? 0 : x.strides[attrs.dim] * ferrule_block_bytes(x.dtype);
  const FerruleTensor* operands[] = {&x, &y};
  const IndexSpace lines(operands, 2, 1, ~(int64_t{1} << attrs.dim));
  const auto sort_lines = [&](int64_t begin, int64_t end, uint32_t worker) {
    KeyAndPosition* keys = static_cast<KeyAndPosition*>(call.workspace) + worker * length;
    BlockCursor line(lines, {1, 1}, begin);
    for (int64_t done = begin; done < end; ++done, line.advance()) {
      load_keys(context, x.dtype, {line.block(0).data, step, 0}, length, keys);
      for (int64_t i = 0; attrs.descending != 0 && i < length; ++i) keys[i].first = ~keys[i].first;
      std::sort(keys, keys + length);
      auto* positions = reinterpret_cast<int32_t*>(line.block(1).data);
      for (int64_t i = 0; i < length; ++i) {
        positions[i * y.strides[attrs.dim]] = static_cast<int32_t>(keys[i].second);
      }
    }
  };
  parallel_ranges(context, lines.size, divide_up(kCostlyGrain, length), sort_lines);
  return FERRULE_OK;
}

const Registrar kArgsortRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_ARGSORT] = {supports_argsort, run_argsort};
});

}  // namespace
}  // namespace ferrule::highway
