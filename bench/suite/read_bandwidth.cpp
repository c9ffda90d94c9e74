// Which way of reading is fastest depends on the CPU's prefetchers, so many are tried.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "suite/machine.hpp"

namespace ferrule::bench {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kHugePageBytes = size_t{2} << 20;
/// What a thread reads at a time.
constexpr size_t kPieceBytes = 2 * kHugePageBytes;
/// Each way reads this part of the buffer, and the finalists then read all of it.
constexpr int64_t kTrialsPerPass = 4;
constexpr size_t kFinalists = 4;
constexpr int kFinalRounds = 4;

enum class Prefetch { none = -1, streaming = 0, outer_cache = 2, inner_cache = 3 };

/// One load brings in a whole line, and leaves the core the most room for loads in flight.
template <size_t kStreams, Prefetch kPrefetch>
void read_piece(const std::byte* piece, size_t distance) {
  // An odd count of lines keeps the streams in different cache sets and memory banks.
  constexpr size_t kStreamBytes = ((kPieceBytes / kLineBytes / kStreams - 5) | 1) * kLineBytes;
  const auto load = [](const std::byte* line) {
    *reinterpret_cast<const volatile uint64_t*>(line);
  };
  for (size_t offset = 0; offset < kStreamBytes; offset += kLineBytes) {
#pragma GCC unroll 16
    for (size_t stream = 0; stream < kStreams; ++stream) {
      const std::byte* line = piece + stream * kStreamBytes + offset;
      if constexpr (kPrefetch != Prefetch::none) {
        __builtin_prefetch(line + distance, 0, static_cast<int>(kPrefetch));
      }
      load(line);
    }
  }
  for (size_t rest = kStreams * kStreamBytes; rest < kPieceBytes; rest += kLineBytes) {
    load(piece + rest);
  }
}

struct Way {
  void (*read)(const std::byte* piece, size_t distance);
  size_t distance = 0;
  double bytes_per_second = 0;
};

template <size_t... kStreams>
std::vector<Way> ways_with_streams() {
  return {Way{read_piece<kStreams, Prefetch::none>}...,
          Way{read_piece<kStreams, Prefetch::streaming>, 2048 / kStreams}...,
          Way{read_piece<kStreams, Prefetch::inner_cache>, 2048 / kStreams}...,
          Way{read_piece<kStreams, Prefetch::inner_cache>, 8192 / kStreams}...,
          Way{read_piece<kStreams, Prefetch::outer_cache>, 8192 / kStreams}...,
          Way{read_piece<kStreams, Prefetch::outer_cache>, 24576 / kStreams}...};
}

/// Read round and round, so that each piece is the one that the caches saw longest ago.
class Buffer {
 public:
  explicit Buffer(int threads)
      : threads_(threads),
        pieces_(std::max<int64_t>(uncached_bytes() / kPieceBytes, kTrialsPerPass)) {
    const size_t bytes = pieces_ * kPieceBytes + kHugePageBytes;  // with room to prefetch into
    memory_.reset(static_cast<std::byte*>(std::aligned_alloc(kHugePageBytes, bytes)));
    if (!memory_) throw std::bad_alloc();
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    // Pages that were never written would all be the same page.
    seconds_in_parallel(threads_, pieces_,
                        [&](int64_t index) { std::memset(piece(index), 1, kPieceBytes); });
  }

  int64_t pieces() const { return pieces_; }

  double bytes_per_second(const Way& way, int64_t count) {
    const double seconds = seconds_in_parallel(
        threads_, count, [&](int64_t index) { way.read(piece(next_ + index), way.distance); });
    next_ += count;
    return static_cast<double>(count * kPieceBytes) / seconds;
  }

 private:
  std::byte* piece(int64_t index) const { return memory_.get() + index % pieces_ * kPieceBytes; }

  int threads_;
  int64_t pieces_;
  int64_t next_ = 0;
  std::unique_ptr<std::byte, void (*)(void*)> memory_{nullptr, std::free};
};

}  // namespace

double measure_read_bandwidth(int threads) {
  Buffer buffer(threads);
  std::vector<Way> ways = ways_with_streams<1, 2, 4, 8, 16>();
  for (Way& way : ways) {
    way.bytes_per_second = buffer.bytes_per_second(way, buffer.pieces() / kTrialsPerPass);
  }
  std::ranges::sort(ways, std::greater(), &Way::bytes_per_second);
  double best = 0;
  for (int round = 0; round < kFinalRounds; ++round) {
    for (const Way& way : std::span(ways).first(kFinalists)) {
      best = std::max(best, buffer.bytes_per_second(way, buffer.pieces()));
    }
  }
  return best;
}

}  // namespace ferrule::bench
