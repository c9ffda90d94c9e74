// gemv: dot products of a few rows of f32 with many rows of any float type, which are read once.
#include "gemm/kernels.hpp"
#include "simd/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::microkernels {
namespace {

template <class T>
HWY_INLINE Floats load_padded(const T* from, int64_t count) {
  T padded[kLanes] = {};
  std::copy_n(from, count, padded);
  return load_widened(padded);
}

template <class T>
void widen(const void* row, int64_t first, int64_t count, float* widened) {
  const T* from = static_cast<const T*>(row) + first;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(load_widened(from + i), kTag, widened + i);
  if (i == count) return;
  float tail[kLanes];
  hn::StoreU(load_padded(from + i, count - i), kTag, tail);
  std::copy_n(tail, count - i, widened + i);
}

/// An index past the end gives the last row.
template <class T>
HWY_INLINE const T* row_of(const gemm::Rows& rows, int64_t index) {
  const int64_t offset = std::min(index, rows.count - 1) * rows.byte_stride;
  return reinterpret_cast<const T*>(static_cast<const char*>(rows.data) + offset);
}

template <int kFew>
HWY_INLINE void add_products(const Floats (&few)[kFew], Floats many, Floats (&sums)[kFew]) {
  FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) sums[i] = hn::MulAdd(few[i], many, sums[i]);
}

/// `kStreams` rows of Gemv::many are read at once, which keeps the memory busy.
template <class T, int kFew, int kStreams>
void gemv_tile(const gemm::Gemv& args, int64_t first_few, int64_t first_many) {
  const float* few_rows[kFew];
  const T* many_rows[kStreams];
  Floats sums[kStreams][kFew];
  FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
    few_rows[i] = row_of<float>(args.few, first_few + i);
  }
  FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
    many_rows[j] = row_of<T>(args.many, first_many + j);
    FERRULE_UNROLLED for (Floats& sum : sums[j]) sum = hn::Zero(kTag);
  }
  // The ragged end comes first, while no register is in use yet.
  const int64_t ragged = args.depth % kLanes;
  const int64_t whole = args.depth - ragged;
  Floats few[kFew];
  if (ragged != 0) {
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
      few[i] = load_padded(few_rows[i] + whole, ragged);
    }
    FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
      add_products(few, load_padded(many_rows[j] + whole, ragged), sums[j]);
    }
  }
  // A short row would end before a prefetch along it had paid, so it fetches for the next tile.
  const int64_t lookahead = args.depth * sizeof(T) <= 2048 ? kStreams * args.many.byte_stride : 256;
  for (int64_t k = 0; k < whole; k += kLanes) {
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) few[i] = hn::LoadU(kTag, few_rows[i] + k);
    FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
      __builtin_prefetch(reinterpret_cast<const char*>(many_rows[j] + k) + lookahead);
      add_products(few, load_widened(many_rows[j] + k), sums[j]);
    }
  }
  FERRULE_UNROLLED for (int j = 0; j < kStreams; ++j) {
    if (first_many + j >= args.many.count) break;
    float* result = args.result + first_few * args.few_stride + (first_many + j) * args.many_stride;
    FERRULE_UNROLLED for (int i = 0; i < kFew; ++i) {
      result[i * args.few_stride] += hn::GetLane(hn::SumOfLanes(kTag, sums[j][i]));
    }
  }
}

template <class T>
void gemv(const gemm::Gemv& args) {
  int64_t many = 0;
  if (args.few.count == 1) {
    for (; many + 8 <= args.many.count; many += 8) gemv_tile<T, 1, 8>(args, 0, many);
  }
  for (; many < args.many.count; many += 4) {
    int64_t few = 0;
    if constexpr (kHas32Registers) {
      for (; few + 4 <= args.few.count; few += 4) gemv_tile<T, 4, 4>(args, few, many);
    } else {
      // Four rows go better as two pairs than as three and one.
      for (; few + 3 <= args.few.count && few + 4 != args.few.count; few += 3) {
        gemv_tile<T, 3, 4>(args, few, many);
      }
    }
    for (; few + 2 <= args.few.count; few += 2) gemv_tile<T, 2, 4>(args, few, many);
    if (few < args.few.count) gemv_tile<T, 1, 4>(args, few, many);
  }
}

template <class T>
constexpr gemm::RowFormat kRowFormat = {widen<T>, gemv<T>};

const gemm::RowFormat* row_format(int32_t dtype) {
  switch (dtype) {
    case FERRULE_F32:
      return &kRowFormat<float>;
    case FERRULE_F16:
      return &kRowFormat<F16>;
    case FERRULE_BF16:
      return &kRowFormat<Bf16>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::microkernels
HWY_AFTER_NAMESPACE();
