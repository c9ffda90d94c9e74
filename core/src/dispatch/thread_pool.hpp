#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "ferrule/plugin.h"

namespace ferrule::detail {

/// The threads behind FerruleHost::parallel_for. They start on first use, and spin briefly before
/// they sleep, since ops come in bursts. A job ends when its tasks have, so a worker that the
/// system has descheduled holds up nothing that it has not begun.
///
/// Each worker has its own stretch of a job's tasks, and helps with the others' when that is done.
/// So it meets the same data in op after op, and its prefetcher stays off its neighbours' lines.
class ThreadPool {
 public:
  explicit ThreadPool(uint32_t thread_count) : shares_(thread_count) {}
  ~ThreadPool();

  /// One caller at a time.
  void parallel_for(uint64_t count, FerruleTask task, void* argument) noexcept;

 private:
  struct alignas(64) Share {
    std::atomic<uint64_t> unclaimed{0};
    uint64_t end = 0;
  };

  void start_workers() noexcept;
  void work(uint32_t worker);
  void run_tasks(uint32_t worker);

  std::vector<Share> shares_;
  bool started_ = false;
  std::vector<std::thread> workers_;

  // A worker reads the job only once it has claimed a task, and so while the job cannot end.
  alignas(64) std::atomic<uint64_t> jobs_{0};
  FerruleTask task_ = nullptr;
  void* argument_ = nullptr;
  alignas(64) std::atomic<uint64_t> unfinished_{0};

  alignas(64) std::atomic<uint32_t> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace ferrule::detail
