// The ops on i64, which mostly holds shapes and token ids, and so gets plain loops.
#include <atomic>
#include <cmath>
#include <cstring>

#include "elementwise/map.hpp"
#include "runtime/registrar.hpp"

namespace ferrule::highway {
namespace {

constexpr int64_t kI64Bytes = sizeof(int64_t);
using I64Tile = std::array<int64_t, kTileSize>;

int64_t saturated(double value) {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63));
}

Block block_of(I64Tile& tile, BlockShape shape) {
  return {reinterpret_cast<char*>(tile.data()), kI64Bytes, shape.columns * kI64Bytes};
}

/// A float is cast, or is a condition, which any fraction meets.
void load_i64(const FerruleContext& context, uint32_t op, int32_t dtype, const Block& source,
              BlockShape shape, I64Tile& values) {
  if (dtype == FERRULE_I64) return copy_block(source, block_of(values, shape), shape, kI64Bytes);
  Tile wide;
  load_tile(context, dtype, source, shape, &wide);
  for (int64_t i = 0; i < shape.size(); ++i) {
    if (!is_float(dtype)) {
      values[i] = wide.as<int32_t>()[i];
    } else {
      const float value = wide.as<float>()[i];
      values[i] = op == FERRULE_OP_WHERE ? int64_t{value != 0} : saturated(value);
    }
  }
}

void store_i64(const FerruleContext& context, int32_t dtype, I64Tile& values, BlockShape shape,
               const Block& destination) {
  if (dtype == FERRULE_I64) {
    return copy_block(block_of(values, shape), destination, shape, kI64Bytes);
  }
  const IntegerRange range = range_of(dtype);
  Tile wide;
  for (int64_t i = 0; i < shape.size(); ++i) {
    if (is_float(dtype)) {
      wide.as<float>()[i] = static_cast<float>(values[i]);
    } else {
      wide.as<int32_t>()[i] =
          static_cast<int32_t>(std::clamp<int64_t>(values[i], range.min, range.max));
    }
  }
  store_tile(context, dtype, &wide, shape, destination);
}

/// Of the inputs' elements and the call, in which an absent input is 0.
using I64Function = int64_t (*)(int64_t a, int64_t b, int64_t c, const FerruleCall& call);

template <class Work>
void for_each_tile(const FerruleContext& context, const FerruleCall& call, const Work& work) {
  const auto inputs = static_cast<int>(call.input_count);
  const FerruleTensor* operands[kMaxOperands];
  for (int i = 0; i < inputs; ++i) operands[i] = &call.inputs[i];
  operands[inputs] = call.outputs;
  const IndexSpace space(operands, inputs + 1, inputs);
  parallel_blocks(context, space, tile_shape(space), kCheapGrain, work);
}

FerruleStatus map_i64(const FerruleContext& context, const FerruleCall& call,
                      I64Function function) {
  std::atomic<bool> divides_by_zero = false;
  for_each_tile(context, call, [&](const BlockCursor& cursor) {
    const BlockShape shape = cursor.shape();
    const auto inputs = static_cast<int>(call.input_count);
    std::array<I64Tile, 3> tiles;
    for (int i = 0; i < 3; ++i) {
      if (i >= inputs) {
        std::fill_n(tiles[i].begin(), shape.size(), 0);
      } else {
        load_i64(context, call.op, call.inputs[i].dtype, cursor.block(i), shape, tiles[i]);
      }
    }
    for (int64_t i = 0; i < shape.size(); ++i) {
      if (call.op == FERRULE_OP_DIV && tiles[1][i] == 0) {
        divides_by_zero = true;
        return;
      }
      tiles[0][i] = function(tiles[0][i], tiles[1][i], tiles[2][i], call);
    }
    store_i64(context, call.outputs[0].dtype, tiles[0], shape, cursor.block(inputs));
  });
  return divides_by_zero ? invalid_argument(call.error, "integer division by zero") : FERRULE_OK;
}

/// With an i64 condition and values of another dtype, which pass bit for bit.
FerruleStatus choose_by_i64(const FerruleContext& context, const FerruleCall& call) {
  const int64_t bytes = ferrule_block_bytes(call.outputs[0].dtype);
  for_each_tile(context, call, [&](const BlockCursor& cursor) {
    for (int64_t row = 0; row < cursor.shape().rows; ++row) {
      for (int64_t column = 0; column < cursor.shape().columns; ++column) {
        const auto at = [&](int operand) { return cursor.block(operand).from(column, row).data; };
        std::memmove(at(3), at(*reinterpret_cast<const int64_t*>(at(0)) != 0 ? 1 : 2), bytes);
      }
    }
  });
  return FERRULE_OK;
}

/// Folds the elements that each output stands for, in row-major order.
template <uint32_t kOp>
FerruleStatus reduce_i64(const FerruleContext& context, const FerruleCall& call) {
  const int64_t mask = kOp == FERRULE_OP_ARGMAX ? int64_t{1} << attrs_of<FerruleDimAttrs>(call).dim
                                                : attrs_of<FerruleReduceAttrs>(call).dim_mask;
  const FerruleTensor* operands[] = {call.inputs, call.outputs};
  const IndexSpace groups(operands, 2, 1, ~mask);
  const IndexSpace members(operands, 1, IndexSpace::kRowMajor, mask);
  parallel_blocks(context, groups, {1, 1}, divide_up(kCheapGrain, members.size + 1),
                  [&](const BlockCursor& group) {
                    int64_t total = kOp == FERRULE_OP_SUM ? 0 : INT64_MIN;
                    int32_t place = 0;
                    if (members.size != 0) {
                      BlockCursor member(members, {1, 1}, 0);
                      for (int64_t index = 0; index < members.size; ++index, member.advance()) {
                        const int64_t x = *reinterpret_cast<const int64_t*>(group.block(0).data +
                                                                            member.offset(0));
                        if (kOp == FERRULE_OP_SUM) {
                          __builtin_add_overflow(total, x, &total);
                        } else if (x > total) {
                          total = x;
                          place = static_cast<int32_t>(index);
                        }
                      }
                    }
                    if constexpr (kOp == FERRULE_OP_ARGMAX) {
                      std::memcpy(group.block(1).data, &place, sizeof(place));
                    } else {
                      std::memcpy(group.block(1).data, &total, sizeof(total));
                    }
                  });
  return FERRULE_OK;
}

/// An integer is below `value` exactly when it is below ceil(value).
bool is_below(int64_t x, double value) {
  return value >= 0x1p63 || x < saturated(std::ceil(value));
}

template <uint32_t kOp>
int64_t i64_result(int64_t a, int64_t b, int64_t c, const FerruleCall& call) {
  // Unsigned arithmetic wraps.
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const auto negated = static_cast<int64_t>(0 - x);
  const auto value = [&] { return attrs_of<FerruleValueAttrs>(call).value; };
  switch (kOp) {
    case FERRULE_OP_ABS:
      return a < 0 ? negated : a;
    case FERRULE_OP_SIGN:
      return std::clamp<int64_t>(a, -1, 1);
    case FERRULE_OP_CLAMP: {
      const auto& range = attrs_of<FerruleRangeAttrs>(call);
      return std::clamp(a, saturated(std::ceil(range.min)), saturated(std::floor(range.max)));
    }
    case FERRULE_OP_LT:
      return !std::isnan(value()) && is_below(a, value()) ? 1 : 0;
    case FERRULE_OP_GE:
      return !std::isnan(value()) && !is_below(a, value()) ? 1 : 0;
    case FERRULE_OP_NEG:
      return negated;
    case FERRULE_OP_ADD:
      return static_cast<int64_t>(x + y);
    case FERRULE_OP_SUB:
      return static_cast<int64_t>(x - y);
    case FERRULE_OP_MUL:
      return static_cast<int64_t>(x * y);
    case FERRULE_OP_DIV:
      return b == -1 ? negated : a / b;  // INT64_MIN / -1 would trap.
    case FERRULE_OP_MAXIMUM:
      return std::max(a, b);
    case FERRULE_OP_MINIMUM:
      return std::min(a, b);
    case FERRULE_OP_EQ:
      return a == b ? 1 : 0;
    case FERRULE_OP_WHERE:
      return a != 0 ? b : c;
    case FERRULE_OP_FILL:
      return saturated(value());
    default:
      return a;
  }
}

bool supports_i64(const FerruleContext& /*context*/, const FerruleCall& call,
                  uint64_t& /*workspace_bytes*/) {
  const auto is_known = [](const FerruleTensor& tensor) {
    return is_plain(tensor.dtype) || tensor.dtype == FERRULE_I64;
  };
  return is_known(call.outputs[0]) &&
         std::all_of(call.inputs, call.inputs + call.input_count, is_known);
}

template <uint32_t kOp>
FerruleStatus run_on_i64(const FerruleContext& context, const FerruleCall& call) {
  if (kOp == FERRULE_OP_WHERE && call.outputs[0].dtype != FERRULE_I64) {
    return choose_by_i64(context, call);
  }
  return map_i64(context, call, i64_result<kOp>);
}

template <uint32_t... kOps>
void install_elementwise(KernelTable& kernels) {
  ((kernels.i64_ops[kOps] = {supports_i64, run_on_i64<kOps>}), ...);
}

const Registrar kI64Registrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  install_elementwise<FERRULE_OP_ABS, FERRULE_OP_SIGN, FERRULE_OP_CLAMP, FERRULE_OP_LT,
                      FERRULE_OP_GE, FERRULE_OP_NEG, FERRULE_OP_ADD, FERRULE_OP_SUB, FERRULE_OP_MUL,
                      FERRULE_OP_DIV, FERRULE_OP_MAXIMUM, FERRULE_OP_MINIMUM, FERRULE_OP_EQ,
                      FERRULE_OP_WHERE, FERRULE_OP_CAST, FERRULE_OP_FILL>(kernels);
  kernels.i64_ops[FERRULE_OP_SUM] = {supports_i64, reduce_i64<FERRULE_OP_SUM>};
  kernels.i64_ops[FERRULE_OP_AMAX] = {supports_i64, reduce_i64<FERRULE_OP_AMAX>};
  kernels.i64_ops[FERRULE_OP_ARGMAX] = {supports_i64, reduce_i64<FERRULE_OP_ARGMAX>};
});

}  // namespace
}  // namespace ferrule::highway
