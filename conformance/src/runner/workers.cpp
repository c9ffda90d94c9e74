#include "runner/workers.hpp"

namespace ferrule::conformance::runner {

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (helper_.joinable()) helper_.join();
}

void Workers::run(uint64_t tasks, FerruleTask task, void* argument) {
  if (count_ == 1 || tasks <= 1) {
    for (uint64_t index = 0; index < tasks; ++index) task(argument, index, 0);
    return;
  }
  std::unique_lock lock(mutex_);
  if (!helper_.joinable()) helper_ = std::thread([this] { help(); });
  task_ = task;
  argument_ = argument;
  unclaimed_ = tasks;
  turn_ = 0;
  changed_.notify_all();
  take_tasks(0, lock);
  changed_.wait(lock, [this] { return !acting_[1]; });
}

void Workers::take_tasks(size_t lane, std::unique_lock<std::mutex>& lock) {
  while (unclaimed_ != 0) {
    const uint64_t index = --unclaimed_;
    uint32_t worker = count_ - 1 - turn_++ % count_;
    // Two such workers meet in a table that is indexed modulo its size, or clamped to it.
    if (const auto other = acting_[1 - lane]) worker = *other ^ (turn_ % 4 != 0 ? count_ / 2 : 1);
    acting_[lane] = worker;
    lock.unlock();
    task_(argument_, index, worker);
    lock.lock();
    acting_[lane].reset();
  }
}

void Workers::help() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    take_tasks(1, lock);
    changed_.notify_all();
    changed_.wait(lock, [this] { return unclaimed_ != 0 || stopping_; });
  }
}

}  // namespace ferrule::conformance::runner
