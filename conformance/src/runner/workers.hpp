#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "ferrule/plugin.h"

namespace ferrule::conformance::runner {

/// A `parallel_for` for 1 or 16 workers that acts alike on any machine. A real pool with few cores
/// leaves most workers idle. Here two threads act as each worker in turn, from the highest, and
/// take the tasks from last to first.
class Workers {
 public:
  explicit Workers(uint32_t count) : count_(count) {}
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void run(uint64_t tasks, FerruleTask task, void* argument);

 private:
  void take_tasks(size_t lane, std::unique_lock<std::mutex>& lock);
  void help();

  uint32_t count_;
  std::mutex mutex_;
  std::condition_variable changed_;
  FerruleTask task_ = nullptr;
  void* argument_ = nullptr;
  uint64_t unclaimed_ = 0;
  uint32_t turn_ = 0;
  /// The worker that each thread is acting as.
  std::array<std::optional<uint32_t>, 2> acting_;
  bool stopping_ = false;
  std::thread helper_;
};

}  // namespace ferrule::conformance::runner
