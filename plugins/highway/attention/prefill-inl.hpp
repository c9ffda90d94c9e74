// Attention for many rows, as in prefill. A tile's rows lie across the lanes, so the softmax needs
// no shuffle, and keys and values are multiplied in as scalars, with no transposing.
#include "attention/scores-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::attention {

/// With four lines at a time, the sums take 16 of 32 registers, or 12 of 16.
inline constexpr int64_t kRowVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 3;
inline constexpr int64_t kTileRows = kRowVectors * kLanes;

/// result [lines, kTileRows] = scalars [lines, depth] * tile [depth, kTileRows]
struct TileProduct {
  const float* scalars;
  int64_t line_stride;
  int64_t depth_stride;
  int64_t lines;
  int64_t depth;
  const float* tile;
  float* result;
  /// If not null, the old result times these [kTileRows] is added.
  const float* rescale = nullptr;
};

template <int64_t kLines = 4>
void multiply_tile(const TileProduct& product, int64_t line = 0) {
  const TileProduct p = product;
  for (; line + kLines <= p.lines; line += kLines) {
    Floats sums[kLines * kRowVectors];
    FERRULE_UNROLLED for (Floats& sum : sums) sum = hn::Zero(kTag);
    const float* scalars = p.scalars + line * p.line_stride;
    for (int64_t step = 0; step < p.depth; ++step) {
      FERRULE_UNROLLED for (int64_t i = 0; i < kLines * kRowVectors; ++i) {
        const float scalar = scalars[i / kRowVectors * p.line_stride + step * p.depth_stride];
        const Floats lanes = hn::Load(kTag, p.tile + step * kTileRows + i % kRowVectors * kLanes);
        sums[i] = hn::MulAdd(splat(scalar), lanes, sums[i]);
      }
    }
    FERRULE_UNROLLED for (int64_t i = 0; i < kLines * kRowVectors; ++i) {
      float* to = p.result + line * kTileRows + i * kLanes;
      if (p.rescale != nullptr) {
        const Floats rescale = hn::Load(kTag, p.rescale + i % kRowVectors * kLanes);
        sums[i] = hn::MulAdd(hn::Load(kTag, to), rescale, sums[i]);
      }
      hn::Store(sums[i], kTag, to);
    }
  }
  if constexpr (kLines > 1) multiply_tile<1>(product, line);
}

/// Up to kTileRows rows of one batch head, in one worker's part of the workspace.
class PrefillTile {
 public:
  static int64_t floats(const Attention& op) {
    const int64_t size = op.keys.length();
    const int64_t value_size = op.values.length();
    return staging_floats((size + value_size + kKeyBlock) * kTileRows +
                          std::max(size, value_size) * kKeyBlock);
  }

  PrefillTile(const Attention& op, int64_t batch_head, int64_t first_row, float* scratch)
      : op_(op),
        batch_head_(batch_head),
        first_row_(first_row),
        rows_(std::min(kTileRows, op.rows - first_row)),
        queries_(scratch),
        accumulator_(queries_ + op.keys.length() * kTileRows),
        scores_(accumulator_ + op.values.length() * kTileRows),
        staging_(scores_ + kKeyBlock * kTileRows) {}

  void run() {
    start();
    const Interval seen = op_.seen_by(first_row_, rows_);
    for (int64_t first = seen.begin; first < seen.end; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, seen.end - first);
      const Tokens keys = widen(op_.keys, first, count);
      multiply_tile({keys.data, keys.stride, 1, count, op_.keys.length(), queries_, scores_});
      apply_softcap(op_, scores_, count * kTileRows);
      if (op_.mask != nullptr) add_mask(first, count);
      hide_unseen(first, count);
      online_softmax(count);
      const Tokens values = widen(op_.values, first, count);
      multiply_tile({values.data, 1, values.stride, op_.values.length(), count, scores_,
                     accumulator_, rescale_});
    }
    finish();
  }

 private:
  struct Tokens {
    const float* data;
    int64_t stride;
  };

  void start() {
    const int64_t size = op_.keys.length();
    if (rows_ < kTileRows) std::fill_n(queries_, size * kTileRows, 0.0F);
    for (int64_t row = 0; row < rows_; ++row) {
      const float* query =
          op_.queries.read(op_.row_of(op_.queries, batch_head_, first_row_ + row), staging_);
      for (int64_t i = 0; i < size; ++i) queries_[i * kTileRows + row] = query[i];
    }
    scale_row(queries_, size * kTileRows, static_cast<float>(op_.attrs.scale));
    std::fill_n(accumulator_, op_.values.length() * kTileRows, 0.0F);
    std::fill_n(largest_, kTileRows, kNoScore);
    std::fill_n(total_, kTileRows, 0.0F);
  }

  Tokens widen(const StagedRows& tensor, int64_t first, int64_t count) const {
    char* start = op_.token_of(tensor, batch_head_, first);
    const int64_t stride = tensor.token_stride();
    if (tensor.is_wide()) return {reinterpret_cast<const float*>(start), stride / kWideBytes};
    tensor.load(start, stride, count, staging_);
    return {staging_, tensor.length()};
  }

  void add_mask(int64_t first, int64_t count) const {
    const int64_t step = op_.mask->strides[3];
    if (op_.group == 1 && op_.mask->strides[2] == 0) {  // As for padding, all rows share it.
      const float* added = op_.mask_of(batch_head_, first_row_) + first * step;
      for (int64_t i = 0; i < count * kTileRows; i += kLanes) {
        hn::Store(hn::Load(kTag, scores_ + i) + splat(added[i / kTileRows * step]), kTag,
                  scores_ + i);
      }
      return;
    }
    for (int64_t row = 0; row < rows_; ++row) {
      const float* added = op_.mask_of(batch_head_, first_row_ + row) + first * step;
      for (int64_t key = 0; key < count; ++key) scores_[key * kTileRows + row] += added[key * step];
    }
  }

  /// The rows that see a key are a run: from the query that stands at it, for one window.
  void hide_unseen(int64_t first, int64_t count) const {
    if (op_.attrs.causal == 0) return;
    const int64_t window = std::min(op_.attrs.window, op_.key_count);
    for (int64_t key = 0; key < count; ++key) {
      float* line = scores_ + key * kTileRows;
      const auto place = [&](int64_t query) {
        return line + std::clamp<int64_t>(query * op_.group - first_row_, 0, rows_);
      };
      const int64_t own_query = first + key - (op_.key_count - op_.query_count);
      std::fill(line, place(own_query), -kInfinity);
      if (window != 0) std::fill(place(own_query + window), line + rows_, -kInfinity);
    }
  }

  /// Turns scores into weights, and notes how much the earlier ones shrink under the new maximum.
  void online_softmax(int64_t count) {
    for (int64_t row = 0; row < kTileRows; row += kLanes) {
      float* const scores = scores_ + row;
      const Floats previous = hn::Load(kTag, largest_ + row);
      Floats largest = previous;
      Floats other = previous;
      for (int64_t key = 0; key < count; key += 2) {
        largest = hn::Max(largest, hn::Load(kTag, scores + key * kTileRows));
        other = hn::Max(other, hn::Load(kTag, scores + std::min(key + 1, count - 1) * kTileRows));
      }
      largest = hn::Max(largest, other);
      Floats total = hn::Zero(kTag);
      for (int64_t key = 0; key < count; ++key) {
        const Floats weights = softmax_weight(hn::Load(kTag, scores + key * kTileRows) - largest);
        hn::Store(weights, kTag, scores + key * kTileRows);
        total = total + weights;
      }
      const Floats rescale = softmax_weight(previous - largest);
      hn::Store(rescale, kTag, rescale_ + row);
      hn::Store(largest, kTag, largest_ + row);
      hn::Store(hn::MulAdd(hn::Load(kTag, total_ + row), rescale, total), kTag, total_ + row);
    }
  }

  void finish() const {
    const int64_t size = op_.values.length();
    for (int64_t row = 0; row < rows_; ++row) {
      char* to = op_.row_of(op_.output, batch_head_, first_row_ + row);
      float* result = op_.output.destination(to, staging_);
      const float factor = normalizer(total_[row]);
      for (int64_t i = 0; i < size; ++i) result[i] = accumulator_[i * kTileRows + row] * factor;
      op_.output.commit(staging_, to);
    }
  }

  alignas(64) float largest_[kTileRows] = {};
  alignas(64) float total_[kTileRows] = {};
  alignas(64) float rescale_[kTileRows] = {};
  const Attention& op_;
  int64_t batch_head_;
  int64_t first_row_;
  int64_t rows_;
  float* queries_;      ///< [size, kTileRows], scaled
  float* accumulator_;  ///< [value size, kTileRows]
  float* scores_;       ///< [kKeyBlock, kTileRows]
  float* staging_;      ///< A block of keys or values, or one row.
};

}  // namespace ferrule::highway::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();
