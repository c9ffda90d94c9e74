// What the ways to multiply by a weight of bits share.
#if defined(FERRULE_BITS_TASK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_BITS_TASK_INL
#undef FERRULE_BITS_TASK_INL
#else
#define FERRULE_BITS_TASK_INL
#endif

#include "gemm/kernels.hpp"
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

/// Has `vector` computed here. GCC otherwise reorders a long unrolled sum until its terms spill.
template <class V>
HWY_INLINE void optimization_barrier([[maybe_unused]] V& vector) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  asm volatile("" : "+v"(vector.raw));
#endif
}

/// One thread's part of the result.
struct BitTask {
  const gemm::Kernels& kernels;
  const FerruleCall& call;
  Range rows;
  Range columns;
  void* scratch;
};

/// Some of the weight's 32-bit words, as [words, columns].
inline void transpose_words(const BitTask& task, Range columns, Range words, uint32_t* to,
                            int64_t to_stride) {
  const FerruleTensor& weight = task.call.inputs[1];
  const int64_t stride = 2 * weight.strides[0];
  // It only moves bits.
  task.kernels.transpose(data_of<float>(weight) + columns.begin * stride + words.begin, stride,
                         columns.count, words.count, reinterpret_cast<float*>(to), to_stride);
}

/// A task's rows of the result are too short for the hardware to fetch them ahead.
HWY_INLINE void prefetch_results(const BitTask& task, Range rows, Range columns) {
  const FerruleTensor& y = task.call.outputs[0];
  for (int64_t row = rows.begin; row < rows.end(); ++row) {
    for (int64_t column = columns.begin; column < columns.end(); column += kLineFloats) {
      __builtin_prefetch(data_of<float>(y) + row * y.shape[1] + column, 1);
    }
  }
}

/// Adds the sums over one block of the depth to the result. The bias comes last, so that a sum of
/// whole numbers stays exact until then.
inline void store_sums(const FerruleCall& call, const float* sums, int64_t row, Range columns,
                       bool is_first, bool is_last) {
  const FerruleTensor& y = call.outputs[0];
  float* result = data_of<float>(y) + row * y.shape[1] + columns.begin;
  const float* bias =
      is_last && call.input_count > 2 ? data_of<float>(call.inputs[2]) + columns.begin : nullptr;
  for_each_vector(columns.count, [&](auto at) FERRULE_SIMD_LAMBDA {
    Floats sum = at.load(sums);
    if (!is_first) sum = sum + at.load(result);
    if (bias != nullptr) sum = sum + at.load(bias);
    at.store(sum, result);
  });
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
