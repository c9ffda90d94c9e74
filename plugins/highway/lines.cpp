#include "lines.hpp"

#include "tiles.hpp"

namespace ferrule::highway {
namespace {

enum Operand { kInput, kOutput, kOperandCount };

bool has_wide_lines(const FerruleTensor& tensor, int64_t dim) {
  return is_wide(tensor.dtype) && (tensor.strides[dim] == 1 || tensor.shape[dim] == 1);
}

bool needs_staging(const FerruleCall& call, int64_t dim) {
  return !has_wide_lines(call.inputs[0], dim) || !has_wide_lines(call.outputs[0], dim);
}

/// Each worker stages a line on cache lines of its own.
int64_t staging_bytes(int64_t length) {
  return round_up(length * kWideBytes, FERRULE_WORKSPACE_ALIGNMENT);
}

void run_staged(const FerruleContext& context, int32_t dtype, const Block& input,
                const Block& output, int64_t length, LineFunction function, float* line) {
  for (int64_t i = 0; i < length; i += kTileSize) {
    load_tile(context, dtype, input.from(i, 0), {std::min(kTileSize, length - i), 1}, line + i);
  }
  function(line, line, length);
  for (int64_t i = 0; i < length; i += kTileSize) {
    store_tile(context, dtype, line + i, {std::min(kTileSize, length - i), 1}, output.from(i, 0));
  }
}

}  // namespace

bool supports_lines(const FerruleContext& context, const FerruleCall& call,
                    uint64_t& workspace_bytes) {
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  if (needs_staging(call, dim)) {
    workspace_bytes = thread_count(context) * staging_bytes(call.inputs[0].shape[dim]);
  }
  return is_float(call.inputs[0].dtype);
}

FerruleStatus map_lines(const FerruleContext& context, const FerruleCall& call,
                        LineFunction function) {
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  const FerruleTensor& input = call.inputs[0];
  const FerruleTensor& output = call.outputs[0];
  const FerruleTensor* operands[] = {&input, &output};
  const IndexSpace lines(operands, kOperandCount, kOutput, ~(int64_t{1} << dim));
  const int64_t length = input.shape[dim];
  if (lines.size == 0 || length == 0) return FERRULE_OK;

  const bool staged = needs_staging(call, dim);
  const int64_t bytes = ferrule_block_bytes(input.dtype);
  const auto run_lines = [&](int64_t begin, int64_t end, uint32_t worker) {
    BlockCursor cursor(lines, {1, 1}, begin);
    for (int64_t i = begin; i < end; ++i, cursor.advance()) {
      char* from = cursor.block(kInput).data;
      char* to = cursor.block(kOutput).data;
      if (staged) {
        char* line = static_cast<char*>(call.workspace) + worker * staging_bytes(length);
        run_staged(context, input.dtype, {from, input.strides[dim] * bytes, 0},
                   {to, output.strides[dim] * bytes, 0}, length, function,
                   reinterpret_cast<float*>(line));
      } else {
        function(reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to), length);
      }
    }
  };
  const int64_t per_task = range_length(context, lines.size, divide_up(kCostlyGrain, length));
  parallel_for(context, divide_up(lines.size, per_task), [&](int64_t task, uint32_t worker) {
    run_lines(task * per_task, std::min(lines.size, (task + 1) * per_task), worker);
  });
  return FERRULE_OK;
}

}  // namespace ferrule::highway
