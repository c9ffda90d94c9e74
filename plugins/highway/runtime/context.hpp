// What every kernel sees: the context, the host's threads, and access to a call's parts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "ferrule/plugin.h"

namespace ferrule::highway {

/// One op on one SIMD target. Neither function allocates: scratch is the stack or the workspace.
struct Kernel {
  /// Whether `run` takes this call. `workspace_bytes` arrives as 0.
  bool (*supports)(const FerruleContext& context, const FerruleCall& call,
                   uint64_t& workspace_bytes) = nullptr;
  FerruleStatus (*run)(const FerruleContext& context, const FerruleCall& call) = nullptr;
};

/// Moves contiguous rows between a narrow dtype and the 32-bit type that it computes in: f32 for
/// floats, which narrow to nearest even, and i32 for integers, which wrap. Null for other dtypes.
struct Conversion {
  using Function = void (*)(const void* source, void* destination, int64_t count);
  Function widen = nullptr;
  Function narrow = nullptr;
};

namespace gemm {
struct Kernels;
}
namespace quant {
struct Kernels;
}
struct ConvKernels;

/// The code of one SIMD target.
struct KernelTable {
  Kernel& operator[](size_t op) { return ops[op]; }
  const Kernel& operator[](size_t op) const { return ops[op]; }

  std::array<Kernel, FERRULE_OP_COUNT> ops;
  /// For calls that has_i64().
  std::array<Kernel, FERRULE_OP_COUNT> i64_ops;
  std::array<Conversion, FERRULE_DTYPE_COUNT> conversions;
  // Routines for the ops whose blocking and threading are compiled only once.
  const gemm::Kernels* gemm_kernels = nullptr;
  const quant::Kernels* quant_kernels = nullptr;
  const ConvKernels* conv_kernels = nullptr;
  Kernel bit_linear;  ///< linear with a weight of bits. The output and the bias must be contiguous.
};

}  // namespace ferrule::highway

struct FerruleContext {
  ferrule::highway::KernelTable kernels;
  const FerruleHost* host = nullptr;
  int64_t target = 0;  ///< One of Highway's target bits.
};

namespace ferrule::highway {

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The 32-bit values in a cache line.
inline constexpr int64_t kLineFloats = 16;

/// A stride of an odd number of cache lines keeps rows out of each other's cache sets.
constexpr int64_t odd_lines(int64_t floats) {
  return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
}

struct Range {
  int64_t begin;
  int64_t count;

  int64_t end() const { return begin + count; }
  /// Up to `most` elements, from `first` on.
  Range from(int64_t first, int64_t most) const { return {first, std::min(most, end() - first)}; }
};

struct Interval {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

inline int64_t thread_count(const FerruleContext& context) { return context.host->thread_count; }

/// Runs `task(index, worker)` for each index below `count` on the host's threads. `worker` is below
/// thread_count(), and no two running tasks share one. A task must not call parallel_for.
template <class Task>
void parallel_for(const FerruleContext& context, int64_t count, const Task& task) {
  const FerruleTask thunk = [](void* argument, uint64_t index, uint32_t worker) {
    (*static_cast<const Task*>(argument))(static_cast<int64_t>(index), worker);
  };
  void* argument = const_cast<Task*>(&task);
  if (count > 1 && thread_count(context) > 1) {
    context.host->parallel_for(context.host->pool, static_cast<uint64_t>(count), thunk, argument);
    return;
  }
  for (int64_t index = 0; index < count; ++index) thunk(argument, static_cast<uint64_t>(index), 0);
}

/// How many of `count` items one task should take: all, or a multiple of `grain`, which is the
/// least work that is worth handing to another thread.
inline int64_t range_length(const FerruleContext& context, int64_t count, int64_t grain) {
  // A few ranges per thread even out a thread that starts late.
  constexpr int64_t kRangesPerThread = 4;
  const int64_t threads = thread_count(context);
  if (threads == 1 || count < 2 * grain) return count;
  return round_up(divide_up(count, threads * kRangesPerThread), grain);
}

/// Runs `task(begin, end, worker)` over ranges that cover [0, count) and start at multiples of
/// `grain`. The task may leave out `worker`.
template <class Task>
void parallel_ranges(const FerruleContext& context, int64_t count, int64_t grain,
                     const Task& task) {
  if (count <= 0) return;
  const int64_t length = range_length(context, count, grain);
  parallel_for(context, divide_up(count, length), [&](int64_t index, uint32_t worker) {
    const int64_t end = std::min(count, (index + 1) * length);
    if constexpr (std::is_invocable_v<Task, int64_t, int64_t>) {
      task(index * length, end);
    } else {
      task(index * length, end, worker);
    }
  });
}

template <class Attrs>
const Attrs& attrs_of(const FerruleCall& call) {
  return *static_cast<const Attrs*>(call.attrs);
}

template <class T>
T* data_of(const FerruleTensor& tensor) {
  return static_cast<T*>(ferrule_data(&tensor));
}

constexpr bool is_float(int32_t dtype) {
  return dtype == FERRULE_F32 || dtype == FERRULE_F16 || dtype == FERRULE_BF16;
}

/// One that SIMD code takes, which i64 is not.
constexpr bool is_integer(int32_t dtype) {
  return dtype == FERRULE_I32 || dtype == FERRULE_I8 || dtype == FERRULE_U8;
}

constexpr bool is_plain(int32_t dtype) { return is_float(dtype) || is_integer(dtype); }

/// No op has i64 in a later input alone.
inline bool has_i64(const FerruleCall& call) {
  return call.outputs[0].dtype == FERRULE_I64 ||
         (call.input_count != 0 && call.inputs[0].dtype == FERRULE_I64);
}

inline bool is_contiguous_f32(const FerruleTensor& tensor) {
  return tensor.dtype == FERRULE_F32 && tensor.layout == 0 && ferrule_is_contiguous(&tensor) != 0;
}

/// Kernel::supports for any strides, where every operand is a float, or of a plain type.
bool supports_floats(const FerruleContext& context, const FerruleCall& call,
                     uint64_t& workspace_bytes);
bool supports_plain(const FerruleContext& context, const FerruleCall& call,
                    uint64_t& workspace_bytes);

/// Writes the reason to the host's buffer, and returns FERRULE_INVALID_ARGUMENT.
[[gnu::format(printf, 2, 3)]] FerruleStatus invalid_argument(FerruleError* error,
                                                             const char* format, ...);

}  // namespace ferrule::highway
