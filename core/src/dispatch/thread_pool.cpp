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
  if (count <= 1 || shares_.size() == 1) {
    for (uint64_t index = 0; index < count; ++index) task(argument, index, 0);
    return;
  }
  if (!started_) start_workers();
  task_ = task;
  argument_ = argument;
  unfinished_.store(count, std::memory_order_relaxed);
  const uint64_t least = count / shares_.size();
  const uint64_t longer_shares = count % shares_.size();
  for (uint64_t worker = 0, end = 0; worker < shares_.size(); ++worker) {
    const uint64_t length = least + (worker < longer_shares ? 1 : 0);
    end += length;
    shares_[worker].end = end;
    shares_[worker].unclaimed.store(length, std::memory_order_release);
  }
  ++jobs_;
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
    for (uint32_t worker = 1; worker < shares_.size(); ++worker) {
      workers_.emplace_back([this, worker] { work(worker); });
    }
  } catch (const std::exception&) {
    // Results do not depend on the thread count, so the threads that did start share the work.
    return;
  }
}

void ThreadPool::run_tasks(uint32_t worker) {
  uint64_t finished = 0;
  for (size_t turn = 0; turn < shares_.size(); ++turn) {
    Share& share = shares_[(worker + turn) % shares_.size()];
    uint64_t unclaimed = share.unclaimed.load(std::memory_order_relaxed);
    while (unclaimed != 0) {
      if (!share.unclaimed.compare_exchange_weak(unclaimed, unclaimed - 1)) continue;
      task_(argument_, share.end - unclaimed, worker);
      ++finished;
      unclaimed = share.unclaimed.load(std::memory_order_relaxed);
    }
  }
  if (finished != 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void ThreadPool::work(uint32_t worker) {
  uint64_t seen = 0;
  const auto has_news = [&] { return jobs_.load() != seen || stopping_.load(); };
  while (!stopping_) {
    seen = jobs_.load();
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
