// Plain vector extensions, so that the limit owes nothing to the code that is held against it.
#include <algorithm>

#include "suite/machine.hpp"
#include "suite/timer.hpp"

namespace ferrule::bench {
namespace {

constexpr int64_t kSteps = 20'000;
constexpr int64_t kTasksPerThread = 128;
constexpr double kSeconds = 0.3;

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

/// Runs enough independent chains to hide the latency, and returns the count of operations.
template <class Vector, int kChains>
[[gnu::always_inline]] inline double multiply_add() {
  volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  const Vector term = Vector{} + unknown;
  Vector chains[kChains];
#pragma GCC unroll 32
  for (Vector& chain : chains) chain = Vector{} + unknown;
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (Vector& chain : chains) chain = chain * factor + term;
  }
  Vector total{};
#pragma GCC unroll 32
  for (const Vector& chain : chains) total += chain;
  [[maybe_unused]] volatile Vector kept = total;
  constexpr int64_t kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kSteps * kChains * kLanes;
}

struct Kernel {
  const char* simd;
  double (*run)();
};

#ifdef __x86_64__
[[gnu::target("avx512f")]] double with_avx512() { return multiply_add<Floats16, 24>(); }
[[gnu::target("avx2,fma")]] double with_avx2() { return multiply_add<Floats8, 12>(); }
[[gnu::target("avx")]] double with_avx() { return multiply_add<Floats8, 12>(); }
double with_sse() { return multiply_add<Floats4, 12>(); }

Kernel widest_kernel() {
  if (__builtin_cpu_supports("avx512f")) return {"AVX-512", with_avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"AVX2", with_avx2};
  if (__builtin_cpu_supports("avx")) return {"AVX", with_avx};
  return {"SSE", with_sse};
}
#else
Kernel widest_kernel() {
  return {"128-bit vectors", [] { return multiply_add<Floats4, 24>(); }};
}
#endif

}  // namespace

FmaPeak measure_fma_peak(int threads) {
  const Kernel kernel = widest_kernel();
  const int64_t tasks = kTasksPerThread * threads;
  const double flops = kernel.run() * static_cast<double>(tasks);
  double best = 0;
  for (const Stopwatch stopwatch; stopwatch.seconds() < kSeconds || best == 0;) {
    best =
        std::max(best, flops / seconds_in_parallel(threads, tasks, [&](int64_t) { kernel.run(); }));
  }
  return {kernel.simd, best};
}

}  // namespace ferrule::bench
