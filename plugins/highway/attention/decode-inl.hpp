// Attention for a few rows, as in decoding. The time goes to reading the kv cache, so it is used
// where it lies, with a head's elements across the lanes.
#include "attention/scores-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::attention {

/// Rows that share each load of a key or a value.
inline constexpr int64_t kQuad = 4;

/// A block of keys or values.
struct TokenBlock {
  const char* data;
  int64_t stride;  ///< In bytes.
  int64_t count;
  int64_t size;
  /// The same number of tokens that will be needed soon, to be fetched meanwhile.
  const char* upcoming;
  int64_t upcoming_stride;
};

#if HWY_TARGET != HWY_SCALAR
template <class D>
HWY_INLINE auto fold_to_four_lanes(D /*tag*/, hn::Vec<D> x) {
  if constexpr (hn::MaxLanes(D()) <= 4) {
    return x;
  } else {
    const hn::Half<D> half;
    return fold_to_four_lanes(half, hn::LowerHalf(half, x) + hn::UpperHalf(half, x));
  }
}
#endif

/// Sums each of four vectors, in fewer shuffles than one by one.
HWY_INLINE void sum_each(const Floats (&x)[kQuad], float (&sums)[kQuad]) {
#if HWY_TARGET == HWY_SCALAR
  for (int64_t i = 0; i < kQuad; ++i) hn::StoreU(x[i], kTag, sums + i);
#else
  const Floats even = hn::InterleaveLower(kTag, x[0], x[2]) + hn::InterleaveUpper(kTag, x[0], x[2]);
  const Floats odd = hn::InterleaveLower(kTag, x[1], x[3]) + hn::InterleaveUpper(kTag, x[1], x[3]);
  const Floats blocks = hn::InterleaveLower(kTag, even, odd) + hn::InterleaveUpper(kTag, even, odd);
  hn::StoreU(fold_to_four_lanes(kTag, blocks), hn::Full128<float>(), sums);
#endif
}

/// scores [kQuad, kKeyBlock] = queries [kQuad, size] * keys^T
template <class T>
void score_quad(const float* queries, const TokenBlock keys, float* scores) {
  for (int64_t key = 0; key < keys.count; ++key) {
    const char* row = keys.data + key * keys.stride;
    const char* upcoming = keys.upcoming + key * keys.upcoming_stride;
    Floats products[kQuad] = {hn::Zero(kTag), hn::Zero(kTag), hn::Zero(kTag), hn::Zero(kTag)};
    for (int64_t i = 0; i < keys.size; i += kLanes) {
      __builtin_prefetch(upcoming + i * sizeof(T), 0, 2);
      const Floats elements = load_widened(reinterpret_cast<const T*>(row) + i);
      FERRULE_UNROLLED for (int64_t r = 0; r < kQuad; ++r) {
        products[r] =
            hn::MulAdd(hn::LoadU(kTag, queries + r * keys.size + i), elements, products[r]);
      }
    }
    float sums[kQuad];
    sum_each(products, sums);
    FERRULE_UNROLLED for (int64_t r = 0; r < kQuad; ++r) scores[r * kKeyBlock + key] = sums[r];
  }
}

/// accumulator [kQuad, size] += weights [kQuad, kKeyBlock] * values, from column `first` on.
template <class T, int64_t kVectors = (HWY_TARGET <= HWY_AVX3 ? 4 : 2)>
void accumulate_quad(const float* weights, const TokenBlock values, float* accumulator,
                     int64_t first = 0) {
  for (; first + kVectors * kLanes <= values.size; first += kVectors * kLanes) {
    Floats sums[kQuad][kVectors];
    FERRULE_UNROLLED for (int64_t i = 0; i < kQuad * kVectors; ++i)
        sums[i / kVectors][i % kVectors] = hn::Zero(kTag);
    for (int64_t key = 0; key < values.count; ++key) {
      const auto* row = reinterpret_cast<const T*>(values.data + key * values.stride);
      const char* upcoming = values.upcoming + key * values.upcoming_stride;
      FERRULE_UNROLLED for (int64_t v = 0; v < kVectors; ++v) {
        const int64_t column = first + v * kLanes;
        if (v * kLanes * sizeof(T) % 64 == 0) {
          __builtin_prefetch(upcoming + column * sizeof(T), 0, 2);
        }
        const Floats elements = load_widened(row + column);
        FERRULE_UNROLLED for (int64_t r = 0; r < kQuad; ++r) {
          sums[r][v] = hn::MulAdd(splat(weights[r * kKeyBlock + key]), elements, sums[r][v]);
        }
      }
    }
    FERRULE_UNROLLED for (int64_t i = 0; i < kQuad * kVectors; ++i) {
      float* to = accumulator + i / kVectors * values.size + first + i % kVectors * kLanes;
      hn::StoreU(hn::LoadU(kTag, to) + sums[i / kVectors][i % kVectors], kTag, to);
    }
  }
  if constexpr (kVectors > 1) accumulate_quad<T, kVectors / 2>(weights, values, accumulator, first);
}

/// With few batch heads, the keys of each are split, and the results merged afterwards. The splits
/// depend on the shapes alone, so the number of threads does not change a result.
class DecodeAttention {
 public:
  static bool suits(const Attention& op) {
    const auto is_direct = [](const StagedRows& rows) {
      return rows.is_dense() && rows.length() % kLanes == 0;
    };
    return op.mask == nullptr && op.rows <= std::max(kQuad, kLanes) && is_direct(op.keys) &&
           is_direct(op.values);
  }

  explicit DecodeAttention(const Attention& op)
      : op_(op),
        size_(op.keys.length()),
        value_size_(op.values.length()),
        padded_rows_(round_up(op.rows, kQuad)),
        seen_(op.seen_by(0, op.rows)) {
    constexpr int64_t kEnoughTasks = 16;
    constexpr int64_t kShortestSplit = 4 * kKeyBlock;
    const int64_t keys = seen_.end - seen_.begin;
    const int64_t wanted =
        std::clamp<int64_t>(keys / kShortestSplit, 1, divide_up(kEnoughTasks, op.batch_heads));
    split_length_ = round_up(divide_up(keys, wanted), kKeyBlock);
    splits_ = divide_up(keys, split_length_);
  }

  int64_t workspace_floats(int64_t threads) const {
    return threads * query_floats() +
           (splits_ == 1 ? threads : op_.batch_heads * splits_) * partial_floats();
  }

  void run(const FerruleContext& context, float* workspace) const {
    float* partials = workspace + thread_count(context) * query_floats();
    const auto attend = op_.keys.dtype() == FERRULE_F32   ? &DecodeAttention::attend<float>
                        : op_.keys.dtype() == FERRULE_F16 ? &DecodeAttention::attend<F16>
                                                          : &DecodeAttention::attend<Bf16>;
    op_.run_tasks(context, op_.batch_heads * splits_, [&](int64_t task, uint32_t worker) {
      const int64_t batch_head = task / splits_;
      const int64_t begin = seen_.begin + task % splits_ * split_length_;
      float* queries = workspace + worker * query_floats();
      const Partial partial = partial_at(partials, splits_ == 1 ? worker : task);
      start(batch_head, queries, partial);
      (this->*attend)(batch_head, {begin, std::min(begin + split_length_, seen_.end)}, queries,
                      partial);
      if (splits_ == 1) finish(batch_head, partial.accumulator);
    });
    for (int64_t batch_head = 0; splits_ > 1 && batch_head < op_.batch_heads; ++batch_head) {
      finish(batch_head, partial_at(partials, batch_head * splits_).accumulator);
    }
  }

 private:
  /// For each row: the weighted sum of values, the largest score, and the total of the weights.
  struct Partial {
    float* accumulator;
    float* largest;
    float* total;
  };

  int64_t query_floats() const { return staging_floats(padded_rows_ * size_); }
  int64_t partial_floats() const { return staging_floats(padded_rows_ * (value_size_ + 2)); }

  Partial partial_at(float* partials, int64_t index) const {
    float* accumulator = partials + index * partial_floats();
    float* largest = accumulator + padded_rows_ * value_size_;
    return {accumulator, largest, largest + padded_rows_};
  }

  void start(int64_t batch_head, float* queries, const Partial& partial) const {
    for (int64_t row = 0; row < op_.rows; ++row) {
      op_.queries.load(op_.row_of(op_.queries, batch_head, row), queries + row * size_);
    }
    scale_row(queries, op_.rows * size_, static_cast<float>(op_.attrs.scale));
    std::fill(queries + op_.rows * size_, queries + padded_rows_ * size_, 0.0F);
    std::fill_n(partial.accumulator, partial_floats(), 0.0F);
    std::fill_n(partial.largest, padded_rows_, kNoScore);
  }

  template <class T>
  void attend(int64_t batch_head, Interval split, const float* queries,
              const Partial& partial) const {
    alignas(64) float scores[kQuad * kKeyBlock] = {};
    for (int64_t first = split.begin; first < split.end; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, split.end - first);
      const char* key = op_.token_of(op_.keys, batch_head, first);
      const char* value = op_.token_of(op_.values, batch_head, first);
      const char* next_key =
          op_.token_of(op_.keys, batch_head, std::min(first + count, op_.key_count - count));
      const TokenBlock keys{key,   op_.keys.token_stride(),  count, size_,
                            value, op_.values.token_stride()};
      const TokenBlock values{value,      op_.values.token_stride(), count, value_size_, next_key,
                              keys.stride};
      for (int64_t quad = 0; quad < op_.rows; quad += kQuad) {
        score_quad<T>(queries + quad * size_, keys, scores);
        for (int64_t row = quad; row < std::min(quad + kQuad, op_.rows); ++row) {
          online_softmax(row, {first, first + count}, scores + (row - quad) * kKeyBlock, partial);
        }
        accumulate_quad<T>(scores, values, partial.accumulator + quad * value_size_);
      }
    }
  }

  /// Turns a row's scores into weights, and rescales what came before to the new maximum.
  void online_softmax(int64_t row, Interval block, float* scores, const Partial& partial) const {
    const Interval seen = op_.seen_by(row);
    const auto place = [&](int64_t key) {
      return scores + (std::clamp(key, block.begin, block.end) - block.begin);
    };
    apply_softcap(op_, scores, block.end - block.begin);
    std::fill(scores, place(seen.begin), -kInfinity);
    std::fill(place(seen.end), scores + kKeyBlock, -kInfinity);

    const Floats previous = splat(partial.largest[row]);
    Floats largest = previous;
    for (int64_t i = 0; i < kKeyBlock; i += kLanes) {
      largest = hn::Max(largest, hn::Load(kTag, scores + i));
    }
    largest = hn::MaxOfLanes(kTag, largest);
    Floats total = hn::Zero(kTag);
    for (int64_t i = 0; i < kKeyBlock; i += kLanes) {
      const Floats weights = softmax_weight(hn::Load(kTag, scores + i) - largest);
      hn::Store(weights, kTag, scores + i);
      total = total + weights;
    }
    if (hn::GetLane(largest) > partial.largest[row]) {
      const float rescale = hn::GetLane(softmax_weight(previous - largest));
      scale_row(partial.accumulator + row * value_size_, value_size_, rescale);
      partial.total[row] *= rescale;
      partial.largest[row] = hn::GetLane(largest);
    }
    partial.total[row] += hn::GetLane(hn::SumOfLanes(kTag, total));
  }

  /// Merges the batch head's splits into the first, and writes the output.
  void finish(int64_t batch_head, float* partials) const {
    for (int64_t row = 0; row < op_.rows; ++row) {
      float largest = kNoScore;
      for (int64_t split = 0; split < splits_; ++split) {
        largest = std::max(largest, partial_at(partials, split).largest[row]);
      }
      float* merged = partials + row * value_size_;
      float total = 0;
      for (int64_t split = 0; split < splits_; ++split) {
        const Partial partial = partial_at(partials, split);
        const Floats rescale = softmax_weight(splat(partial.largest[row] - largest));
        total += hn::GetLane(rescale) * partial.total[row];
        for_each_vector(value_size_, [&](auto at) FERRULE_SIMD_LAMBDA {
          const Floats term = at.load(partial.accumulator + row * value_size_) * rescale;
          at.store(split == 0 ? term : term + at.load(merged), merged);
        });
      }
      scale_row(merged, value_size_, 1 / total);
      op_.output.store(merged, op_.row_of(op_.output, batch_head, row));
    }
  }

  const Attention& op_;
  int64_t size_;
  int64_t value_size_;
  int64_t padded_rows_;
  Interval seen_;
  int64_t split_length_ = 0;
  int64_t splits_ = 0;
};

}  // namespace ferrule::highway::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();
