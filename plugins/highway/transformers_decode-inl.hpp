// Attention for a few rows. The time goes to reading keys and values, so they are used where they
// lie, with a head's elements across the lanes.
#if defined(FERRULE_HIGHWAY_TRANSFORMERS_DECODE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_HIGHWAY_TRANSFORMERS_DECODE_INL
#undef FERRULE_HIGHWAY_TRANSFORMERS_DECODE_INL
#else
#define FERRULE_HIGHWAY_TRANSFORMERS_DECODE_INL
#endif

#include "transformers_scores-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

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
  const FloatTag d;
#if HWY_TARGET == HWY_SCALAR
  for (int64_t i = 0; i < kQuad; ++i) hn::StoreU(x[i], d, sums + i);
#else
  const Floats even = hn::InterleaveLower(d, x[0], x[2]) + hn::InterleaveUpper(d, x[0], x[2]);
  const Floats odd = hn::InterleaveLower(d, x[1], x[3]) + hn::InterleaveUpper(d, x[1], x[3]);
  const Floats blocks = hn::InterleaveLower(d, even, odd) + hn::InterleaveUpper(d, even, odd);
  hn::StoreU(fold_to_four_lanes(d, blocks), hn::Full128<float>(), sums);
#endif
}

/// scores [kQuad, kKeyBlock] = queries [kQuad, size] * keys^T
template <class Format>
void score_quad(const float* queries, const TokenBlock keys, float* scores) {
  const FloatTag d;
  for (int64_t key = 0; key < keys.count; ++key) {
    const char* row = keys.data + key * keys.stride;
    const char* upcoming = keys.upcoming + key * keys.upcoming_stride;
    Floats products[kQuad] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (int64_t i = 0; i < keys.size; i += kWideLanes) {
      __builtin_prefetch(upcoming + i * Format::kBytes, 0, 2);
      const Floats elements = Format::load(row, i);
#pragma GCC unroll 16
      for (int64_t r = 0; r < kQuad; ++r) {
        products[r] = hn::MulAdd(hn::LoadU(d, queries + r * keys.size + i), elements, products[r]);
      }
    }
    float sums[kQuad];
    sum_each(products, sums);
#pragma GCC unroll 16
    for (int64_t r = 0; r < kQuad; ++r) scores[r * kKeyBlock + key] = sums[r];
  }
}

/// mixed [kQuad, size] += weights [kQuad, kKeyBlock] * values, for the columns from `first` on.
template <class Format, int64_t kVectors = (HWY_TARGET <= HWY_AVX3 ? 4 : 2)>
void mix_quad(const float* weights, const TokenBlock values, float* mixed, int64_t first = 0) {
  const FloatTag d;
  for (; first + kVectors * kWideLanes <= values.size; first += kVectors * kWideLanes) {
    Floats sums[kQuad][kVectors];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kQuad * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
    for (int64_t key = 0; key < values.count; ++key) {
      const char* upcoming = values.upcoming + key * values.upcoming_stride;
#pragma GCC unroll 16
      for (int64_t v = 0; v < kVectors; ++v) {
        const int64_t column = first + v * kWideLanes;
        if (v * kWideLanes * Format::kBytes % 64 == 0) {
          __builtin_prefetch(upcoming + column * Format::kBytes, 0, 2);
        }
        const Floats elements = Format::load(values.data + key * values.stride, column);
#pragma GCC unroll 16
        for (int64_t r = 0; r < kQuad; ++r) {
          sums[r][v] = hn::MulAdd(splat(weights[r * kKeyBlock + key]), elements, sums[r][v]);
        }
      }
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kQuad * kVectors; ++i) {
      float* to = mixed + i / kVectors * values.size + first + i % kVectors * kWideLanes;
      hn::StoreU(hn::LoadU(d, to) + sums[i / kVectors][i % kVectors], d, to);
    }
  }
  if constexpr (kVectors > 1) mix_quad<Format, kVectors / 2>(weights, values, mixed, first);
}

/// With few streams, each is cut into spans of keys whose results are merged afterwards. The cuts
/// depend on the shapes alone, so the number of threads does not change a result.
class DecodeAttention {
 public:
  static bool suits(const Attention& op) {
    const auto is_direct = [](const StagedRows& rows) {
      return rows.is_dense() && rows.length() % kWideLanes == 0;
    };
    return op.rows <= std::max(kQuad, kWideLanes) && is_direct(op.keys) && is_direct(op.values);
  }

  explicit DecodeAttention(const Attention& op)
      : op_(op),
        size_(op.keys.length()),
        value_size_(op.values.length()),
        padded_rows_(round_up(op.rows, kQuad)),
        seen_(op.seen_by(0, op.rows)) {
    constexpr int64_t kEnoughTasks = 16;
    constexpr int64_t kShortestSpan = 4 * kKeyBlock;
    const int64_t keys = seen_.end - seen_.begin;
    const int64_t wanted =
        std::clamp<int64_t>(keys / kShortestSpan, 1, divide_up(kEnoughTasks, op.streams));
    span_ = round_up(divide_up(keys, wanted), kKeyBlock);
    spans_ = divide_up(keys, span_);
  }

  int64_t workspace_floats(int64_t threads) const {
    return threads * query_floats() +
           (spans_ == 1 ? threads : op_.streams * spans_) * partial_floats();
  }

  void run(const FerruleContext& context, float* workspace) const {
    float* partials = workspace + thread_count(context) * query_floats();
    const auto attend = op_.keys.dtype() == FERRULE_F32   ? &DecodeAttention::attend<FERRULE_F32>
                        : op_.keys.dtype() == FERRULE_F16 ? &DecodeAttention::attend<FERRULE_F16>
                                                          : &DecodeAttention::attend<FERRULE_BF16>;
    op_.run_tasks(context, op_.streams * spans_, [&](int64_t task, uint32_t worker) {
      const int64_t stream = task / spans_;
      const int64_t begin = seen_.begin + task % spans_ * span_;
      float* queries = workspace + worker * query_floats();
      const Partial partial = partial_at(partials, spans_ == 1 ? worker : task);
      start(stream, queries, partial);
      (this->*attend)(stream, {begin, std::min(begin + span_, seen_.end)}, queries, partial);
      if (spans_ == 1) finish(stream, partial.mixed);
    });
    for (int64_t stream = 0; spans_ > 1 && stream < op_.streams; ++stream) {
      finish(stream, partial_at(partials, stream * spans_).mixed);
    }
  }

 private:
  /// For each row: the weighted sum of values, the largest score, and the total of the weights.
  struct Partial {
    float* mixed;
    float* largest;
    float* total;
  };

  int64_t query_floats() const { return staging_floats(padded_rows_ * size_); }
  int64_t partial_floats() const { return staging_floats(padded_rows_ * (value_size_ + 2)); }

  Partial partial_at(float* partials, int64_t index) const {
    float* mixed = partials + index * partial_floats();
    float* largest = mixed + padded_rows_ * value_size_;
    return {mixed, largest, largest + padded_rows_};
  }

  void start(int64_t stream, float* queries, const Partial& partial) const {
    for (int64_t row = 0; row < op_.rows; ++row) {
      op_.queries.load(op_.row_of(op_.queries, stream, row), queries + row * size_);
    }
    scale_row(queries, op_.rows * size_, static_cast<float>(op_.attrs.scale));
    std::fill(queries + op_.rows * size_, queries + padded_rows_ * size_, 0.0F);
    std::fill_n(partial.mixed, partial_floats(), 0.0F);
    std::fill_n(partial.largest, padded_rows_, kNoScore);
  }

  template <int32_t kDType>
  void attend(int64_t stream, KeyRange span, const float* queries, const Partial& partial) const {
    alignas(64) float scores[kQuad * kKeyBlock] = {};
    for (int64_t first = span.begin; first < span.end; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, span.end - first);
      const char* key = op_.token_of(op_.keys, stream, first);
      const char* value = op_.token_of(op_.values, stream, first);
      const char* next_key =
          op_.token_of(op_.keys, stream, std::min(first + count, op_.key_count - count));
      const TokenBlock keys{key,   op_.keys.token_stride(),  count, size_,
                            value, op_.values.token_stride()};
      const TokenBlock values{value,      op_.values.token_stride(), count, value_size_, next_key,
                              keys.stride};
      for (int64_t quad = 0; quad < op_.rows; quad += kQuad) {
        score_quad<Stored<kDType>>(queries + quad * size_, keys, scores);
        for (int64_t row = quad; row < std::min(quad + kQuad, op_.rows); ++row) {
          weigh(row, {first, first + count}, scores + (row - quad) * kKeyBlock, partial);
        }
        mix_quad<Stored<kDType>>(scores, values, partial.mixed + quad * value_size_);
      }
    }
  }

  /// Turns a row's scores into weights, and rescales what came before to the new maximum.
  void weigh(int64_t row, KeyRange block, float* scores, const Partial& partial) const {
    const FloatTag d;
    const KeyRange seen = op_.seen_by(row);
    const auto place = [&](int64_t key) {
      return scores + (std::clamp(key, block.begin, block.end) - block.begin);
    };
    apply_softcap(op_, scores, block.end - block.begin);
    std::fill(scores, place(seen.begin), -kInfinity);
    std::fill(place(seen.end), scores + kKeyBlock, -kInfinity);

    const Floats previous = splat(partial.largest[row]);
    Floats largest = previous;
    for (int64_t i = 0; i < kKeyBlock; i += kWideLanes) {
      largest = hn::Max(largest, hn::Load(d, scores + i));
    }
    largest = hn::MaxOfLanes(d, largest);
    Floats total = hn::Zero(d);
    for (int64_t i = 0; i < kKeyBlock; i += kWideLanes) {
      const Floats weights = weight_of(hn::Load(d, scores + i) - largest);
      hn::Store(weights, d, scores + i);
      total = total + weights;
    }
    if (hn::GetLane(largest) > partial.largest[row]) {
      const float decay = hn::GetLane(weight_of(previous - largest));
      scale_row(partial.mixed + row * value_size_, value_size_, decay);
      partial.total[row] *= decay;
      partial.largest[row] = hn::GetLane(largest);
    }
    partial.total[row] += hn::GetLane(hn::SumOfLanes(d, total));
  }

  /// Merges the stream's spans into the first, and writes the output.
  void finish(int64_t stream, float* partials) const {
    for (int64_t row = 0; row < op_.rows; ++row) {
      float largest = kNoScore;
      for (int64_t span = 0; span < spans_; ++span) {
        largest = std::max(largest, partial_at(partials, span).largest[row]);
      }
      float* merged = partials + row * value_size_;
      float total = 0;
      for (int64_t span = 0; span < spans_; ++span) {
        const Partial partial = partial_at(partials, span);
        const Floats decay = weight_of(splat(partial.largest[row] - largest));
        total += hn::GetLane(decay) * partial.total[row];
        for_each_vector(value_size_, [&](auto at) FERRULE_SIMD_LAMBDA {
          const Floats term = at.load(partial.mixed + row * value_size_) * decay;
          at.store(span == 0 ? term : term + at.load(merged), merged);
        });
      }
      scale_row(merged, value_size_, 1 / total);
      op_.output.store(merged, op_.row_of(op_.output, stream, row));
    }
  }

  const Attention& op_;
  int64_t size_;
  int64_t value_size_;
  int64_t padded_rows_;
  KeyRange seen_;
  int64_t span_ = 0;
  int64_t spans_ = 0;
};

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
