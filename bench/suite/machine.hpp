#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace ferrule::bench {

struct FmaPeak {
  /// The widest vectors that this CPU has, such as "AVX2".
  std::string simd;
  double flops_per_second = 0;
};

/// The most that some threads of this machine can do.
struct Limits {
  int threads = 0;
  FmaPeak fma;
  double read_bytes_per_second = 0;
};

/// Takes about a second.
Limits measure_limits(int threads);
/// Of f32 multiply-adds in registers. Each counts as two operations.
FmaPeak measure_fma_peak(int threads);
/// The best of many ways to read a buffer of uncached_bytes().
double measure_read_bandwidth(int threads);

/// What this process can allocate without swapping or meeting its container's limit.
size_t available_bytes();
/// A size of which the caches can hold only a small part, as far as memory allows.
size_t uncached_bytes();

/// The wall time that new threads take to share out `count` tasks.
double seconds_in_parallel(int threads, int64_t count, const std::function<void(int64_t)>& task);

}  // namespace ferrule::bench
