// max_pool2d, avg_pool2d and their gradients, on the grid that grid.hpp describes. Every sum runs
// over a window's taps in order, so neither pieces nor threads change a result.
#include "pool/grid.hpp"
#include "pool/max_2x2-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::pool {
namespace {

static_assert(kLanes <= kPoolSlack);

/// Writes whole vectors, which scratch has room for.
HWY_INLINE void fill(float* values, int64_t count, float value) {
  for (int64_t i = 0; i < count; i += kLanes) hn::StoreU(splat(value), kTag, values + i);
}

/// Rows follow each other, so a vector may reach past its own row, though not past `end`. Lanes
/// from `count` on hold `padding`.
HWY_INLINE Floats load_row_part(const float* from, const float* end, int64_t count,
                                Floats padding) {
  if (count >= kLanes) return hn::LoadU(kTag, from);
  const Floats values =
      end - from >= kLanes ? hn::LoadU(kTag, from) : load_first(kTag, from, count);
  return hn::IfThenElse(hn::FirstN(kTag, count), values, padding);
}

/// Rows are written in order, so the next one repairs what reaches into it.
HWY_INLINE void store_row_part(Floats values, float* to, const float* end) {
  if (end - to >= kLanes) {
    hn::StoreU(values, kTag, to);
  } else {
    store_first(values, kTag, to, end - to);
  }
}

/// Calls `visit(dense row, the row's start in the grid)` for the rows of x in `rows`.
template <class Visit>
HWY_INLINE void for_each_x_row(const PoolGrid& grid, const PoolPiece& piece, Interval rows,
                               float* dense, float* cells, const Visit& visit) {
  const int64_t stride = grid.height.stride;
  const int64_t first = rows.begin + grid.height.padding - piece.windows.begin * stride;
  const int64_t first_offset = grid.row_offset(first);
  const int64_t first_phase = first % stride;
  const int64_t next_phase = grid.width.stride * grid.phase_size;
  const int64_t next_cell = grid.width.cells - (stride - 1) * next_phase;
  const int64_t width = grid.width.extent;
  for (int64_t plane = 0; plane < piece.planes.size(); ++plane) {
    int64_t offset = plane * grid.plane_size + first_offset;
    int64_t phase = first_phase;
    for (int64_t row = 0; row < rows.size(); ++row, dense += width) {
      visit(dense, cells + offset);
      phase = phase + 1 == stride ? 0 : phase + 1;
      offset += phase == 0 ? next_cell : next_phase;
    }
  }
}

/// For strides above 2: calls `visit(element of a dense row, its place in the grid)`.
template <class Visit>
HWY_INLINE void for_each_x_element(const PoolGrid& grid, const PoolPiece& piece, Interval rows,
                                   float* dense, float* cells, const Visit& visit) {
  const PoolAxis width = grid.width;
  const int64_t phase_size = grid.phase_size;
  const int64_t first_offset = grid.column_offset(width.padding);
  const int64_t first_phase = width.padding % width.stride;
  const int64_t next_cell = 1 - (width.stride - 1) * phase_size;
  for_each_x_row(grid, piece, rows, dense, cells, [&](float* row, float* to) FERRULE_SIMD_LAMBDA {
    int64_t offset = first_offset;
    int64_t phase = first_phase;
    for (int64_t i = 0; i < width.extent; ++i) {
      visit(row + i, to + offset);
      phase = phase + 1 == width.stride ? 0 : phase + 1;
      offset += phase == 0 ? next_cell : phase_size;
    }
  });
}

/// Copies the piece's rows of x, which end at `end`, into the grid, and pads them.
void fill_grid(const PoolGrid& grid, const PoolPiece& piece, float* dense, const float* end,
               float* cells, float padding_value) {
  fill(cells, grid.size, padding_value);
  const Floats padding = splat(padding_value);
  const int64_t width = grid.width.extent;
  const int64_t even = grid.column_offset(grid.width.padding);
  const int64_t odd = grid.column_offset(grid.width.padding + 1);
  const auto copy_row = [=](const float* row, float* to) FERRULE_SIMD_LAMBDA {
    for (int64_t i = 0; i < width; i += kLanes) {
      hn::StoreU(load_row_part(row + i, end, width - i, padding), kTag, to + even + i);
    }
  };
  const auto split_row = [=](const float* row, float* to) FERRULE_SIMD_LAMBDA {
    for (int64_t i = 0; i < width; i += 2 * kLanes, to += kLanes) {
      const int64_t rest = width - i - kLanes;
      const Floats low = load_row_part(row + i, end, width - i, padding);
      const Floats high = rest > 0 ? load_row_part(row + i + kLanes, end, rest, padding) : padding;
#if HWY_TARGET == HWY_SCALAR
      hn::StoreU(low, kTag, to + even);
      hn::StoreU(high, kTag, to + odd);
#else
      hn::StoreU(hn::ConcatEven(kTag, high, low), kTag, to + even);
      hn::StoreU(hn::ConcatOdd(kTag, high, low), kTag, to + odd);
#endif
    }
  };
  if (grid.width.stride == 1) {
    for_each_x_row(grid, piece, piece.read_rows, dense, cells, copy_row);
  } else if (grid.width.stride == 2) {
    for_each_x_row(grid, piece, piece.read_rows, dense, cells, split_row);
  } else {
    for_each_x_element(grid, piece, piece.read_rows, dense, cells,
                       [](const float* from, float* to) { std::memcpy(to, from, sizeof(float)); });
  }
}

/// The reverse of fill_grid, for the rows that the piece owns.
void drain_grid(const PoolGrid& grid, const PoolPiece& piece, float* cells, const PlaneRows& x) {
  const float* end = x.end();
  const int64_t width = grid.width.extent;
  const int64_t even = grid.column_offset(grid.width.padding);
  const int64_t odd = grid.column_offset(grid.width.padding + 1);
  const auto copy_row = [=](float* row, const float* from) FERRULE_SIMD_LAMBDA {
    for (int64_t i = 0; i < width; i += kLanes) {
      store_row_part(hn::LoadU(kTag, from + even + i), row + i, end);
    }
  };
  const auto merge_row = [=](float* row, const float* from) FERRULE_SIMD_LAMBDA {
    for (int64_t i = 0; i < width; i += 2 * kLanes, from += kLanes) {
      float last[2 * kLanes];
      const bool fits = end - (row + i) >= 2 * kLanes;
      hn::StoreInterleaved2(hn::LoadU(kTag, from + even), hn::LoadU(kTag, from + odd), kTag,
                            fits ? row + i : last);
      if (!fits) std::memcpy(row + i, last, (width - i) * sizeof(float));
    }
  };
  if (grid.width.stride == 1) {
    for_each_x_row(grid, piece, piece.owned_rows, x.begin(), cells, copy_row);
  } else if (grid.width.stride == 2) {
    for_each_x_row(grid, piece, piece.owned_rows, x.begin(), cells, merge_row);
  } else {
    for_each_x_element(grid, piece, piece.owned_rows, x.begin(), cells,
                       [](float* to, const float* from) { *to = *from; });
  }
  x.store();
}

enum class Pool { max, average };
enum class Toward { y, positions };

/// Copies between the rows of y and their positions in the flat loop. An average divides here.
template <Pool kPool, Toward kToward>
void move_windows(const PoolGrid& grid, const PoolPiece& piece, const PlaneRows& y,
                  float* positions) {
  const PoolAxis height = grid.height;
  const int64_t width = grid.width.windows;
  const int64_t pitch = grid.width.cells;
  const float* divisors = grid.column_divisors();
  const float* end = y.end();
  float* row = y.begin();
  for (int64_t plane = 0; plane < piece.planes.size(); ++plane) {
    float* flat = positions + plane * grid.plane_size;
    for (int64_t window = piece.windows.begin; window < piece.windows.end; ++window) {
      const Floats row_divisor = splat(height.divisor(window));
      for (int64_t i = 0; i < width; i += kLanes) {
        Floats values = kToward == Toward::y ? hn::LoadU(kTag, flat + i)
                                             : load_row_part(row + i, end, width - i, splat(0.0F));
        if constexpr (kPool == Pool::average) {
          values = hn::Div(values, hn::Mul(row_divisor, hn::LoadU(kTag, divisors + i)));
        }
        if constexpr (kToward == Toward::y) {
          store_row_part(values, row + i, end);
        } else {
          hn::StoreU(values, kTag, flat + i);
        }
      }
      row += width;
      flat += pitch;
    }
  }
}

template <Pool kPool>
void forward_piece(const FerruleContext& context, const FerruleCall& call, const PoolGrid& grid,
                   const PoolPiece& piece, const PoolScratch scratch) {
  const PlaneRows x(context, call.inputs[0], piece.planes, piece.read_rows, scratch.dense);
  x.load();
  fill_grid(grid, piece, x.begin(), x.end(), scratch.grid, kPool == Pool::max ? -kInfinity : 0);

  const int64_t* taps = grid.taps();
  const int64_t tap_count = grid.tap_count();
  for (int64_t i = 0; i < piece.positions; i += kLanes) {
    Floats result = hn::LoadU(kTag, scratch.grid + taps[0] + i);
    for (int64_t tap = 1; tap < tap_count; ++tap) {
      const Floats value = hn::LoadU(kTag, scratch.grid + taps[tap] + i);
      result = kPool == Pool::max ? maximum_of(value, result) : hn::Add(result, value);
    }
    hn::StoreU(result, kTag, scratch.results + i);
  }

  const PlaneRows y(context, call.outputs[0], piece.planes, piece.windows, scratch.dense);
  move_windows<kPool, Toward::y>(grid, piece, y, scratch.results);
  y.store();
}

/// Integers in the order of the floats, with equal zeros, and every NaN on top. The lowest integer
/// is left for padding, which must lose even to -infinity.
HWY_INLINE Floats order_key(Floats x) {
  const Ints magnitude = as_ints(hn::Abs(x));
  const Ints sign = hn::ShiftRight<31>(as_ints(x));
  const Ints key = hn::Sub(hn::Xor(magnitude, sign), sign);
  return hn::IfThenElse(hn::IsNaN(x), as_floats(splat(INT32_MAX)), as_floats(key));
}

/// Finds the tap of each window's first largest element.
void find_argmax(const FerruleContext& context, const FerruleTensor& image, const PoolGrid& grid,
                 const PoolPiece& piece, const PoolScratch scratch) {
  constexpr float kLowestKey = -0.0F;
  const PlaneRows x(context, image, piece.planes, piece.read_rows, scratch.dense);
  x.load();
  const float* values = x.begin();
  const int64_t count = x.end() - values;
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    at.store(order_key(at.load(values)), scratch.dense);
  });
  fill_grid(grid, piece, scratch.dense, scratch.dense + count, scratch.grid, kLowestKey);

  const int64_t* taps = grid.taps();
  const int64_t tap_count = grid.tap_count();
  for (int64_t i = 0; i < piece.positions; i += kLanes) {
    Ints best = as_ints(hn::LoadU(kTag, scratch.grid + taps[0] + i));
    Ints best_tap = splat(0);
    for (int32_t tap = 1; tap < tap_count; ++tap) {
      const Ints key = as_ints(hn::LoadU(kTag, scratch.grid + taps[tap] + i));
      best_tap = hn::IfThenElse(hn::Gt(key, best), splat(tap), best_tap);
      best = hn::Max(best, key);
    }
    hn::StoreU(best_tap, IntTag(), scratch.argmax + i);
  }
}

template <Pool kPool>
void backward_piece(const FerruleContext& context, const FerruleCall& call, const PoolGrid& grid,
                    const PoolPiece& piece, const PoolScratch scratch) {
  if constexpr (kPool == Pool::max) find_argmax(context, call.inputs[1], grid, piece, scratch);
  const PlaneRows dy(context, call.inputs[0], piece.planes, piece.windows, scratch.dense);
  dy.load();
  // Positions that are no window spread zeros.
  const int64_t positions = piece.positions;
  fill(scratch.results, positions, 0);
  move_windows<kPool, Toward::positions>(grid, piece, dy, scratch.results);

  fill(scratch.grid, grid.size, 0);
  for (int32_t tap = 0; tap < grid.tap_count(); ++tap) {
    float* sums = scratch.grid + grid.taps()[tap];
    for (int64_t i = 0; i < positions; i += kLanes) {
      Floats share = hn::LoadU(kTag, scratch.results + i);
      if constexpr (kPool == Pool::max) {
        const auto wins = hn::Eq(hn::LoadU(IntTag(), scratch.argmax + i), splat(tap));
        share = hn::IfThenElseZero(hn::RebindMask(kTag, wins), share);
      }
      hn::StoreU(hn::Add(hn::LoadU(kTag, sums + i), share), kTag, sums + i);
    }
  }
  drain_grid(grid, piece, scratch.grid,
             {context, call.outputs[0], piece.planes, piece.owned_rows, scratch.dense});
}

template <auto kRunPiece>
FerruleStatus run_pieces(const FerruleContext& context, const FerruleCall& call) {
  const PoolGrid grid(call);
  return grid.for_each_piece(context, [&](const PoolPiece& piece, const PoolScratch& scratch) {
    kRunPiece(context, call, grid, piece, scratch);
  });
}

FerruleStatus run_max(const FerruleContext& context, const FerruleCall& call) {
  if (!is_2x2_stride_2(call, call.inputs[0]))
    return run_pieces<forward_piece<Pool::max>>(context, call);
  return run_max_2x2<false>(context, call);
}

FerruleStatus run_max_grad(const FerruleContext& context, const FerruleCall& call) {
  if (!is_2x2_stride_2(call, call.inputs[1]))
    return run_pieces<backward_piece<Pool::max>>(context, call);
  return run_max_2x2<true>(context, call);
}

void install(KernelTable& kernels) {
  constexpr auto kSupports = PoolGrid::supports;
  kernels[FERRULE_OP_MAX_POOL2D] = {kSupports, run_max};
  kernels[FERRULE_OP_AVG_POOL2D] = {kSupports, run_pieces<forward_piece<Pool::average>>};
  kernels[FERRULE_OP_MAX_POOL2D_GRAD] = {kSupports, run_max_grad};
  kernels[FERRULE_OP_AVG_POOL2D_GRAD] = {kSupports, run_pieces<backward_piece<Pool::average>>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::pool
HWY_AFTER_NAMESPACE();
