// The arithmetic of Winograd's method F(2x2, 3x3). A tile is 2 x 2 outputs, which see 4 x 4 inputs.
// Transformed, each operand has 16 points, and a tile takes 16 multiplications in place of 36.
// Operands are only added and subtracted, and the halving is left to the results, so whole numbers
// stay exact and tiny ones do not underflow.
#if defined(FERRULE_HIGHWAY_SPATIAL_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_HIGHWAY_SPATIAL_WINOGRAD_INL
#undef FERRULE_HIGHWAY_SPATIAL_WINOGRAD_INL
#else
#define FERRULE_HIGHWAY_SPATIAL_WINOGRAD_INL
#endif

#include "spatial_pixels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::winograd {

inline constexpr int64_t kPoints = 16;

/// A matrix for each point, laid out [point, group of channels, row, lane].
struct Matrices {
  Matrices(int64_t rows, int64_t channels)
      : group_stride(odd_lines(rows * kWidth)),
        point_stride(odd_lines(divide_up(channels, kWidth) * group_stride)) {}

  /// Takes its place in scratch, and returns the end.
  float* place(float* scratch) {
    data = scratch;
    return scratch + size();
  }
  int64_t size() const { return kPoints * point_stride; }
  float* at(int64_t row, int64_t channel) const {
    return data + channel / kWidth * group_stride + row * kWidth;
  }

  float* data = nullptr;
  int64_t group_stride;
  int64_t point_stride;
};

// The transforms along one axis.

struct FromInputs {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 4;
  static HWY_INLINE void apply(const Floats (&x)[4], Floats (&to)[4]) {
    to[0] = hn::Sub(x[0], x[2]);
    to[1] = hn::Add(x[1], x[2]);
    to[2] = hn::Sub(x[2], x[1]);
    to[3] = hn::Sub(x[3], x[1]);
  }
};

struct FromTaps {
  static constexpr int kFrom = 3;
  static constexpr int kTo = 4;
  static HWY_INLINE void apply(const Floats (&taps)[3], Floats (&to)[4]) {
    const Floats ends = hn::Add(taps[0], taps[2]);
    to[0] = taps[0];
    to[1] = hn::Add(ends, taps[1]);
    to[2] = hn::Sub(ends, taps[1]);
    to[3] = taps[2];
  }
};

struct FromOutputs {
  static constexpr int kFrom = 2;
  static constexpr int kTo = 4;
  static HWY_INLINE void apply(const Floats (&y)[2], Floats (&to)[4]) {
    to[0] = y[0];
    to[1] = hn::Add(y[0], y[1]);
    to[2] = hn::Sub(y[0], y[1]);
    to[3] = y[1];
  }
};

struct ToOutputs {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 2;
  static HWY_INLINE void apply(const Floats (&sums)[4], Floats (&y)[2]) {
    y[0] = hn::MulAdd(hn::Add(sums[1], sums[2]), splat(0.5F), sums[0]);
    y[1] = hn::MulAdd(hn::Sub(sums[1], sums[2]), splat(0.5F), sums[3]);
  }
};

struct ToTaps {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 3;
  static HWY_INLINE void apply(const Floats (&sums)[4], Floats (&taps)[3]) {
    const Floats middle = hn::Add(sums[1], sums[2]);
    taps[0] = hn::MulAdd(middle, splat(0.5F), sums[0]);
    taps[1] = hn::Mul(hn::Sub(sums[1], sums[2]), splat(0.5F));
    taps[2] = hn::MulAdd(middle, splat(0.5F), sums[3]);
  }
};

/// Transforms a square of vectors along both axes. Its rows are `from_pitch` apart and its columns
/// `from_step`. `emit(vector)` takes the results in row-major order, with their row and column.
template <class Axis, class Emit>
HWY_INLINE void transform(const float* from, int64_t from_pitch, int64_t from_step,
                          const Emit& emit) {
  Floats columns[Axis::kFrom][Axis::kTo];
  FERRULE_UNROLLED for (int column = 0; column < Axis::kFrom; ++column, from += from_step) {
    Floats line[Axis::kFrom];
    FERRULE_UNROLLED for (int row = 0; row < Axis::kFrom; ++row) {
      line[row] = hn::Load(kTag, from + row * from_pitch);
    }
    Axis::apply(line, columns[column]);
  }
  FERRULE_UNROLLED for (int row = 0; row < Axis::kTo; ++row) {
    Floats line[Axis::kFrom];
    Floats results[Axis::kTo];
    FERRULE_UNROLLED for (int i = 0; i < Axis::kFrom; ++i) line[i] = columns[i][row];
    Axis::apply(line, results);
    FERRULE_UNROLLED for (int i = 0; i < Axis::kTo; ++i) emit(results[i], row, i);
  }
}

template <class Axis>
HWY_INLINE void to_points(const float* from, int64_t pitch, int64_t step, float* points,
                          int64_t point_stride) {
  transform<Axis>(from, pitch, step, [&](Floats value, int, int) FERRULE_SIMD_LAMBDA {
    hn::Store(value, kTag, points);
    points += point_stride;
  });
}

/// Returns zeros if every result is finite, and otherwise some NaN.
template <class Axis>
HWY_INLINE Floats from_points(const float* points, int64_t point_stride, Floats bias, float* pixels,
                              int64_t pitch) {
  Floats total = hn::Zero(kTag);
  transform<Axis>(points, 4 * point_stride, point_stride,
                  [&](Floats value, int row, int column) FERRULE_SIMD_LAMBDA {
                    total = hn::Add(total, value);
                    hn::Store(hn::Add(value, bias), kTag, pixels + row * pitch + column * kWidth);
                  });
  return hn::Mul(total, hn::Zero(kTag));
}

/// Which dimension of the left operand a product sums over.
enum class Along { channels, rows };

/// sums [rows, columns] = left * right [depth, columns] at each point. The columns are one panel.
struct Product {
  Matrices left;
  Matrices right;
  Matrices sums;
  int64_t rows;  ///< The matrices have room to round this up to an even number.
  int64_t columns;
  int64_t depth;   ///< Whole vectors, if it runs along channels.
  bool continues;  ///< Whether to add to the sums.
};

/// Each sum is one chain of multiply-adds in the order of the depth, however that is cut.
template <Along kAlong, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Product& product, int64_t point, int64_t first_row) {
  const float* left = product.left.data + point * product.left.point_stride;
  const float* right = product.right.data + point * product.right.point_stride;
  float* results = product.sums.at(first_row, 0) + point * product.sums.point_stride;
  const int64_t left_stride = product.left.group_stride;
  const int64_t right_stride = product.right.group_stride;
  const int64_t results_stride = product.sums.group_stride;
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      sums[row][part] = product.continues
                            ? hn::Load(kTag, results + part * results_stride + row * kWidth)
                            : hn::Zero(kTag);
    }
  }
  const auto add_step = [&](const float* columns, const auto& factor_of) FERRULE_SIMD_LAMBDA {
    Floats parts[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      parts[part] = hn::Load(kTag, columns + part * right_stride);
    }
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Floats factor = splat(factor_of(row));
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        sums[row][part] = hn::MulAdd(factor, parts[part], sums[row][part]);
      }
    }
  };
  const float* const end = right + product.depth * kWidth;
  if constexpr (kAlong == Along::channels) {
    for (left += first_row * kWidth; right != end; left += left_stride) {
      FERRULE_UNROLLED for (int64_t i = 0; i < kRows * kWidth; i += kLineFloats) {
        __builtin_prefetch(left + kRows * kWidth + i);  // For the next tile.
      }
      _Pragma("GCC unroll 4") for (int64_t lane = 0; lane < kWidth; ++lane, right += kWidth) {
        add_step(right, [&](int row) { return left[row * kWidth + lane]; });
      }
    }
  } else {
    // A pair of rows lies in one group, unless vectors have a single lane.
    constexpr int kRun = kWidth == 1 ? 1 : 2;
    const float* runs[kRows / kRun];
    FERRULE_UNROLLED for (int run = 0; run < kRows / kRun; ++run) {
      const auto channel = static_cast<uint64_t>(first_row + int64_t{run} * kRun);
      runs[run] = left + channel / kWidth * left_stride + channel % kWidth;
    }
    for (int64_t at = 0; right + at != end; at += kWidth) {
      __builtin_prefetch(runs[kRows / kRun - 1] + left_stride + at);
      add_step(right + at, [&](int row) { return runs[row / kRun][at + row % kRun]; });
    }
  }
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      hn::Store(sums[row][part], kTag, results + part * results_stride + row * kWidth);
    }
  }
}

template <Along kAlong, int kVectors = kTileVectors>
HWY_NOINLINE void multiply(const Product product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kWidth) return multiply<kAlong, kVectors - 1>(product);
  }
  const int64_t rows = round_up(product.rows, 2);
  for (int64_t point = 0; point < kPoints; ++point) {
    int64_t row = 0;
    // Two tiles of four rows hide the latency better than six and two.
    for (; rows - row >= 6 && rows - row != 8; row += 6) {
      multiply_tile<kAlong, 6, kVectors>(product, point, row);
    }
    for (; rows - row >= 4; row += 4) multiply_tile<kAlong, 4, kVectors>(product, point, row);
    if (row < rows) multiply_tile<kAlong, 2, kVectors>(product, point, row);
  }
}

}  // namespace ferrule::highway::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
