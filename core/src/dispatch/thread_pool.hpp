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
class ThreadPool {
 public:
  explicit ThreadPool(uint32_t thread_count) : thread_count_(thread_count) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// One caller at a time.
  void parallel_for(uint64_t count, FerruleTask task, void* argument) noexcept;

 private:
  void start_workers() noexcept;
  void work(uint32_t worker);
  void run_tasks(uint32_t worker);

  uint32_t thread_count_;
  bool started_ = false;
  std::vector<std::thread> workers_;

  // A worker reads the job only once it has claimed a task, and so while the job cannot end.
  FerruleTask task_ = nullptr;
  void* argument_ = nullptr;
  uint64_t count_ = 0;
  alignas(64) std::atomic<uint64_t> unclaimed_{0};
  alignas(64) std::atomic<uint64_t> unfinished_{0};

  alignas(64) std::atomic<uint32_t> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace ferrule::detail
