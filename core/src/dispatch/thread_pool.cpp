#include "dispatch/thread_pool.hpp"

#include <chrono>

namespace ferrule::detail {
namespace {

// Longer than the gaps between the parallel ops of one training step or token.
constexpr std::chrono::microseconds kSpinTime(300);
constexpr int kSpinsPerYield = 64;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Yielding lets the thread that we wait for run, when there are more threads than CPUs.
template <class Condition>
bool spin_once(const Condition& condition) {
  for (int spin = 0; spin < kSpinsPerYield; ++spin) {
    if (condition()) return true;
    relax();
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::parallel_for(uint64_t count, FerruleTask task, void* argument) noexcept {
  if (count <= 1 || thread_count_ == 1) {
    for (uint64_t index = 0; index < count; ++index) task(argument, index, 0);
    return;
  }
  if (!started_) start_workers();
  task_ = task;
  argument_ = argument;
  count_ = count;
  unfinished_.store(count, std::memory_order_relaxed);
  unclaimed_.store(count);
  if (sleepers_.load() != 0) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }
  run_tasks(0);
  while (!spin_once([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
  }
}

void ThreadPool::start_workers() noexcept {
  started_ = true;
  try {
    for (uint32_t worker = 1; worker < thread_count_; ++worker) {
      workers_.emplace_back([this, worker] { work(worker); });
    }
  } catch (const std::exception&) {
    // Results do not depend on the thread count, so the threads that did start share the work.
    return;
  }
}

void ThreadPool::run_tasks(uint32_t worker) {
  uint64_t unclaimed = unclaimed_.load(std::memory_order_relaxed);
  while (unclaimed != 0) {
    if (!unclaimed_.compare_exchange_weak(unclaimed, unclaimed - 1)) continue;
    task_(argument_, count_ - unclaimed, worker);
    unfinished_.fetch_sub(1, std::memory_order_release);
    unclaimed = unclaimed_.load(std::memory_order_relaxed);
  }
}

void ThreadPool::work(uint32_t worker) {
  const auto has_news = [&] { return unclaimed_.load() != 0 || stopping_.load(); };
  while (!stopping_) {
    run_tasks(worker);
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (!spin_once(has_news)) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, has_news);
      --sleepers_;
      break;
    }
  }
}

}  // namespace ferrule::detail
